package worldtest

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is one process's way to NATS.
type Proxy struct {
	listener net.Listener
	delay    atomic.Int64
	work     sync.WaitGroup
}

// Delay holds back what the process writes, in order. It also applies to what is held already.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Stall holds back what the process writes until the next Delay.
func (p *Proxy) Stall() { p.Delay(time.Hour) }

// Proxy returns the proxy of a process of the service that Options.Proxied names.
func (w *World) Proxy(process string) *Proxy {
	w.T.Helper()
	for i, s := range w.Services(w.proxies.service) {
		if s.ID == process {
			return w.proxies.all[i]
		}
	}
	w.T.Fatalf("%q is not a copy of the proxied service %q", process, w.proxies.service)
	return nil
}

type proxies struct {
	t       testing.TB
	service string
	all     []*Proxy
}

func (ps *proxies) urlFor(service, direct string) string {
	if service != ps.service {
		return direct
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		ps.t.Fatal(err)
	}
	p := &Proxy{listener: listener}
	ps.all = append(ps.all, p)
	p.work.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			p.work.Go(func() { p.serve(front, strings.TrimPrefix(direct, "nats://")) })
		}
	})
	return "nats://" + listener.Addr().String()
}

func (ps *proxies) close() {
	for _, p := range ps.all {
		_ = p.listener.Close()
		p.work.Wait()
	}
}

func (p *Proxy) serve(front net.Conn, server string) {
	back, err := net.Dial("tcp", server)
	if err != nil {
		_ = front.Close()
		return
	}
	defer back.Close()
	p.work.Go(func() {
		_, _ = io.Copy(front, back)
		_ = front.Close()
	})
	type chunk struct {
		data []byte
		at   time.Time
	}
	held := make(chan chunk, 4096)
	p.work.Go(func() {
		defer close(held)
		for buffer := make([]byte, 32<<10); ; {
			n, err := front.Read(buffer)
			if err != nil {
				return
			}
			held <- chunk{append([]byte(nil), buffer[:n]...), time.Now()}
		}
	})
	for c := range held {
		for time.Since(c.at) < time.Duration(p.delay.Load()) {
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = back.Write(c.data)
	}
}
