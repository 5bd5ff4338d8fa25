// Package testload fits tests to the machine: to its cores, and to the race detector, which slows
// them about ten times.
package testload

import (
	"flag"
	"strconv"
)

// Seeds returns how many of a simulation's seeds to run. A simulation is one goroutine, so a few
// show the detector all that the rest would.
func Seeds(all uint64) uint64 {
	if racing {
		return max(all/10, 1)
	}
	return all
}

// Crowd returns how many clients or rooms a test in real time can keep going.
func Crowd(all int) int {
	if racing {
		return max(all/4, 1)
	}
	return all
}

// Worlds is for a TestMain whose tests each run a world in real time. They mostly wait, so more can
// run at once than the machine has cores; but under the detector even an idle world keeps a core busy.
func Worlds(atOnce int) {
	if racing {
		return
	}
	if err := flag.Set("test.parallel", strconv.Itoa(atOnce)); err != nil {
		panic(err)
	}
}
