//go:build !linux

package proc

// CalmTimers does nothing here.
func CalmTimers() {}
