package chaos

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

// linkEnd is one end of any number of network links. Cutting it stops them all.
type linkEnd struct {
	// holding and resetting count the cuts in force, of either sort.
	holding, resetting atomic.Int32
	// stopped counts the times that a cut kept something from passing.
	stopped atomic.Uint64
}

// cut stops the links until mend is called, which reports whether anything tried to pass meanwhile.
// With resets, a connection is closed as soon as it is used. Otherwise its data is held back.
func (e *linkEnd) cut(resets bool) (mend func() (felt bool)) {
	cuts := &e.holding
	if resets {
		cuts = &e.resetting
	}
	before := e.stopped.Load()
	cuts.Add(1)
	return func() bool {
		cuts.Add(-1)
		return e.stopped.Load() > before
	}
}

// proxy forwards a free loopback port to target until ctx ends. While one of the ends holds data back it
// passes nothing and tells neither side, and afterwards it delivers what it held, as a network would.
func proxy(ctx context.Context, target string, linkEnds ...*linkEnd) (address string, err error) {
	return serve(ctx, func(near net.Conn) { forward(ctx, near, target, linkEnds) })
}

// deadEnd returns an address that takes connections until ctx ends, and never answers.
func deadEnd(ctx context.Context) (address string, err error) {
	return serve(ctx, func(near net.Conn) { _, _ = io.Copy(io.Discard, near) })
}

func serve(ctx context.Context, handle func(net.Conn)) (address string, err error) {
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
			go func() {
				defer near.Close()
				handle(near)
			}()
		}
	}()
	return listener.Addr().String(), nil
}

func forward(ctx context.Context, near net.Conn, target string, linkEnds []*linkEnd) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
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

// awaitUncut waits until no end is cut. It returns false if the connection is to be closed instead.
func awaitUncut(ctx context.Context, linkEnds []*linkEnd) bool {
	for {
		var held, reset bool
		for _, end := range linkEnds {
			holds, resets := end.holding.Load() > 0, end.resetting.Load() > 0
			if holds || resets {
				end.stopped.Add(1)
			}
			held = held || holds
			reset = reset || resets
		}
		if reset || !held {
			return !reset
		}
		if task.Sleep(ctx, 20*time.Millisecond) != nil {
			return false
		}
	}
}
