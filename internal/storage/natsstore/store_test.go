package natsstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// world is a test's own world on a shared server.
type world struct {
	*Store
	name     string
	conn     *nats.Conn
	replicas int
}

func TestStore(t *testing.T) {
	t.Parallel()
	natstest.Each(t, func(t *testing.T, url string, replicas int) {
		for name, test := range map[string]func(*testing.T, world){
			"swap": testSwap, "update": testUpdate, "expiry": testTombstoneExpiry, "list": testList, "relist": testListAfterAnUnseenTombstone,
			"watch": testWatch, "reload": testReload, "slowload": testSlowLoad, "copy": testCopy, "beats": testBeats, "log": testLog, "shelf": testShelf,
			"outbox": testOutbox, "outboxexpiry": testOutboxExpiry,
			"provision": testProvision, "full": testFull, "refusals": testRefusals,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				conn := natstest.Connect(t, url)
				w := world{get(Provision(t.Context(), conn, name, 0)), name, conn, replicas}
				w.awaitWritable(t)
				test(t, w)
			})
		}
	})
}

func get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// awaitWritable waits out the ErrBusy of a node that has not yet heard of a new stream's leader. Services
// try again, but these tests write once. The probes expect a revision that does not exist, so store nothing.
func (w world) awaitWritable(t *testing.T) {
	const unreached = 1 << 40
	eventually(t, "every stream takes writes", func() bool {
		for _, b := range []store.Bucket{w.Areas, w.Rooms, w.Players, w.Migrations} {
			if _, err := b.Swap(t.Context(), "probe", nil, unreached); !errors.Is(err, store.ErrConflict) {
				return false
			}
		}
		_, err := w.Journal.Append(t.Context(), "probe", nil, unreached)
		return errors.Is(err, store.ErrConflict)
	})
}

func (w world) reconfigure(t *testing.T, stream string, change func(*jetstream.StreamConfig)) {
	js := get(jetstream.New(w.conn))
	config := get(js.Stream(t.Context(), stream)).CachedInfo().Config
	change(&config)
	get(js.UpdateStream(t.Context(), config))
}

func set(value string) func(store.Entry) ([]byte, error) {
	return func(store.Entry) ([]byte, error) { return []byte(value), nil }
}

func testSwap(t *testing.T, w world) {
	ctx, b := t.Context(), w.Rooms
	_, err := b.Get(ctx, "k")
	want(t, err, store.ErrNotFound)
	first := get(b.Swap(ctx, "k", nil, 0))
	if e := get(b.Get(ctx, "k")); e.Value == nil || e.Revision != first {
		t.Fatalf("an empty value reads as %+v", e)
	}
	second := get(b.Swap(ctx, "k", []byte("v"), first))
	if e := get(get(get(jetstream.New(w.conn)).KeyValue(ctx, "swap_rooms")).History(ctx, "k")); len(e) != 1 {
		t.Fatalf("a stock client sees %d values", len(e))
	}
	_, err = b.Swap(ctx, "k", nil, first)
	want(t, err, store.ErrConflict)
	want(t, b.Remove(ctx, "k", first), store.ErrConflict)
	want(t, b.Remove(ctx, "k", second), nil)
	tombstone, err := b.Get(ctx, "k")
	want(t, err, store.ErrNotFound)
	_, err = b.Swap(ctx, "k", nil, 0)
	want(t, err, store.ErrConflict)
	get(b.Swap(ctx, "k", nil, tombstone.Revision))
}

// unanswering applies swaps but loses their answers.
type unanswering struct{ store.Bucket }

func (u unanswering) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	_, _ = u.Bucket.Swap(ctx, key, value, expected)
	return 0, store.ErrUnknown
}

func testUpdate(t *testing.T, w world) {
	ctx := t.Context()
	var group errgroup.Group
	for i := range 12 {
		group.Go(func() error {
			var b store.Bucket = unanswering{w.Areas}
			if i%2 == 0 {
				b = w.Areas
			}
			_, err := store.Update(ctx, b, "letters", func(e store.Entry) ([]byte, error) {
				if slices.Contains(e.Value, byte('a'+i)) {
					return nil, nil
				}
				return append(e.Value, byte('a'+i)), nil
			})
			return err
		})
	}
	want(t, group.Wait(), nil)
	if letters := slices.Sorted(slices.Values(get(w.Areas.Get(ctx, "letters")).Value)); string(letters) != "abcdefghijkl" {
		t.Fatalf("got %q", letters)
	}
	refusal := errors.New("refused")
	_, err := store.Update(ctx, unanswering{w.Areas}, "other", func(e store.Entry) ([]byte, error) {
		if e.Value != nil {
			return nil, refusal
		}
		return []byte("v"), nil
	})
	want(t, err, refusal)
	want(t, err, store.ErrUnknown)
}

