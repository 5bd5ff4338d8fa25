package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func want(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

func payloads(h History) (all []string) {
	for _, entry := range h.Entries {
		all = append(all, string(entry.Payload))
	}
	return all
}

func wantHistory(t *testing.T, log store.Log, area string, epoch uint64, expected ...string) {
	t.Helper()
	h, err := Read(t.Context(), log, area)
	want(t, err, nil)
	if h.Epoch != epoch || !slices.Equal(payloads(h), expected) || !h.Entries[0].Checkpoint {
		t.Fatalf("read %.20q at epoch %d, want %.20q at %d", payloads(h), h.Epoch, expected, epoch)
	}
}

func begin(t *testing.T, log store.Log, area string) *Writer {
	t.Helper()
	want(t, Create(t.Context(), log, area, []byte("first")), nil)
	w, _, err := TakeOver(t.Context(), log, area, 1)
	want(t, err, nil)
	return w
}

func TestOnNATS(t *testing.T) {
	natstest.Each(t, func(t *testing.T, url string, _ int) {
		s, err := natsstore.Provision(t.Context(), natstest.Connect(t, url), "w", 0)
		want(t, err, nil)
		t.Run("life", func(t *testing.T) { testLife(t, s.Journal) })
		t.Run("busy host", func(t *testing.T) { testBusyHost(t, s.Journal) })
		t.Run("faults", func(t *testing.T) { testFaults(t, s.Journal, 1) })
		t.Run("cut", func(t *testing.T) { testCut(t, s.Journal) })
	})
}

func testLife(t *testing.T, log store.Log) {
	ctx := t.Context()
	_, _, err := TakeOver(ctx, log, "a", 1)
	want(t, err, ErrNoJournal)
	_, err = Read(ctx, log, "a")
	want(t, err, ErrNoJournal)
	old := begin(t, log, "a")
	want(t, Create(ctx, log, "a", nil), ErrExists)
	want(t, old.Append(ctx, nil, false), nil)
	wantHistory(t, log, "a", 1, "first", "")

	large := strings.Repeat("0123456789", chunkBytes/4)
	want(t, old.Append(ctx, []byte(large), true), nil)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if messages, err := log.Read(ctx, "a"); len(messages) == 3 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%d messages are left after the checkpoint (%v)", len(messages), err)
		}
	}
	_, _, err = TakeOver(ctx, log, "a", 1)
	want(t, err, ErrFenced)
	next, _, err := TakeOver(ctx, log, "a", 5)
	want(t, err, nil)
	want(t, old.Append(ctx, []byte("late"), false), ErrFenced)
	want(t, next.Append(ctx, []byte("new"), false), nil)
	wantHistory(t, log, "a", 5, large, "new")

	want(t, log.Purge(ctx, "a", 0), nil)
	want(t, next.Append(ctx, []byte("revived"), false), ErrFenced)
}

func testBusyHost(t *testing.T, log store.Log) {
	ctx, old := t.Context(), begin(t, log, "busy")
	const backlog = 500
	acknowledged := 0
	for ; acknowledged < backlog; acknowledged++ {
		want(t, old.Append(ctx, []byte("x"), false), nil)
	}
	stopped := make(chan error)
	go func() {
		for range time.Tick(time.Second / 60) {
			if err := old.Append(ctx, []byte("x"), false); err != nil {
				stopped <- err
				return
			}
			acknowledged++
			if acknowledged == backlog+2 {
				stopped <- nil
			}
		}
	}()
	want(t, <-stopped, nil)
	_, h, err := TakeOver(ctx, log, "busy", 2)
	want(t, err, nil)
	want(t, <-stopped, ErrFenced)
	if len(h.Entries) != 1+acknowledged {
		t.Fatalf("took over %d entries, of %d", len(h.Entries), 1+acknowledged)
	}
}

// Two areas count in turn, with purges, so in any cut left is level with right
// or one ahead.
func testCut(t *testing.T, log store.Log) {
	ctx := t.Context()
	writers := []*Writer{begin(t, log, "left"), begin(t, log, "right")}
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 2; i < 200 && err == nil; i++ {
			err = writers[i%2].Append(ctx, []byte(strconv.Itoa(i/2)), i%3 == 0)
		}
		done <- err
	}()
	for len(done) == 0 {
		all, err := ReadAll(ctx, log)
		want(t, err, nil)
		count := func(area string) int {
			entries := all[area].Entries
			n, _ := strconv.Atoi(string(entries[len(entries)-1].Payload))
			return n
		}
		if lead := count("left") - count("right"); lead != 0 && lead != 1 {
			t.Fatalf("left is at %d and right at %d", count("left"), count("right"))
		}
	}
	want(t, <-done, nil)
}

func TestFaults(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { testFaults(t, newMemoryLog(), seed) })
		})
	}
}

