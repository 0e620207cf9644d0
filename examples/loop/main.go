// Loop keeps tags on Azure resources without Kubernetes. Run it with -h for its flags and exit codes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
	"k8s.io/utils/clock"

	"github.com/aztags/aztags/scope"
)

const (
	exitOK          = 0
	exitRetry       = 1
	exitUsage       = 2
	exitPermanent   = 3
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A later Ctrl-C kills. One that comes at once does not, because wrappers such as timeout send their signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	os.Exit(run(ctx, os.Args[1:], &loop{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, clock: clock.RealClock{},
		showProgress: term.IsTerminal(int(os.Stderr.Fd())),
		colour:       wantsColour(term.IsTerminal(int(os.Stdout.Fd()))),
	}))
}

func run(ctx context.Context, args []string, l *loop) (code int) {
	var err error
	if l.settings, err = parseFlags(args, l.stdin); errors.Is(err, flag.ErrHelp) {
		printUsage(l.stdout)
		return exitOK
	} else if err != nil {
		say(l.stderr, "loop: %v (see -h)\n", err)
		return exitUsage
	}
	l.store = scope.InMemory()
	if l.state != "" {
		if l.store, err = scope.OpenFile(l.state); err != nil {
			say(l.stderr, "loop: %v\n", err)
			return exitUsage
		}
	}
	connect := l.connectFake
	if l.azure {
		connect = l.connectAzure
	}
	disconnect, err := connect()
	if err != nil {
		say(l.stderr, "loop: %v\n", errors.Join(err, l.store.Close()))
		return exitUsage
	}
	code = l.run(ctx)
	if err := errors.Join(disconnect(), l.store.Close()); err != nil {
		say(l.stderr, "loop: %v\n", err)
		return max(code, exitRetry)
	}
	return code
}

// say writes a message for people, where a failure has no one to be told to.
func say(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }
