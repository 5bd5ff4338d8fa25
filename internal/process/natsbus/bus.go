// Package natsbus connects to NATS, and carries the messages of package bus over it.
package natsbus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

const flushTimeout = time.Second

// Over returns the bus of a connection. It costs nothing, so the result need not be kept.
func Over(nc *nats.Conn) bus.Bus { return connection{nc} }

type connection struct{ nc *nats.Conn }

func (c connection) Send(m bus.Message) {
	var err error
	if m.Reply == "" && m.Trace == "" && m.Refusal == nil {
		err = c.nc.Publish(m.Subject, m.Data)
	} else {
		err = c.nc.PublishMsg(encode(m))
	}
	// Any other failure is an outage, which the connection reports by itself.
	if errors.Is(err, nats.ErrMaxPayload) {
		if report := c.nc.ErrorHandler(); report != nil {
			report(c.nc, nil, tooLarge(c, m))
		}
	}
}

func tooLarge(c connection, m bus.Message) error {
	return fmt.Errorf("%w: %s has %d bytes, and NATS carries at most %d", bus.ErrTooLarge, m.Subject, len(m.Data), c.MaxBytes())
}

func (c connection) MaxBytes() int { return int(c.nc.MaxPayload()) }

func (c connection) Request(ctx context.Context, m bus.Message) (bus.Message, error) {
	reply, err := c.nc.RequestMsgWithContext(ctx, encode(m))
	if errors.Is(err, nats.ErrNoResponders) {
		return bus.Message{}, bus.ErrNoResponders
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		return bus.Message{}, tooLarge(c, m)
	}
	if err != nil {
		return bus.Message{}, err
	}
	return Decode(reply), nil
}

func (c connection) Subscribe(subject, group string, receive func(bus.Message)) (func(), error) {
	sub, err := c.nc.QueueSubscribe(subject, group, func(msg *nats.Msg) { receive(Decode(msg)) })
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil
}

func (c connection) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	return c.nc.FlushWithContext(ctx)
}

func (c connection) NewInbox(size int) bus.Inbox {
	return &inbox{nc: c.nc, queue: make(chan *nats.Msg, size), receivers: map[*nats.Subscription]func(bus.Message){}}
}

type inbox struct {
	nc        *nats.Conn
	queue     chan *nats.Msg
	receivers map[*nats.Subscription]func(bus.Message)
	// timer is reused by DeliverUntil.
	timer *time.Timer
}

func (in *inbox) Subscribe(subject string, receive func(bus.Message)) (func(), error) {
	sub, err := in.nc.ChanSubscribe(subject, in.queue)
	if err != nil {
		return nil, err
	}
	in.receivers[sub] = receive
	return func() {
		_ = sub.Unsubscribe()
		delete(in.receivers, sub)
	}, nil
}

func (in *inbox) Deliver() {
	for range len(in.queue) {
		in.deliver(<-in.queue)
	}
}

func (in *inbox) DeliverUntil(timeout time.Duration, enough func() bool) bool {
	if in.timer == nil {
		in.timer = time.NewTimer(timeout)
	} else {
		in.timer.Reset(timeout)
	}
	for {
		select {
		case <-in.timer.C:
			return false
		case msg := <-in.queue:
			in.deliver(msg)
			if enough() {
				return true
			}
		}
	}
}

func (in *inbox) deliver(msg *nats.Msg) {
	if receive := in.receivers[msg.Sub]; receive != nil {
		receive(Decode(msg))
	}
}

// encode puts a refusal in the headers that NATS's service framework uses, so that any NATS tool shows it.
func encode(m bus.Message) *nats.Msg {
	msg := &nats.Msg{Subject: m.Subject, Reply: m.Reply, Data: m.Data}
	if m.Trace != "" || m.Refusal != nil {
		msg.Header = nats.Header{}
	}
	if m.Trace != "" {
		msg.Header.Set(tracing.Header, m.Trace)
	}
	if m.Refusal != nil {
		msg.Header.Set(micro.ErrorCodeHeader, HeaderText(m.Refusal.Code))
		msg.Header.Set(micro.ErrorHeader, HeaderText(m.Refusal.Message))
	}
	return msg
}

// Decode returns what a NATS message carries.
func Decode(msg *nats.Msg) bus.Message {
	m := bus.Message{Subject: msg.Subject, Reply: msg.Reply, Data: msg.Data, Trace: msg.Header.Get(tracing.Header)}
	if code := msg.Header.Get(micro.ErrorCodeHeader); code != "" {
		m.Refusal = refusal.New(code, "%s", msg.Header.Get(micro.ErrorHeader))
	}
	return m
}

// HeaderText keeps a player's words from ending a header line.
func HeaderText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
