// Package watch follows a world's subjects, and decodes what passes without showing any secret.
package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
)

const (
	queuedMessages = 16384
	queuedBytes    = 32 << 20
	flushTimeout   = 5 * time.Second
)

// Line is a message, or word of messages that were missed.
type Line struct {
	Time    time.Time `json:"time"`
	Subject string    `json:"subject,omitempty"`
	// Request is set if the sender waits for an answer.
	Request bool   `json:"request,omitempty"`
	Bytes   int    `json:"bytes"`
	Type    string `json:"type,omitempty"`
	// Message is nil if Problem says why.
	Message any    `json:"message,omitempty"`
	Problem string `json:"problem,omitempty"`
	Dropped int    `json:"dropped,omitempty"`
}

// Check refuses a filter that is not a subject.
func Check(filter string) error {
	tokens := strings.Split(filter, ".")
	misplaced := func(token string) bool { return token == "" || len(token) > 1 && strings.ContainsAny(token, "*>") }
	if slices.ContainsFunc(tokens, misplaced) || slices.Contains(tokens[:len(tokens)-1], ">") ||
		strings.ContainsFunc(filter, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return fmt.Errorf("%q is not a subject such as event.migration, feed.> or console.*", filter)
	}
	return nil
}

// Watcher is one subscription.
type Watcher struct {
	conn       *nats.Conn
	sub        *nats.Subscription
	prefix     string
	dropped    int
	reconnects uint64
}

// Start subscribes to a filter, which may leave out the leading WORLD.v1.
func Start(nc *nats.Conn, world, filter string) (*Watcher, error) {
	w := &Watcher{conn: nc, prefix: world + ".v1.", reconnects: nc.Stats().Reconnects}
	if filter == world+".>" {
		filter = ">"
	}
	subject := w.prefix + strings.TrimPrefix(strings.TrimPrefix(filter, w.prefix), "*.v1.")
	var err error
	w.sub, err = nc.SubscribeSync(subject)
	if err == nil {
		err = errors.Join(w.sub.SetPendingLimits(queuedMessages, queuedBytes), nc.FlushTimeout(flushTimeout))
	}
	// The server refuses a subscription only afterwards.
	if refused := nc.LastError(); errors.Is(refused, nats.ErrPermissionViolation) {
		err = refused
	}
	if err != nil {
		_ = w.sub.Unsubscribe()
		return nil, fmt.Errorf("cannot watch %s: %w", subject, err)
	}
	return w, nil
}

// Subject is what is being watched.
func (w *Watcher) Subject() string { return w.sub.Subject }

// HearsRequests reports whether the watcher counts as a listener to any request. A request to a
// service that is down then waits for its timeout, where it would have failed at once.
func (w *Watcher) HearsRequests() bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(w.sub.Subject, w.prefix), ".")
	return slices.Contains([]string{">", "*", "console", "svc", "journal", "outbox"}, first)
}

// Next waits for a line.
func (w *Watcher) Next(ctx context.Context) (Line, error) {
	for {
		if dropped, _ := w.sub.Dropped(); dropped > w.dropped {
			line := Line{Time: time.Now(), Dropped: dropped - w.dropped}
			w.dropped = dropped
			line.Problem = fmt.Sprintf("dropped %d messages that came faster than they were printed", line.Dropped)
			return line, nil
		}
		if reconnects := w.conn.Stats().Reconnects; reconnects > w.reconnects {
			w.reconnects = reconnects
			return Line{Time: time.Now(), Problem: "NATS was out of reach; what passed meanwhile was missed"}, nil
		}
		msg, err := w.sub.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			continue
		}
		if err != nil {
			return Line{}, err
		}
		line := Decode(strings.TrimPrefix(msg.Subject, w.prefix), msg.Data)
		line.Time = time.Now()
		line.Subject = msg.Subject
		line.Request = msg.Reply != ""
		return line, nil
	}
}
