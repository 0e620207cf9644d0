// Tenant keeps tags on every resource of many subscriptions, as a job that any number of machines can share. Run it with
// -h for its flags and exit codes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

const (
	exitOK        = 0
	exitRetry     = 1
	exitUsage     = 2
	exitPermanent = 3
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	j := &job{out: log.New(stdout, "", 0), log: log.New(stderr, "tenant: ", 0)}
	var err error
	if j.flags, err = parseFlags(args, stdout); errors.Is(err, flag.ErrHelp) {
		return exitOK
	} else if err != nil {
		j.log.Printf("%v (see -h)", err)
		return exitUsage
	}
	disconnect := func() error { return nil }
	if j.flags.azure {
		err = j.connectAzure()
	} else {
		disconnect, err = j.connectFake()
	}
	if err != nil {
		j.log.Print(err)
		return exitUsage
	}
	total := j.run(ctx)
	j.out.Print(total)
	switch err := disconnect(); {
	case err != nil:
		j.log.Print(err)
		return exitRetry
	case total.failed > total.permanent:
		return exitRetry
	case total.failed > 0:
		return exitPermanent
	}
	return exitOK
}

func (j *job) connectAzure() (err error) {
	if j.credential, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
		return fmt.Errorf("cannot sign in to Azure: %w", err)
	}
	j.manager = "tenant"
	j.client, err = tags.NewClient(scope.New(scope.Config{Credential: j.credential}))
	return err
}
