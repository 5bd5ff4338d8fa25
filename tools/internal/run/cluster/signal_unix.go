//go:build unix

package cluster

import (
	"os"
	"syscall"
)

// Pause freezes the process with SIGSTOP. Its connections stay open.
func (p *Process) Pause() error { return p.child.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() error { return p.child.Signal(syscall.SIGCONT) }

func askToEnd(child *os.Process) (orderly bool) {
	_ = child.Signal(syscall.SIGTERM)
	// A paused process could not act on it.
	_ = child.Signal(syscall.SIGCONT)
	return true
}
