// Package testload fits tests to the machine: to its cores, and to the race detector, which slows
// them about ten times.
package testload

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
