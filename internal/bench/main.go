// Bench measures aztags beside a one-by-one loop on the same SDK, against the fake on loopback, and prints the table
// of docs/performance.md. It exits with 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
)

// row is one line of the table.
type row struct {
	work, baseline, measured, target string
	met                              bool
}

func (r row) missed() bool { return r.target != "" && !r.met }

func (r row) String() string {
	target, verdict := r.target, "yes"
	if target == "" {
		target, verdict = "none", "–"
	} else if r.missed() {
		verdict = "**missed**"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", r.work, r.baseline, r.measured, target, verdict)
}

var cases = []struct {
	name string
	run  func() row
}{
	{"steady", steady},
	{"drifted", drifted},
	{"changed", changed},
	{"hung", someHung},
	{"cache", cached},
	{"quota", underQuota},
	{"strangers", amongStrangers},
	{"options-locked", steadyWithLocks},
	{"options-all", steadyWithAllOptions},
	{"scale-memory", func() row { return scale("memory") }},
	{"scale-file", func() row { return scale("file") }},
	{"growth-rollout", func() row { return growth("a first rollout, and its `Release` with pruning", rolloutAndRelease) }},
	{"growth-lock", func() row { return growth("a lock on all, and the recovery", faultAndRecovery(lockAll)) }},
	{"growth-403", func() row { return growth("a 403 on all writes, and the recovery", faultAndRecovery(denyAll)) }},
	{"growth-202", func() row { return growth("a 202 on all writes, and the recovery", faultAndRecovery(delayAll)) }},
	{"growth-503", func() row { return growth("an outage of all writes, and the recovery", faultAndRecovery(failAll)) }},
	{"growth-each", func() row { return growth("one pass for each resource, under a lock", onePassEachUnderLock) }},
	{"growth-file", fileGrowth},
	{"growth-subscriptions", manySubscriptions},
	{"diff-steady", steadyDiff},
	{"diff-5", func() row { return changedDiff(5) }},
	{"diff-50", func() row { return changedDiff(50) }},
	{"diff-crowded", crowdedDiff},
}

func main() {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	only := flag.String("only", "", "run only the cases that match this `regexp`: "+strings.Join(names, ", "))
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	serve := flag.Int("serve", 0, "serve this many resources until the input ends, as the scale case's child")
	flag.Parse()
	if *serve > 0 {
		serveUntilEOF(*serve)
		return
	}
	if !run(must(regexp.Compile(*only)), *profile) {
		os.Exit(1)
	}
}

func run(only *regexp.Regexp, profile string) (allMet bool) {
	if profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(profile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s, %s/%s, %d CPUs, against the fake\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| work | baseline | aztags | target | met |\n|---|---|---|---|---|")
	allMet = true
	for _, c := range cases {
		if only.MatchString(c.name) {
			r := c.run()
			fmt.Println(r)
			allMet = allMet && !r.missed()
		}
	}
	return allMet
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// mustFail sees that a fault had its effect.
func mustFail(err error) {
	if err == nil {
		log.Panic("a pass succeeded in spite of its fault")
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