func testListAfterAnUnseenTombstone(t *testing.T, w world) {
	ctx, b := t.Context(), w.Migrations.(*bucket)
	b.tombstoneLife = time.Second
	wantKeys := func(n int) {
		t.Helper()
		if listed := get(b.List(ctx, "")); len(listed) != n {
			t.Fatalf("listed %v, want %d keys", listed, n)
		}
	}
	first := get(b.Swap(ctx, "first", nil, 0))
	wantKeys(1)
	second := get(b.Swap(ctx, "second", nil, 0))
	want(t, b.Remove(ctx, "first", first), nil)
	wantKeys(1)
	want(t, b.Remove(ctx, "second", second), nil)
	for entry, _ := b.Get(ctx, "second"); entry.Revision != 0; entry, _ = b.Get(ctx, "second") {
		time.Sleep(50 * time.Millisecond)
	}
	wantKeys(0)
}

func testTombstoneExpiry(t *testing.T, w world) {
	ctx, b := t.Context(), w.Migrations.(*bucket)
	b.tombstoneLife = time.Second
	remove := func(key string) { want(t, b.Remove(ctx, key, get(b.Swap(ctx, key, nil, 0))), nil) }
	const keys = 40
	for i := range keys {
		remove(strconv.Itoa(i))
	}
	remove("last")
	// Spread the rewrites over the time before, at and after the expiry.
	pace := time.NewTicker(3 * b.tombstoneLife / 2 / keys)
	defer pace.Stop()
	for i := range keys {
		<-pace.C
		get(store.Update(ctx, b, strconv.Itoa(i), set("kept")))
	}
	eventually(t, "the tombstone expires", func() bool {
		e, err := b.Get(ctx, "last")
		return errors.Is(err, store.ErrNotFound) && e.Revision == 0
	})
	if kept := get(b.List(ctx, "")); len(kept) != keys {
		t.Fatalf("%d of %d values are left", len(kept), keys)
	}
	if last := get(b.info(ctx)).State.LastSequence; last != 3*keys+2 {
		t.Fatalf("the stream ends at %d, so the server wrote markers of its own", last)
	}
}

func testList(t *testing.T, w world) {
	ctx, b := t.Context(), w.Players
	const keys = 24
	value := strings.Repeat("x", 3*pageBytes/2/keys)
	for i := range keys {
		get(store.Update(ctx, b, fmt.Sprintf("a.%02d", i), set(value)))
	}
	get(store.Update(ctx, b, "b.0", set("other")))
	want(t, b.Remove(ctx, "a.gone", get(b.Swap(ctx, "a.gone", nil, 0))), nil)
	// Keys that move to the stream's end during a listing must still be in it.
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range keys {
			get(store.Update(ctx, b, fmt.Sprintf("a.%02d", keys-1-i), set(value)))
		}
	}()
	for range 3 {
		if list := get(b.List(ctx, "a.*")); len(list) != keys || list[0].Key != "a.00" || string(list[0].Value) != value {
			t.Errorf("listed %d of %d keys", len(list), keys)
		}
	}
	<-done
	ended, cancel := context.WithCancel(ctx)
	cancel()
	_, err := b.List(ended, "")
	want(t, err, context.Canceled)
}

func testLog(t *testing.T, w world) {
	ctx, log := t.Context(), w.Journal
	_, err := log.Last(ctx, "a")
	want(t, err, store.ErrNotFound)
	var a, b uint64
	for i := range 5 {
		a = get(log.Append(ctx, "a", []byte{byte(i)}, a))
		b = get(log.Append(ctx, "b", []byte{byte(i)}, b))
	}
	_, err = log.Append(ctx, "a", nil, 0)
	want(t, err, store.ErrConflict)
	want(t, log.Purge(ctx, "a", 1), nil)
	all := get(log.Read(ctx, "a"))
	if len(all) != 5 || all[4].Data[0] != 4 || get(log.Last(ctx, "a")).Sequence != a {
		t.Fatalf("read %v", all)
	}
	if rest := get(log.ReadAfter(ctx, "a", all[2].Sequence)); len(rest) != 2 {
		t.Fatalf("read %v", rest)
	}
	// Reads would hide a broken batch by asking the leader for each message.
	eventually(t, "a replica serves a whole batch", func() bool {
		page, drained := w.clock.replicaPage(ctx, query{NextOf: w.clock.prefix + "a", From: 1})
		return len(page) == 5 && drained
	})
	want(t, log.Purge(ctx, "a", a), nil)
	eventually(t, "only a is purged", func() bool {
		areas := get(log.ReadAll(ctx))
		return len(areas["a"]) == 1 && len(areas["b"]) == 5
	})
	eventually(t, "both areas are listed", func() bool { return slices.Equal(get(log.Areas(ctx)), []string{"a", "b"}) })
	want(t, log.Purge(ctx, "b", 0), nil)
	want(t, log.Purge(ctx, "a", a+1), nil)
	eventually(t, "no area is listed", func() bool { return len(get(log.Areas(ctx))) == 0 })
	_, err = log.Append(ctx, "b", nil, b)
	want(t, err, store.ErrConflict)
}