// Each host is replaced at a random append, often inside a chunked entry. Its
// successor must find every acknowledged entry once, and at most the one in flight.
func testFaults(t *testing.T, log store.Log, seed uint64) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(seed, 0))
	faulty := &faultyLog{Log: log, random: random}
	w, expected := begin(t, faulty, "faulty"), []string{"first"}
	for epoch := uint64(2); epoch < 6; epoch++ {
		var next *Writer
		var found History
		countdown := 1 + random.IntN(25)
		faulty.beforeAppend = func() {
			countdown--
			if countdown == 0 {
				var err error
				next, found, err = TakeOver(ctx, faulty, "faulty", epoch)
				want(t, err, nil)
			}
		}
		w.chunkSize = 4
		var inFlight []string
		for {
			payload, checkpoint := fmt.Sprint(random.Uint64()>>random.IntN(64)), random.IntN(3) == 0
			inFlight = []string{payload}
			if !checkpoint {
				inFlight = append(slices.Clone(expected), payload)
			}
			if err := w.Append(ctx, []byte(payload), checkpoint); err != nil {
				want(t, err, ErrFenced)
				break
			}
			expected = inFlight
		}
		if next == nil {
			t.Fatal("fenced without a takeover")
		}
		if !slices.Equal(payloads(found), expected) && !slices.Equal(payloads(found), inFlight) {
			t.Fatalf("took over %q, want %q or %q", payloads(found), expected, inFlight)
		}
		w, expected = next, payloads(found)
		wantHistory(t, faulty, "faulty", epoch, expected...)
	}
}

func TestHalfCreatedJournal(t *testing.T) {
	ctx, log := t.Context(), newMemoryLog()
	_, err := log.Append(ctx, "a", encode(header{kind: kindCheckpoint, chunks: 2}, []byte("half")), 0)
	want(t, err, nil)
	_, _, err = TakeOver(ctx, log, "a", 1)
	want(t, err, ErrNoJournal)
	if all, err := ReadAll(ctx, log); err != nil || len(all) != 0 {
		t.Fatalf("read %v, %v", all, err)
	}
	want(t, Create(ctx, log, "a", []byte("whole")), nil)
	wantHistory(t, log, "a", 0, "whole")
}

// retiringLog purges an area just after ReadAll has read it.
type retiringLog struct{ store.Log }

func (r retiringLog) ReadAll(ctx context.Context) (map[string][]store.Message, error) {
	areas, err := r.Log.ReadAll(ctx)
	return areas, errors.Join(err, r.Purge(ctx, "retired", 0))
}

func TestReadAllStartsAgainAfterRetirement(t *testing.T) {
	log := retiringLog{newMemoryLog()}
	begin(t, log, "retired")
	begin(t, log, "kept")
	if all, err := ReadAll(t.Context(), log); err != nil || len(all) != 1 || all["kept"].Epoch != 1 {
		t.Fatalf("read %v, %v", all, err)
	}
}

func TestLastingGapIsDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := newMemoryLog()
		want(t, begin(t, log, "a").Append(t.Context(), nil, false), nil)
		log.areas["a"] = slices.Delete(log.areas["a"], 1, 2)
		_, err := Read(t.Context(), log, "a")
		want(t, err, ErrDamaged)
	})
}

type fullLog struct{ store.Log }

func (fullLog) Append(context.Context, string, []byte, uint64) (uint64, error) {
	return 0, store.ErrFull
}

func TestStalledWriterSaysWhyAndStopsWithItsContext(t *testing.T) {
	log := newMemoryLog()
	w := begin(t, log, "a")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.log = fullLog{log}
	w.Stalled = func(err error) {
		want(t, err, store.ErrFull)
		cancel()
	}
	want(t, w.Append(ctx, nil, false), context.Canceled)
	w.log = log
	want(t, w.Append(t.Context(), nil, false), ErrFenced)
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(header{kindCheckpoint, 1, 2, 3, 4, 5}, []byte("payload")))
	f.Add(encode(header{kind: kindChange}, nil))
	f.Add(encode(header{kind: kindChange, chunks: 1}, make([]byte, shortestPacked)))
	f.Add([]byte{version + 1})
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		h, payload, err := decode(data)
		switch {
		case len(data) > 0 && data[0] > version:
			want(t, err, store.ErrNewerFormat)
		case err != nil:
			want(t, err, ErrDamaged)
		case h.chunk >= h.chunks || !bytes.Equal(encode(h, nil)[1:], data[1:headerBytes]):
			t.Fatalf("%x decodes to %+v", data, h)
		case data[0] != version && !bytes.Equal(payload, data[headerBytes:]):
			t.Fatalf("%x decodes to %+v", data, h)
		}
		_, _ = Assemble([]store.Message{{Data: data}, {Data: data}})
	})
}
