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
}{next: rand.N(portCount)}

// FreePort goes round the range, so that clusters in one process do not choose the same port.
func FreePort() (int, error) {
	ports.Lock()
	defer ports.Unlock()
	for range portCount {
		ports.next = (ports.next + 1) % portCount
		if listener, err := net.Listen("tcp", loopback(firstPort+ports.next)); err == nil {
			return firstPort + ports.next, listener.Close()
		}
	}
	return 0, fmt.Errorf("no loopback port from %d to %d is free", firstPort, firstPort+portCount-1)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
