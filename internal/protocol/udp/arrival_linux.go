package udp

import (
	"time"

	"golang.org/x/sys/unix"
)

// maxWait bounds what a step of the wall clock can make of a datagram's wait.
const maxWait = time.Second

// arrivalTime is the control message that says when the kernel received a datagram, by the wall clock.
type arrivalTime struct {
	_  unix.Cmsghdr
	at unix.Timeval
}

func askForArrivalTime(fd int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1)
}

func (a *arrivalTime) before(now time.Time) time.Duration {
	return min(max(time.Duration(now.UnixNano()-a.at.Nano()), -maxWait), maxWait)
}
