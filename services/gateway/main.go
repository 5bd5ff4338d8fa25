// Package gateway is the service that clients connect to. It forwards what they send to their
// areas, and builds what they see from the feed.
package gateway

import (
	"github.com/areamesh/areamesh/internal/process/proc"
)

// Main runs the service as a process of its own, configured by the environment.
func Main() { proc.Main("gateway", Run) }
