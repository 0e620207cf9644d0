package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
)

const rounds = 5

// scaleBaselines are by size. The baseline has no store, so both rows share them.
var scaleBaselines = map[int]time.Duration{}

func serveUntilEOF(n int) {
	server := azureWith(n).Serve()
	defer server.Close()
	fmt.Println(server.Endpoint)
	must(io.Copy(io.Discard, os.Stdin))
}

// inChild serves n resources from another process, so that the fake's heap is not counted.
func inChild(n int) (endpoint fake.Endpoint, stop func()) {
	child := exec.CommandContext(context.Background(), must(os.Executable()), "-serve", strconv.Itoa(n))
	input, output := must(child.StdinPipe()), must(child.StdoutPipe())
	check(child.Start())
	return fake.Endpoint(strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))), func() {
		check(input.Close())
		check(child.Wait())
	}
}

// size is one of the scale case's two.
type size struct {
	n        int
	endpoint fake.Endpoint
	path     string // of the state file; empty: the memory store

	times   []time.Duration
	peakKiB float64 // a resource
}

func scale(kind string) row {
	dir := must(os.MkdirTemp("", "aztags-bench"))
	defer func() { check(os.RemoveAll(dir)) }()
	small, large := &size{n: 10_000}, &size{n: 100_000}
	for _, s := range []*size{small, large} {
		endpoint, stop := inChild(s.n)
		defer stop()
		if s.endpoint = endpoint; kind == "file" {
			s.path = filepath.Join(dir, fmt.Sprint(s.n, ".json"))
			check(record(must(scope.OpenFile(s.path)), s.n, specsOf(s.n, 1)).Close())
		}
		if scaleBaselines[s.n] == 0 {
			specs, start := specsOf(s.n, 1), time.Now()
			oneByOne(endpoint, specs)
			scaleBaselines[s.n] = time.Since(start)
		}
	}
	// The sizes take turns, so that a slow minute of the machine counts against both.
	for range rounds {
		small.sample(3)
		large.sample(1)
	}
	times := large.median() / small.median()
	return row{
		"10,000 and 100,000, nothing to do, no latency, " + kind + " store",
		fmt.Sprintf("%.2f s and %.2f s", scaleBaselines[small.n].Seconds(), scaleBaselines[large.n].Seconds()),
		fmt.Sprintf("%.2f s and %.2f s, %.1f times; %.1f and %.1f KiB", small.median(), large.median(), times, small.peakKiB, large.peakKiB),
		"at most 12 times the time; 8 KiB of peak heap a resource", times <= 12 && max(small.peakKiB, large.peakKiB) <= 8,
	}
}

func (s *size) median() float64 { return median(s.times).Seconds() }

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// sample times some passes, each with the opening of its file.
func (s *size) sample(passes int) {
	specs, client := specsOf(s.n, 1), newClient(s.endpoint)
	open := func() *scope.Store { return must(scope.OpenFile(s.path)) }
	if s.path == "" {
		memory := record(scope.InMemory(), s.n, specs)
		open = func() *scope.Store { return memory }
	}
	for range passes {
		peak := peakHeap(func() {
			start := time.Now()
			store := open()
			check(reconcile(client, store, specs))
			check(store.Close())
			s.times = append(s.times, time.Since(start))
		})
		s.peakKiB = max(s.peakKiB, float64(peak)/1024/float64(s.n))
	}
}

// peakHeap samples the whole heap each millisecond: specs, store and garbage too.
func peakHeap(work func()) uint64 {
	runtime.GC()
	done, result := make(chan struct{}), make(chan uint64)
	go func() {
		sample, ticker := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		for peak := uint64(0); ; {
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
			select {
			case <-ticker.C:
			case <-done:
				result <- peak
				return
			}
		}
	}()
	work()
	close(done)
	return <-result
}
