package bus

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

// Call sends one request and decodes the answer into answer. Either message may be nil.
// Every error is a refusal: refusal.Unavailable if nobody answered in time.
// If ctx has a trace, the request carries it on.
func Call(ctx context.Context, nc *nats.Conn, subject string, timeout time.Duration, request, answer proto.Message) (err error) {
	data, err := proto.Marshal(request)
	if err != nil {
		return refusal.New(refusal.Invalid, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	msg := &nats.Msg{Subject: subject, Data: data}
	// A request without a message only asks whether someone is there.
	if request != nil {
		traced, span := tracing.Request(ctx, subject)
		defer func() { tracing.End(span, err) }()
		if parent := tracing.Parent(traced); parent != "" {
			msg.Header = nats.Header{tracing.Header: {parent}}
		}
	}
	reply, err := nc.RequestMsgWithContext(ctx, msg)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return refusal.New(refusal.Unavailable, "no service is listening on %s", subject)
	case err != nil:
		return refusal.New(refusal.Unavailable, "no answer on %s: %v", subject, err)
	}
	if code := reply.Header.Get(micro.ErrorCodeHeader); code != "" {
		return refusal.New(code, "%s", reply.Header.Get(micro.ErrorHeader))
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
	Conn   *nats.Conn
	buffer []byte
}

// Publish is at most once, like all of core NATS, so it reports no failure: receivers notice loss.
func (p *Publisher) Publish(subject string, m proto.Message) {
	var err error
	if p.buffer, err = (proto.MarshalOptions{}).MarshalAppend(p.buffer[:0], m); err == nil {
		_ = p.Conn.Publish(subject, p.buffer)
	}
}

// Publish sends one message from any goroutine.
func Publish(nc *nats.Conn, subject string, m proto.Message) {
	(&Publisher{Conn: nc}).Publish(subject, m)
}

// Respond answers a Call, with err as a refusal if there is one.
func Respond(nc *nats.Conn, subject string, answer proto.Message, err error) {
	if subject == "" {
		return
	}
	reply := nats.NewMsg(subject)
	if err == nil {
		reply.Data, err = proto.Marshal(answer)
	}
	if err != nil {
		why := refusal.From(err)
		reply.Header.Set(micro.ErrorCodeHeader, HeaderText(why.Code))
		reply.Header.Set(micro.ErrorHeader, HeaderText(why.Message))
	}
	_ = nc.PublishMsg(reply)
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
