//go:build unix

package fulldisk

import "syscall"

const canFailWrites = true

// failWrites limits the size of this process's files to 0, or lifts the limit. A write past it fails with EFBIG.
// The signal that comes with that is one which Go ignores.
func failWrites(fail bool) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	if fail {
		limit.Cur = 0
	}
	return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
}
