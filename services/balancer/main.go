// Package balancer is the service that keeps every area on a live host, and moves, splits and
// merges areas as their load asks. It only edits maps; hosts and entities follow them.
package balancer

import (
	"github.com/areamesh/areamesh/internal/process/proc"
)

// Main runs the service as a process of its own, configured by the environment.
func Main() { proc.Main("balancer", Run) }
