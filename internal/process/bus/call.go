package bus

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

// Call sends one request and decodes the answer into answer. Either message may be nil.
// Every error is a refusal: refusal.Unavailable if nobody answered in time.
// If ctx has a trace, the request carries it on.
func Call(ctx context.Context, b Bus, subject string, timeout time.Duration, request, answer proto.Message) (err error) {
	data, err := proto.Marshal(request)
	if err != nil {
		return refusal.New(refusal.Invalid, "%v", err)
	}
	ctx, cancel := task.WithTimeout(ctx, timeout)
	defer cancel()
	m := Message{Subject: subject, Data: data}
	// A request without a message only asks whether someone is there.
	if request != nil {
		traced, span := tracing.Request(ctx, subject)
		defer func() { tracing.End(span, err) }()
		m.Trace = tracing.Parent(traced)
	}
	reply, err := b.Request(ctx, m)
	switch {
	case errors.Is(err, ErrNoResponders):
		return refusal.New(refusal.Unavailable, "no service is listening on %s", subject)
	case err != nil:
		return refusal.New(refusal.Unavailable, "no answer on %s: %v", subject, err)
	case reply.Refusal != nil:
		return reply.Refusal
	}
	if answer != nil {
		if err := proto.Unmarshal(reply.Data, answer); err != nil {
			return refusal.New(refusal.Internal, "the answer on %s cannot be read: %v", subject, err)
		}
	}
	return nil
}

// Publisher sends messages without allocating. It is for one goroutine.
type Publisher struct {
	Bus    Bus
	buffer []byte
}

// Publish sends a message at most once.
func (p *Publisher) Publish(subject string, m proto.Message) {
	var err error
	p.buffer, err = proto.MarshalOptions{}.MarshalAppend(p.buffer[:0], m)
	if err == nil {
		p.Bus.Send(Message{Subject: subject, Data: p.buffer})
	}
}

// LastSize returns the bytes of the message that was published last.
func (p *Publisher) LastSize() int { return len(p.buffer) }

// Publish sends one message from any goroutine.
func Publish(b Bus, subject string, m proto.Message) {
	(&Publisher{Bus: b}).Publish(subject, m)
}

// Respond answers a Call, with err as a refusal if there is one.
func Respond(b Bus, subject string, answer proto.Message, err error) {
	if subject == "" {
		return
	}
	reply := Message{Subject: subject}
	if err == nil {
		reply.Data, err = proto.Marshal(answer)
	}
	// The bus would drop it, and the caller would wait in vain.
	if size, limit := len(reply.Data), b.MaxBytes(); limit > 0 && size > limit {
		reply.Data = nil
		err = refusal.New(refusal.Internal, "the answer has %d bytes, and NATS carries at most %d", size, limit)
	}
	if err != nil {
		reply.Refusal = refusal.From(err)
	}
	b.Send(reply)
}
