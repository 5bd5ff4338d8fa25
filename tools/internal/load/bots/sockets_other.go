//go:build !linux

package bots

import (
	"errors"
	"net/netip"
	"time"
)

var errNeedsLinux = errors.New("a swarm of bots needs Linux")

type (
	sockets struct{}
	socket  struct{}
)

func openSockets() (*sockets, error)                            { return nil, errNeedsLinux }
func (*sockets) close()                                         {}
func (*sockets) dial(netip.AddrPort, int, bool) (socket, error) { return socket{}, errNeedsLinux }
func (*sockets) wait(time.Duration) ([]int, bool)               { return nil, false }
func (socket) read([]byte) []byte                               { return nil }
func (socket) write([]byte)                                     {}
func (socket) close()                                           {}
func (*sockets) flush()                                         {}
