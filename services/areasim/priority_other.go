//go:build !linux

package areasim

// lowerPriority does nothing on this system.
func lowerPriority() {}
