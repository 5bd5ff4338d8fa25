package cluster

import (
	"os"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// job kills its members when its only handle closes, which is when this process ends.
var job = sync.OnceValues(func() (windows.Handle, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	jobLimits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&jobLimits)), uint32(unsafe.Sizeof(jobLimits)))
	return handle, err
})

// jobLimits is passed as an integer address, so it must not be on a stack, which can move.
var jobLimits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

func startTied(cmd *exec.Cmd) (untie func(), err error) {
	handle, err := job()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(cmd.Process.Pid))
	if err != nil {
		return nil, err
	}
	return func() { _ = windows.CloseHandle(child) }, windows.AssignProcessToJobObject(handle, child)
}

func askToEnd(child *os.Process) (orderly bool) {
	_ = child.Kill()
	return false
}
