// Package badlink makes a datagram connection behave like a bad network: it delays, reorders and
// loses what passes through it, in both directions.
package badlink

import (
	"bytes"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// MaxDelay bounds the delay, and the jitter.
	MaxDelay = 5 * time.Second
	// maxDatagram is more than an Ethernet frame holds. Longer incoming datagrams are cut.
	maxDatagram = 2048
)

// Options apply to each direction by itself.
type Options struct {
	Delay time.Duration
	// Jitter adds a uniform amount within ±Jitter to each delay, which never falls below zero.
	Jitter      time.Duration
	LossPercent float64
	// Seed decides the fate of the nth datagram in each direction.
	Seed uint64
}

// Check names the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Delay < 0 || o.Delay > MaxDelay:
		return fmt.Errorf("delay: %s is not from 0 to %s", o.Delay, MaxDelay)
	case o.Jitter < 0 || o.Jitter > MaxDelay:
		return fmt.Errorf("jitter: %s is not from 0 to %s", o.Jitter, MaxDelay)
	case !(o.LossPercent >= 0 && o.LossPercent <= 100):
		return fmt.Errorf("loss: %v is not from 0 to 100", o.LossPercent)
	}
	return nil
}

type conn struct {
	net.Conn
	up, down *queue
	// Each holds the latest error of the inner connection, until a call reports it.
	readErr, writeErr chan error
	closed            chan struct{}
	closeOnce         sync.Once
	sending, reading  sync.WaitGroup
}

// Wrap impairs inner, and owns it from now on. Options that impair nothing return inner itself.
// The options must pass Check.
func Wrap(inner net.Conn, o Options) net.Conn {
	if o.Delay == 0 && o.Jitter == 0 && o.LossPercent == 0 {
		return inner
	}
	c := &conn{
		Conn: inner, up: newQueue(o, 0), down: newQueue(o, 1),
		readErr: make(chan error, 1), writeErr: make(chan error, 1), closed: make(chan struct{}),
	}
	c.sending.Go(c.send)
	c.reading.Go(c.receive)
	return c
}

func (c *conn) send() {
	for {
		datagram, err := c.up.take(c.closed, nil)
		if err != nil {
			break
		}
		if _, err := c.Conn.Write(datagram); err != nil {
			offer(c.writeErr, err)
		}
	}
	for _, p := range c.up.drain() {
		time.Sleep(time.Until(p.due))
		_, _ = c.Conn.Write(p.data)
	}
}

func (c *conn) receive() {
	buffer := make([]byte, maxDatagram)
	for {
		n, err := c.Conn.Read(buffer)
		if err == nil {
			c.down.put(bytes.Clone(buffer[:n]))
			continue
		}
		// Waiting for the reader keeps a lasting error from spinning this loop.
		select {
		case c.readErr <- err:
		case <-c.closed:
			return
		}
	}
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (c *conn) Read(buffer []byte) (int, error) {
	datagram, err := c.down.take(c.closed, c.readErr)
	return copy(buffer, datagram), err
}

// Write never blocks. It reports the failure of an earlier datagram, as a UDP socket does.
func (c *conn) Write(datagram []byte) (int, error) {
	select {
	case <-c.closed:
		return 0, net.ErrClosed
	case err := <-c.writeErr:
		return 0, err
	default:
	}
	c.up.put(bytes.Clone(datagram))
	return len(datagram), nil
}

// Close waits for what was written to go out, since a network would still deliver it.
func (c *conn) Close() error {
	err := net.ErrClosed
	c.closeOnce.Do(func() {
		close(c.closed)
		c.sending.Wait()
		err = c.Conn.Close()
		c.reading.Wait()
	})
	return err
}

func (c *conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline has nothing to bound, because Write never blocks.
func (c *conn) SetWriteDeadline(time.Time) error { return nil }

func (c *conn) SetReadDeadline(t time.Time) error {
	c.down.setDeadline(t)
	return nil
}
