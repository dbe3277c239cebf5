// SPDX-License-Identifier: Apache-2.0

// Fixed work in stages of different kinds, for bench/gate_rates.py.
// Usage: pipeline ROUNDS [STAGE FACTOR], where the stage does FACTOR times its usual work.
package main

import (
	"fmt"
	"log"
	"os"
	"sort"
	"strconv"
)

var (
	state  uint64 = 1
	counts        = map[uint64]int{}
	kept   []byte
)

func next() uint64 {
	state = state*6364136223846793005 + 1442695040888963407
	return state >> 33
}

func stage_hash(work int) {
	x := state
	for i := 0; i < work*400; i++ {
		x = x*6364136223846793005 ^ x>>33
	}
	state += x
}

func stage_lookup(work int) {
	for i := 0; i < work*20; i++ {
		counts[next()%1000]++
	}
}

func stage_divide(work int) {
	x := state
	for i := 0; i < work*100; i++ {
		x += x/uint64(i|1) + 1
	}
	state += x
}

func stage_format(work int) {
	for i := 0; i < work*4; i++ {
		state += uint64(len(fmt.Sprintf("%d:%g", i, float64(next()))))
	}
}

func stage_allocate(work int) {
	for i := 0; i < work*8; i++ {
		kept = make([]byte, next()%256)
	}
}

func stage_sort(work int) {
	keys := make([]int, 64)
	for i := 0; i < work/2; i++ {
		for k := range keys {
			keys[k] = int(next())
		}
		sort.Ints(keys)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	names := []string{"hash", "lookup", "divide", "format", "allocate", "sort"}
	stages := []func(int){stage_hash, stage_lookup, stage_divide, stage_format, stage_allocate, stage_sort}
	for round := must(strconv.Atoi(os.Args[1])); round > 0; round-- {
		for i, stage := range stages {
			factor := 1.0
			if len(os.Args) > 3 && os.Args[2] == "main.stage_"+names[i] {
				factor = must(strconv.ParseFloat(os.Args[3], 64))
			}
			stage(int(factor * float64(100+next()%200)))
		}
	}
}
