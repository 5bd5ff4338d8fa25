// Package membus carries the messages of package bus between the processes of a virtual scheduler.
package membus

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/base/wildcard"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// ReplyPrefix starts the subject of every answer.
const ReplyPrefix = "_INBOX."

// Network stands for the NATS server. The zero value delivers every message at once.
type Network struct {
	// Carry, if set, takes each message on its way to each receiver. It may call deliver at any time, any
	// number of times, and with another message. It must not change m's data, which receivers share.
	Carry func(from, to *Conn, m bus.Message, deliver func(bus.Message))
	// MaxBytes, if not 0, is the size of the largest message that is sent, like NATS's max_payload.
	MaxBytes int

	// exact holds subscriptions by subject, and patterns those with a wildcard.
	exact    map[string][]*subscription
	patterns []*subscription
	requests uint64
}

type subscription struct {
	conn           *Conn
	subject, group string
	receive        func(bus.Message)
	cancelled      bool
}

// Conn is a process's connection. It implements bus.Bus. NATS forgets a dead process's subscriptions, and so does this.
type Conn struct {
	Name    string
	Process *virtual.Process
	network *Network
}

// Connect returns a connection for a process.
func (n *Network) Connect(name string, p *virtual.Process) *Conn {
	if n.exact == nil {
		n.exact = map[string][]*subscription{}
	}
	return &Conn{Name: name, Process: p, network: n}
}

// Send implements bus.Bus.
func (c *Conn) Send(m bus.Message) { c.send(m) }

// MaxBytes implements bus.Bus.
func (c *Conn) MaxBytes() int { return c.network.MaxBytes }

func (c *Conn) isTooLarge(m bus.Message) bool { return c.MaxBytes() > 0 && len(m.Data) > c.MaxBytes() }

// send reports whether anybody listens.
func (c *Conn) send(m bus.Message) bool {
	if c.Process.Dead() || c.isTooLarge(m) {
		return false
	}
	receivers := c.receivers(m.Subject)
	if len(receivers) == 0 {
		return false
	}
	m.Data = slices.Clone(m.Data)
	for _, sub := range receivers {
		if c.network.Carry == nil {
			sub.deliver(m)
		} else {
			c.network.Carry(c, sub.conn, m, sub.deliver)
		}
	}
	return true
}

func (s *subscription) deliver(m bus.Message) {
	s.conn.Process.After(0, func() {
		if !s.cancelled {
			s.receive(m)
		}
	})
}

// receivers returns the live subscriptions to a subject, with a random one of each group.
func (c *Conn) receivers(subject string) (chosen []*subscription) {
	matching := slices.Clone(c.network.exact[subject])
	for _, sub := range c.network.patterns {
		if wildcard.Matches(sub.subject, subject) {
			matching = append(matching, sub)
		}
	}
	matching = slices.DeleteFunc(matching, func(sub *subscription) bool { return sub.conn.Process.Dead() })
	if len(matching) < 2 {
		return matching
	}
	for i, sub := range matching {
		inOtherGroup := func(other *subscription) bool { return other.group != sub.group }
		inSameGroup := func(other *subscription) bool { return other.group == sub.group }
		if sub.group == "" {
			chosen = append(chosen, sub)
		} else if slices.IndexFunc(matching, inSameGroup) == i {
			group := slices.DeleteFunc(slices.Clone(matching), inOtherGroup)
			chosen = append(chosen, group[c.Process.Random().IntN(len(group))])
		}
	}
	return chosen
}

// Request implements bus.Bus.
func (c *Conn) Request(ctx context.Context, m bus.Message) (bus.Message, error) {
	c.network.requests++
	m.Reply = ReplyPrefix + strconv.FormatUint(c.network.requests, 10)
	var answer *bus.Message
	var answered task.Signal
	cancel := c.subscribe(m.Reply, "", func(reply bus.Message) {
		if answer == nil {
			answer = &reply
			answered.Raise()
		}
	})
	defer cancel()
	if err := ctx.Err(); err != nil {
		return bus.Message{}, err
	}
	if c.isTooLarge(m) {
		return bus.Message{}, bus.ErrTooLarge
	}
	if !c.send(m) {
		return bus.Message{}, bus.ErrNoResponders
	}
	if err := answered.Until(ctx, func() bool { return answer != nil }); err != nil {
		return bus.Message{}, err
	}
	return *answer, nil
}

// Subscribe implements bus.Bus. It never fails.
func (c *Conn) Subscribe(subject, group string, receive func(bus.Message)) (func(), error) {
	return c.subscribe(subject, group, receive), nil
}

func (c *Conn) subscribe(subject, group string, receive func(bus.Message)) (cancel func()) {
	n := c.network
	sub := &subscription{conn: c, subject: subject, group: group, receive: receive}
	if strings.ContainsAny(subject, "*>") {
		n.patterns = append(n.patterns, sub)
	} else {
		n.exact[subject] = append(n.exact[subject], sub)
	}
	return func() {
		sub.cancelled = true
		isThis := func(other *subscription) bool { return other == sub }
		n.patterns = slices.DeleteFunc(n.patterns, isThis)
		n.exact[subject] = slices.DeleteFunc(n.exact[subject], isThis)
		if len(n.exact[subject]) == 0 {
			delete(n.exact, subject)
		}
	}
}

// Flush implements bus.Bus. Subscriptions are in force at once.
func (c *Conn) Flush(ctx context.Context) error { return ctx.Err() }

// NewDispatcher implements bus.Bus. Its receivers never wait, so no message does.
func (c *Conn) NewDispatcher(context.Context, int) bus.Dispatcher { return dispatcher{c} }

type dispatcher struct{ conn *Conn }

func (d dispatcher) Subscribe(subject string, receive func(bus.Message)) (func(), error) {
	return d.conn.Subscribe(subject, "", receive)
}

// NewInbox implements bus.Bus.
func (c *Conn) NewInbox(size int) bus.Inbox { return &inbox{conn: c, size: size} }

type inbox struct {
	conn  *Conn
	size  int
	queue []func()
	// wake ends the wait of DeliverUntil, if there is one.
	wake func()
}

func (in *inbox) Subscribe(subject string, receive func(bus.Message)) (func(), error) {
	cancelled := false
	cancel := in.conn.subscribe(subject, "", func(m bus.Message) {
		if len(in.queue) == in.size {
			return
		}
		in.queue = append(in.queue, func() {
			if !cancelled {
				receive(m)
			}
		})
		if in.wake != nil {
			in.wake()
		}
	})
	return func() {
		cancelled = true
		cancel()
	}, nil
}

func (in *inbox) Deliver() {
	queue := in.queue
	in.queue = nil
	for _, deliver := range queue {
		deliver()
	}
}

func (in *inbox) DeliverUntil(timeout time.Duration, enough func() bool) bool {
	process, expired := in.conn.Process, false
	process.After(timeout, func() {
		expired = true
		if in.wake != nil {
			in.wake()
		}
	})
	for !expired {
		if len(in.queue) == 0 {
			process.Await(process.Context(), func(wake func()) { in.wake = wake })
			in.wake = nil
			continue
		}
		in.Deliver()
		if enough() {
			return true
		}
	}
	return false
}
