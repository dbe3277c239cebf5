// SPDX-License-Identifier: Apache-2.0

// Writes two CPU profiles with labels, and two heap profiles, of work that has inlining, generics and recursion.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type order struct {
	item  string
	price int
}

var kept [][]order

func mix(x int) int { return (x*31 + 7) % 1000003 }

//go:noinline
func hot(rounds int) (sum int) {
	for i := range rounds {
		sum = mix(sum + i)
	}
	return sum
}

func descend(depth int) int {
	if depth == 0 {
		return hot(20000)
	}
	return descend(depth-1) + hot(10000)
}

//go:noinline
func parse(count int) (orders []order) {
	for i := range count {
		fields := strings.Fields(fmt.Sprintf("item%d %d", i, mix(i*i)))
		price, _ := strconv.Atoi(fields[1])
		orders = append(orders, order{fields[0], price})
	}
	slices.SortFunc(orders, func(a, b order) int { return a.price - b.price })
	return orders
}

func cpuMicros() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1000
}

func caller(tenant string, micros int64, count int) {
	pprof.Do(context.Background(), pprof.Labels("tenant", tenant), func(context.Context) {
		for end := cpuMicros() + micros; cpuMicros() < end; {
			descend(6)
			kept = append(kept, parse(count))
		}
	})
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 16 << 10
	for i, side := range []string{"base", "new"} {
		pprof.StartCPUProfile(create(side + ".cpu"))
		caller("red", 250000, 500*(i+1))
		caller("blue", 150000, 200)
		time.Sleep(700 * time.Millisecond) // -raw differs from pprof's on a duration under a second
		pprof.StopCPUProfile()
		runtime.GC()
		pprof.WriteHeapProfile(create(side + ".heap"))
	}
}
