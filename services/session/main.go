// Package session is the service that logs players in and out. It keeps one live session per
// account, the world's player limit, and the vault. It also serves the game's backend.
package session

import (
	"github.com/areamesh/areamesh/internal/process/proc"
)

// Main runs the service as a process of its own, configured by the environment.
func Main() { proc.Main("session", Run) }
