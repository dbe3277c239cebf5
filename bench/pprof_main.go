// SPDX-License-Identifier: Apache-2.0

// Google's pprof as a stand-alone program, for the tests and benchmarks that compare with it.
package main

import (
	"fmt"
	"os"

	"github.com/google/pprof/driver"
)

func main() {
	if err := driver.PProf(&driver.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, "pprof:", err)
		os.Exit(2)
	}
}
