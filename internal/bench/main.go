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
)

// row is one line of the table.
type row struct {
	work, baseline, measured, target string
	met                              bool
}

func main() {
	only := flag.String("only", "", "run only the cases that match this `regexp`: steady, drifted, changed, cache, quota, strangers, scale, diff")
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
	for _, c := range []struct {
		name string
		run  func() row
	}{
		{"steady", steady}, {"drifted", drifted}, {"changed", changed}, {"cache", cached}, {"quota", underQuota}, {"strangers", amongStrangers},
		{"scale-memory", func() row { return scale("memory") }}, {"scale-file", func() row { return scale("file") }},
		{"diff-steady", steadyDiff}, {"diff-5", func() row { return changedDiff(5) }}, {"diff-50", func() row { return changedDiff(50) }},
	} {
		if only.MatchString(c.name) {
			r := c.run()
			fmt.Printf("| %s | %s | %s | %s | %s |\n", r.work, r.baseline, r.measured, r.target, map[bool]string{true: "yes", false: "**missed**"}[r.met])
			allMet = allMet && r.met
		}
	}
	return allMet
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
