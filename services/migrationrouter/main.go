// Package migrationrouter is the service that drives migrations, and finishes those that a dead
// router left. It keeps no state.
package migrationrouter

import (
	"github.com/areamesh/areamesh/internal/process/proc"
)

// Main runs the service as a process of its own, configured by the environment.
func Main() { proc.Main("migration-router", Run) }
