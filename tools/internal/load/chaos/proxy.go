package chaos

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// cable is one end of any number of links.
type cable struct{ cut atomic.Bool }

// proxy forwards a free loopback port to target until ctx ends. While one of the cables is cut it
// passes nothing and tells neither end, and afterwards it delivers what it held, as a network would.
func proxy(ctx context.Context, target string, cables ...*cable) (address string, err error) {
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
			go forward(ctx, near, target, cables)
		}
	}()
	return listener.Addr().String(), nil
}

func forward(ctx context.Context, near net.Conn, target string, cables []*cable) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer near.Close()
	if !whole(ctx, cables) {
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
			if !whole(ctx, cables) {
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

// whole waits until no cable is cut, and reports whether that came before ctx ended.
func whole(ctx context.Context, cables []*cable) bool {
	for slices.ContainsFunc(cables, func(c *cable) bool { return c.cut.Load() }) {
		if !sleep(ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
