package natsstore

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// publish waits out a new stream's election. ErrBusy says that nothing was stored.
func publish(t *testing.T, o store.Outbox, name, text string) {
	eventually(t, "the outbox takes a message", func() bool { return o.Append(t.Context(), name, []byte(text)) == nil })
}

// readTo reads an outbox until it has come to a sequence.
func readTo(t *testing.T, o store.Outbox, name string, after, end uint64, maxBytes int) (texts []string, reads int) {
	eventually(t, "the read reaches the end", func() bool {
		stretch := get(o.Read(t.Context(), name, after, maxBytes))
		for _, m := range stretch.Messages {
			texts = append(texts, string(m.Data))
		}
		after = stretch.Through
		reads++
		return after == end
	})
	return texts, reads
}

func testOutbox(t *testing.T, w world) {
	ctx, o := t.Context(), w.Outbox
	if empty := get(o.Read(ctx, "sales", 0, 1000)); empty.First != 1 || empty.Last != 0 || empty.Through != 0 || empty.Instance == "" {
		t.Fatalf("a new stream reads as %+v", empty)
	}
	var sales []string
	for i := range 100 {
		sales = append(sales, fmt.Sprintf("sale %4d", i))
		publish(t, o, "sales", sales[i])
		publish(t, o, "kills", "kill")
	}
	end := get(o.Extent(ctx)).Last
	if got, _ := readTo(t, o, "sales", 0, end, 1<<20); !slices.Equal(got, sales) {
		t.Fatalf("read %q", got)
	}
	if got, reads := readTo(t, o, "sales", 20, end, 200); !slices.Equal(got, sales[10:]) || reads < 3 {
		t.Fatalf("%d small reads gave %q", reads, got)
	}
	// The first has never had a message, and the second has none after its last.
	for name, after := range map[string]uint64{"idle": 0, "sales": end - 1} {
		if got, _ := readTo(t, o, name, after, end, 1000); len(got) > 0 {
			t.Fatalf("%s has %q", name, got)
		}
	}
	// This is what a reader is left with if a deposed leader has told it that nothing follows.
	if through := o.(*streamOutbox).quietThrough(ctx, w.name+outboxInfix+"sales", 20); through != 20 {
		t.Fatalf("an outbox with later messages counts as quiet up to %d", through)
	}
	var heard atomic.Value
	go func() { _ = o.Listen(ctx, func(name string) { heard.Store(name) }) }()
	eventually(t, "a listener hears of a message", func() bool { return o.Append(ctx, "news", nil) == nil && heard.Load() == "news" })
	if o.Append(ctx, "sales.>", nil) == nil {
		t.Fatal("a name with a wildcard was taken")
	}
}

// testOutboxExpiry reads at the edge of what is kept, while messages come and expire.
func testOutboxExpiry(t *testing.T, w world) {
	ctx, o := t.Context(), w.Outbox
	if before := get(w.KeepOutbox(ctx, MinOutboxKeep)); before != store.DefaultOutboxKeep {
		t.Fatalf("a new world keeps items for %v", before)
	}
	written := 0
	eventually(t, "many messages have expired", func() bool {
		written++
		publish(t, o, "sales", strconv.Itoa(written))
		stretch := get(o.Read(ctx, "sales", 0, 1<<20))
		for i, m := range stretch.Messages {
			if m.Sequence != stretch.First+uint64(i) {
				t.Fatalf("message %d of a read from %d is number %d", i, stretch.First, m.Sequence)
			}
		}
		if stretch.Through != stretch.First-1+uint64(len(stretch.Messages)) {
			t.Fatalf("%d messages from %d lead to %d", len(stretch.Messages), stretch.First, stretch.Through)
		}
		return stretch.First > 10
	})
	eventually(t, "all have expired", func() bool {
		held := get(o.Extent(ctx))
		return held.First == held.Last+1
	})
}

func TestALostOutboxStreamIsMadeAgainAsAnother(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), natstest.Connect(t, natstest.Single(t))
	s := get(Provision(ctx, conn, "w", 1))
	get(s.Journal.Append(ctx, "a", []byte("entry"), 0))
	get(s.KeepOutbox(ctx, time.Hour))
	before := get(s.Outbox.Extent(ctx))
	want(t, get(jetstream.New(conn)).DeleteStream(ctx, "w_outbox"), nil)
	_, err := Open(ctx, conn, "w")
	want(t, err, store.ErrNotProvisioned)
	if again := get(get(Provision(ctx, conn, "w", 1)).Outbox.Extent(ctx)); again.Instance == before.Instance {
		t.Fatal("readers cannot tell the new stream from the old")
	}
}
