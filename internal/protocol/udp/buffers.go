package udp

import (
	"cmp"
	"errors"
	"net"
	"syscall"
)

const (
	// BytesPerClient is the buffer to ask for, for each client and direction. Between two polls, datagrams
	// have nowhere else to wait. Linux grants double what it is asked, and charges a small datagram
	// from 832 bytes to over 2 KiB, so this holds the input of 50 to 150 ms.
	BytesPerClient = 2 << 10
	// LeastBuffer and LargestBuffer bound Options.Buffer.
	LeastBuffer   = 64 << 10
	LargestBuffer = 512 << 20

	usualBuffer = 8 << 20
)

// Options size the buffers. The zero value is one socket for each address, with large buffers if the system allows.
type Options struct {
	// Clients is how many may play at once.
	Clients int
	// Buffer is the bytes that each socket asks for, in each direction. With 0, it is enough for all clients.
	Buffer int
}

func (o Options) bufferToAsk() int {
	return cmp.Or(o.Buffer, max(usualBuffer, o.Clients*BytesPerClient))
}

// Buffers is what the system has granted for one address.
type Buffers struct {
	// Receive and Send are each socket's bytes, as the system reports them.
	Receive, Send int
	// Sockets share the address, and its clients.
	Sockets int
	// Shortage, if not nil, is why there are fewer sockets than the clients need.
	Shortage error
}

// growBuffers returns the sizes that a socket has in the end.
func growBuffers(conn *net.UDPConn, bytes int) (Buffers, error) {
	for _, set := range []func(int) error{conn.SetReadBuffer, conn.SetWriteBuffer} {
		// macOS refuses a size that Linux would cap in silence.
		for size := bytes; size >= LeastBuffer && set(size) != nil; {
			size /= 2
		}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return Buffers{}, err
	}
	granted := Buffers{Sockets: 1}
	var receiveErr, sendErr error
	err = raw.Control(func(fd uintptr) {
		granted.Receive, receiveErr = readOption(syscall.GetsockoptInt, fd, syscall.SO_RCVBUF)
		granted.Send, sendErr = readOption(syscall.GetsockoptInt, fd, syscall.SO_SNDBUF)
	})
	return granted, errors.Join(err, receiveErr, sendErr)
}

// readOption is generic because Windows has a type of its own for descriptors.
func readOption[Descriptor ~int | ~uintptr](get func(Descriptor, int, int) (int, error), fd uintptr, name int) (int, error) {
	return get(Descriptor(fd), syscall.SOL_SOCKET, name)
}
