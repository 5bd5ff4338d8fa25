package session

import (
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// outcomeRefused stands for every refusal that is a command's outcome, since a game's own codes could be any number of labels.
const outcomeRefused = "refused"

// backendMeters counts the backend's requests, over HTTP and NATS alike.
type backendMeters struct {
	commands, reads  *telemetry.Counter
	took             *telemetry.Histogram
	items, wrongKeys *atomic.Int64
}

func newBackendMeters(t *telemetry.Telemetry) *backendMeters {
	outcome := []string{"outcome"}
	m := &backendMeters{
		commands:  t.Counter(telemetry.Metric{Name: "backend.commands", Help: "Commands from the game's backend, repeats included.", Labels: outcome}),
		took:      t.Histogram("backend.command", "Time to answer a command that succeeds."),
		reads:     t.Counter(telemetry.Metric{Name: "backend.reads", Help: "Requests for a page of an outbox.", Labels: outcome}),
		items:     t.Counter(telemetry.Metric{Name: "backend.items_read", Help: "Items in those pages."}).With(),
		wrongKeys: t.Counter(telemetry.Metric{Name: "backend.wrong_keys", Help: "HTTP requests that had none of the backend's keys."}).With(),
	}
	for _, outcome := range []string{"ok", outcomeRefused, refusal.Timeout, refusal.Internal, refusal.RateLimited, refusal.ReceiptsFull} {
		m.commands.With(outcome)
	}
	for _, outcome := range []string{"ok", refusal.CursorExpired, refusal.Unavailable} {
		m.reads.With(outcome)
	}
	return m
}

func (m *backendMeters) commandEnded(took time.Duration, err error) {
	switch {
	case err == nil:
		m.commands.With("ok").Add(1)
		m.took.Record(took)
	case isOutcome(err):
		m.commands.With(outcomeRefused).Add(1)
	default:
		m.commands.With(refusal.Code(err)).Add(1)
	}
}

func (m *backendMeters) readEnded(items int, err error) {
	if err != nil {
		m.reads.With(refusal.Code(err)).Add(1)
		return
	}
	m.reads.With("ok").Add(1)
	m.items.Add(int64(items))
}
