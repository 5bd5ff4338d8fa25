package cluster

import (
	"os/exec"
	"syscall"
)

// startTied has the kernel kill the child when the calling thread ends.
// Its own process group keeps a terminal's interrupt for the parent to act on.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return func() {}, cmd.Start()
}
