package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports lie below the ranges that systems hand out by themselves, so an outgoing connection
// cannot take one while its process is down.
const firstPort, portCount = 28000, 4700

var ports = struct {
	sync.Mutex
	next int
}{next: 2 * rand.N(portCount/2)}

// FreePort returns a port that is free now, and that nobody has reserved.
func FreePort() (int, error) {
	port, release, err := ReservePort()
	if err == nil {
		release()
	}
	return port, err
}

// ReservePort returns a free port that no cluster on this machine chooses until release is called, even while nothing
// listens on it. Only even ports are chosen, and a listener on the odd one after it marks a port as reserved.
// It goes round the range, so that a port which was released is not chosen again at once.
func ReservePort() (port int, release func(), err error) {
	ports.Lock()
	defer ports.Unlock()
	for range portCount / 2 {
		ports.next = (ports.next + 2) % portCount
		port := firstPort + ports.next
		mark, err := net.Listen("tcp", loopback(port+1))
		if err != nil {
			continue
		}
		release := func() { _ = mark.Close() }
		trial, err := net.Listen("tcp", loopback(port))
		if err == nil && trial.Close() == nil {
			return port, release, nil
		}
		release()
	}
	return 0, nil, fmt.Errorf("no loopback port from %d to %d is free", firstPort, firstPort+portCount-1)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
