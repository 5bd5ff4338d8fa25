package simulator

import (
	"context"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Stream names a part of the store.
type Stream string

// The streams, as in store.Store.
const (
	Areas      Stream = "areas"
	Migrations Stream = "migrations"
	Rooms      Stream = "rooms"
	Players    Stream = "players"
	Heartbeats Stream = "heartbeats"
	Journal    Stream = "journal"
	Shelf      Stream = "shelf"
	Outbox     Stream = "outbox"
	Levels     Stream = "levels"
)

// Operation is what a request asks of a stream.
type Operation string

// Write is a Swap, a Put or an Append. Remove is also a Delete or a Purge. Get is also Last, and List any longer read.
const (
	Get    Operation = "get"
	List   Operation = "list"
	Write  Operation = "write"
	Remove Operation = "remove"
)

// Request is one request, as it reaches storage.
type Request struct {
	By        *Process
	Stream    Stream
	Operation Operation
	// Key is a key, a filter, an area or a name on the shelf.
	Key string
	// Value is what a Write stores, or a Get has found.
	Value []byte
	// Expected is the revision or sequence that a Write or a Remove names.
	Expected uint64
	// Revision is that of what a Write has stored or a Get has found.
	Revision uint64
	Err      error
	// Fresh keeps a Get from being stale.
	Fresh bool
	// Unanswered loses the answer.
	Unanswered bool
}

// Storage is the world's store, which each process reaches over the network. A request or its answer may be lost,
// and a write may land after its sender has given up.
type Storage struct {
	// Direct reaches the same data at once, without faults or hooks.
	Direct *store.Store
	// Faults applies to requests, answers and watches. Nothing is repeated.
	Faults Faults
	// StaleReads is the chance that a Get of a key gives an earlier state.
	StaleReads float64
	// Full refuses every Write without warning, as NATS does at a limit.
	Full bool
	// Timeout is how long a process waits for an answer.
	Timeout time.Duration
	// TombstoneLife says, for each bucket, how long a removed key keeps its revision; and for the shelf, how long a blank stays.
	TombstoneLife map[Stream]time.Duration
	// ChunkBytes, if not 0, is the size at which journals cut an entry into chunks.
	ChunkBytes int
	// StaleReadsServed counts the reads that StaleReads has changed.
	StaleReadsServed int

	world     *World
	histories map[Stream]history
	hooks     []*storageHook
	downUntil time.Duration
	reported  store.Condition
}

type storageHook struct {
	handle func(r *Request, serve func())
}

func newStorage(w *World) *Storage {
	s := &Storage{
		Direct: w.cluster.Store, Timeout: 2 * time.Second, TombstoneLife: map[Stream]time.Duration{},
		world: w, histories: map[Stream]history{},
	}
	for _, stream := range []Stream{Areas, Migrations, Rooms, Players, Heartbeats, Shelf, Levels} {
		s.TombstoneLife[stream] = time.Minute
		s.histories[stream] = history{}
	}
	s.Direct.Shelf.(*memstore.Shelf).After = func(_ time.Duration, expire func()) { w.After(s.TombstoneLife[Shelf], expire) }
	return s
}

func (s *Storage) seenBy(p *Process) *store.Store {
	p.ReportStorage(s.reported)
	remote := func(stream Stream, data store.Bucket) *bucket {
		return &bucket{storage: s, by: p, stream: stream, data: data, history: s.histories[stream]}
	}
	heartbeats := s.Direct.Heartbeats.(*memstore.Beats)
	return &store.Store{
		Areas:      remote(Areas, s.Direct.Areas),
		Migrations: remote(Migrations, s.Direct.Migrations),
		Rooms:      remote(Rooms, s.Direct.Rooms),
		Players:    remote(Players, s.Direct.Players),
		Levels:     remote(Levels, s.Direct.Levels),
		Heartbeats: beats{bucket: remote(Heartbeats, heartbeats), data: heartbeats},
		Journal:    &journalLog{storage: s, by: p, data: s.Direct.Journal},
		Shelf:      &remoteShelf{storage: s, by: p, data: s.Direct.Shelf},
		Outbox:     &remoteOutbox{storage: s, by: p, data: s.Direct.Outbox},
	}
}

// Intercept hands every request to handle, until remove is called. handle may change the request, call serve
// or leave it out, and change the result. It must not wait. Later hooks run inside earlier ones.
func (s *Storage) Intercept(handle func(r *Request, serve func())) (remove func()) {
	hook := &storageHook{handle}
	s.hooks = append(s.hooks, hook)
	return func() { s.hooks = without(s.hooks, hook) }
}

// OnChange calls landed after each Write and Remove that was applied, until remove is called.
func (s *Storage) OnChange(landed func(r *Request)) (remove func()) {
	return s.Intercept(func(r *Request, serve func()) {
		serve()
		if r.Err == nil && (r.Operation == Write || r.Operation == Remove) {
			landed(r)
		}
	})
}

// Outage leaves every request unanswered for a while, as in an election. The bus goes on working. 0 ends that.
func (s *Storage) Outage(length time.Duration) { s.downUntil = s.world.Uptime() + length }

// Report tells every process of a condition, as a real one learns it from NATS. In the state store.Full the
// disk is full to the last byte, and every request fails, reads too. The zero Condition ends that.
func (s *Storage) Report(condition store.Condition) {
	s.reported = condition
	for _, p := range s.world.processes {
		if p.Running() {
			p.ReportStorage(condition)
		}
	}
}

func (s *Storage) reaches(p *Process) bool {
	return s.world.Uptime() >= s.downUntil && s.world.Network.reaches(p)
}

func (s *Storage) faultsFor(p *Process) Faults {
	if p == s.world.Operator {
		return Faults{}
	}
	return s.Faults
}

// send takes a request to storage, where apply carries it out, and returns it with its result.
func (s *Storage) send(ctx context.Context, r Request, apply func(r *Request) error) Request {
	w, faults := s.world, s.faultsFor(r.By)
	if len(r.Value) > w.Options.MaxBytes {
		return Request{Err: fmt.Errorf("%w: %s of %s has %d bytes", bus.ErrTooLarge, r.Key, r.Stream, len(r.Value))}
	}
	answered := false
	arrive := func(wake func()) {
		// This stands unless the request is served or a hook refuses it.
		r.Err = store.ErrUnknown
		s.serve(&r, s.hooks, apply)
		if !r.Unanswered && s.reaches(r.By) && !w.Chance(faults.Loss) {
			w.After(w.latency(faults), func() {
				answered = true
				wake()
			})
		}
	}
	ended := ctx.Err()
	if ended == nil {
		ended = task.Await(ctx, func(wake func()) {
			w.After(s.Timeout, wake)
			r.By.transmit(func() {
				if s.reaches(r.By) && !w.Chance(faults.Loss) {
					w.After(w.latency(faults), func() { arrive(wake) })
				}
			})
		})
	}
	switch {
	case answered:
		return r
	case ended != nil:
		return Request{Err: fmt.Errorf("%w: %w", store.ErrUnknown, ended)}
	}
	return Request{Err: store.ErrUnknown}
}

func (s *Storage) serve(r *Request, hooks []*storageHook, apply func(r *Request) error) {
	switch {
	case len(hooks) > 0:
		hooks[0].handle(r, func() { s.serve(r, hooks[1:], apply) })
	case s.Full && r.Operation == Write, s.reported.State == store.Full:
		r.Err = store.ErrFull
	default:
		r.Err = apply(r)
	}
}

// read is send for a List, whose result is not in the request.
func read[T any](ctx context.Context, s *Storage, r Request, load func() (T, error)) (T, error) {
	var result, nothing T
	r.Operation = List
	r = s.send(ctx, r, func(*Request) (err error) {
		result, err = load()
		return err
	})
	if r.Err != nil {
		return nothing, r.Err
	}
	return result, nil
}
