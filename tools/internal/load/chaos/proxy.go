package chaos

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

// linkEnd is one end of any number of network links. Cutting it stops them all.
type linkEnd struct{ cut atomic.Bool }

// proxy forwards a free loopback port to target until ctx ends. While one of the ends is cut it
// passes nothing and tells neither end, and afterwards it delivers what it held, as a network would.
func proxy(ctx context.Context, target string, linkEnds ...*linkEnd) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(ctx, near, target, linkEnds)
		}
	}()
	return listener.Addr().String(), nil
}

func forward(ctx context.Context, near net.Conn, target string, linkEnds []*linkEnd) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer near.Close()
	if !awaitUncut(ctx, linkEnds) {
		return
	}
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	pump := func(to io.Writer, from io.Reader) {
		defer cancel()
		buffer := make([]byte, 32<<10)
		for {
			n, readErr := from.Read(buffer)
			if !awaitUncut(ctx, linkEnds) {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
				return
			}
		}
	}
	go pump(far, near)
	go pump(near, far)
	<-ctx.Done()
}

// awaitUncut waits until no end is cut, and reports whether that came before ctx ended.
func awaitUncut(ctx context.Context, linkEnds []*linkEnd) bool {
	for slices.ContainsFunc(linkEnds, func(c *linkEnd) bool { return c.cut.Load() }) {
		if task.Sleep(ctx, 20*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
