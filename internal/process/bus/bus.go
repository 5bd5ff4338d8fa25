// Package bus is how processes talk: the subjects, and requests with Protocol Buffers.
// Package natsbus carries the messages over NATS, and package membus in memory.
package bus

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

// ErrNoResponders means that nobody listens on a request's subject.
var ErrNoResponders = errors.New("no responders")

// ErrTooLarge means that a message is over the bus's limit, and was not sent.
var ErrTooLarge = errors.New("the message is too large")

// Message is what a bus carries.
type Message struct {
	Subject string
	// Reply is where an answer goes, if one is wanted.
	Reply string
	Data  []byte
	// Trace lets the receiver continue the sender's trace.
	Trace string
	// Refusal is set on an answer that refuses.
	Refusal *refusal.Error
}

// Bus is one connection. Delivery is at most once, and in order from one sender.
type Bus interface {
	// Send reports no failure, since receivers must notice loss anyway. It does not keep the message's data.
	Send(m Message)
	// Request sends a message and waits for the first answer, until ctx ends.
	Request(ctx context.Context, m Message) (Message, error)
	// Subscribe has receive called, on any goroutine, until cancel. It must not wait.
	// Of the subscribers that name one group, only one gets each message.
	Subscribe(subject, group string, receive func(Message)) (cancel func(), err error)
	// Flush waits until the subscriptions made so far are in force.
	Flush(ctx context.Context) error
	// MaxBytes returns the size of the largest message that can be sent, or 0 if there is no limit or it is not known.
	MaxBytes() int
	// NewInbox returns an inbox that drops what comes while it holds size messages.
	NewInbox(size int) Inbox
	// NewDispatcher returns a dispatcher that works until ctx ends, and drops what comes while size messages wait.
	NewDispatcher(ctx context.Context, size int) Dispatcher
}

// Dispatcher is for thousands of subscriptions, each of which would otherwise have a goroutine of its own.
type Dispatcher interface {
	// Subscribe is as that of a Bus, without a group. Any task may call it.
	Subscribe(subject string, receive func(Message)) (cancel func(), err error)
}

// Inbox queues the messages of many subscriptions, in order of arrival, until a loop asks for them.
// That saves waking the loop for each. It is for one goroutine.
type Inbox interface {
	// Subscribe has receive called from Deliver, until cancel.
	Subscribe(subject string, receive func(Message)) (cancel func(), err error)
	// Deliver hands over what has arrived since the last call.
	Deliver()
	// DeliverUntil waits, and hands messages over as they arrive. It returns true once enough does
	// after a delivery, or false when the timeout has passed.
	DeliverUntil(timeout time.Duration, enough func() bool) bool
}
