//go:build !race

package natsbus

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"github.com/nats-io/nats.go"
	"golang.org/x/sys/unix"
)

// directSockets makes a connection read and write without telling Go's scheduler.
//
// A service sleeps between ticks. An ordinary system call after a sleep wakes the runtime's monitor thread,
// which then looks every 20 µs whether the call has blocked, through most of the tick. These calls cannot
// block, and leaving the monitor asleep saves a host over half of its context switches.
func directSockets(options *nats.Options) error {
	options.CustomDialer = directDialer{}
	return nil
}

// directDialer gives each address of a server's name the whole timeout, where nats.go's own dialer divides it.
type directDialer struct{}

func (directDialer) Dial(network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: nats.DefaultTimeout}
	conn, err := dialer.Dial(network, address)
	if err != nil {
		return nil, err
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &directConn{Conn: conn, raw: raw}, nil
}

// directConn leaves waiting to the runtime's poller, so deadlines and Close work as usual.
// Writes at the same time may interleave, but nats.go makes one at a time.
type directConn struct {
	net.Conn
	raw syscall.RawConn
}

func (c *directConn) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	n, err := c.transfer(c.raw.Read, unix.SYS_READ, buffer)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *directConn) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n, err := c.transfer(c.raw.Write, unix.SYS_WRITE, data[written:])
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// transfer makes one read or write of bytes, which must not be empty.
// whenReady calls its argument again each time the socket is ready, until that returns true.
func (c *directConn) transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, bytes []byte) (int, error) {
	var moved uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		for {
			moved, _, errno = unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(&bytes[0])), uintptr(len(bytes)))
			if errno != unix.EINTR {
				return errno != unix.EAGAIN
			}
		}
	})
	if err != nil {
		return 0, err
	}
	if errno != 0 {
		return 0, &net.OpError{Op: "use", Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: errno}
	}
	return int(moved), nil
}