func testProvision(t *testing.T, w world) {
	ctx, js := t.Context(), get(jetstream.New(w.conn))
	_, err := Open(ctx, w.conn, "racing")
	want(t, err, store.ErrNotProvisioned)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := Provision(ctx, w.conn, "racing", 0)
			return err
		})
	}
	want(t, group.Wait(), nil)
	get(Provision(ctx, w.conn, "racing", 2))
	if c := get(js.Stream(ctx, "racing_journal")).CachedInfo().Config; c.Replicas != w.replicas || c.Storage != jetstream.FileStorage {
		t.Fatalf("the journal has %d replicas in %v", c.Replicas, c.Storage)
	}
	if worlds := get(Worlds(ctx, w.conn)); !slices.Contains(worlds, "racing") || !slices.Contains(worlds, w.name) {
		t.Fatalf("worlds are %v", worlds)
	}
	if now := get(get(Open(ctx, w.conn, "racing")).Now(ctx)); time.Since(now).Abs() > time.Minute {
		t.Fatalf("the time is %v", now)
	}

	w.reconfigure(t, "racing_journal", func(c *jetstream.StreamConfig) { c.Metadata[formatKey] = "7" })
	_, err = Open(ctx, w.conn, "racing")
	want(t, err, store.ErrNewerFormat)
	_, err = Provision(ctx, w.conn, "racing", 0)
	want(t, err, store.ErrNewerFormat)
	if !strings.Contains(err.Error(), "format 7") || !strings.Contains(err.Error(), fmt.Sprint("format ", store.Format)) {
		t.Fatalf("%q does not name both formats", err)
	}
}

func testFull(t *testing.T, w world) {
	w.reconfigure(t, "full_journal", func(c *jetstream.StreamConfig) { c.MaxBytes = 1000 })
	_, err := w.Journal.Append(t.Context(), "a", make([]byte, 2000), 0)
	want(t, err, store.ErrFull)
}

func testRefusals(t *testing.T, w world) {
	ctx := t.Context()
	refused := func(_ any, err error) {
		t.Helper()
		if err == nil || store.Transient(err) || errors.Is(err, store.ErrNotFound) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	for _, name := range []string{"", "a b", "a\n", "*", ">", "a..b", ".a", "é", strings.Repeat("k", 5000)} {
		refused(w.Areas.Swap(ctx, name, nil, 0))
		refused(w.Areas.Get(ctx, name))
		refused(nil, w.Journal.Purge(ctx, name, 0))
		refused(Open(ctx, w.conn, name))
	}
	refused(w.Areas.List(ctx, ">.a"))
	refused(nil, w.Areas.Remove(ctx, "k", 0))
	refused(w.Areas.Swap(ctx, "k", make([]byte, 2<<20), 0))
}

func TestClassify(t *testing.T) {
	for cause, class := range map[error]error{
		&jetstream.APIError{Code: 400, ErrorCode: 10164}:                           store.ErrBusy,
		&jetstream.APIError{Code: 503, ErrorCode: 10008}:                           store.ErrUnknown,
		&jetstream.APIError{Code: 503, ErrorCode: 10077, Description: "I/O error"}: store.ErrUnknown,
		&jetstream.APIError{Code: 503, ErrorCode: 10023}:                           store.ErrFull,
		context.DeadlineExceeded:                                                   store.ErrUnknown,
		nats.ErrConnectionClosed:                                                   store.ErrUnknown,
		nats.ErrNoResponders:                                                       store.ErrBusy,
	} {
		want(t, classify(cause), class)
	}
}
