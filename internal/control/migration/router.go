package migration

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	maxSources = 64
	// sweepAge is when a record counts as left behind by its router.
	sweepAge = 2 * time.Second
)

// Holders reaches areas and the vault. Its methods are called side by side.
type Holders interface {
	// Call asks once, and gives up within a second. A refusal is in the answer, not the error.
	Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error)
	// Retired reports whether an area is known to have retired, or to have been stowed after an epoch.
	// It does either only once it has settled everything.
	Retired(ctx context.Context, area *pb.Holder, epoch uint64) bool
	// NoteArrival records where a player is, unless a later generation is recorded.
	NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error
}

// Router drives migrations. It keeps no state, so any number may run, and any may die.
type Router struct {
	Records store.Bucket
	Holders Holders
	// NewID returns an id that was never used.
	NewID func() string
	Now   func() time.Time
}

// Outcome is a migration that has been decided.
type Outcome struct {
	Record *pb.Migration
	// Freeze is the time from asking for the release to the target's settling.
	Freeze time.Duration
}

// Move runs one migration. It returns nil if the migration was committed, even if some holder has
// yet to settle. After an error the entities are still at their sources, or, if NATS gave no
// answer, may yet move.
func (r *Router) Move(ctx context.Context, request *pb.Migration) (Outcome, error) {
	m := &pb.Migration{
		Id: r.NewID(), Cause: request.Cause, Target: request.Target, Sources: request.Sources,
		Arrival: request.Arrival, OpenedUnixMs: r.Now().UnixMilli(), Trace: request.Trace,
	}
	// The holder that asks may be of a later release, and so may the one that reads the record.
	m.ProtoReflect().SetUnknown(request.ProtoReflect().GetUnknown())
	outcome := Outcome{Record: m}
	if err := check(m); err != nil {
		return outcome, err
	}
	// Sent once: a repeat could land after the migration was over, and open it again.
	revision, err := r.write(ctx, m, 0)
	if err != nil {
		return outcome, refusal.New(refusal.Unavailable, "the migration could not be opened: %v", err)
	}
	tickets := &collection{router: r, record: proto.CloneOf(m)}
	if err := tickets.run(ctx); err != nil {
		return r.callOff(ctx, m, revision, tickets, err)
	}
	committed := tickets.record
	committed.Status = pb.Migration_COMMITTED
	revision, err = r.write(ctx, committed, revision)
	if err != nil {
		return r.finishAsStored(ctx, m, tickets.frozenAt)
	}
	return r.complete(ctx, committed, revision, tickets.frozenAt), nil
}

// callOff aborts a migration whose commit was never sent. Only this router could have sent one, so the abort
// need not be stored before the holders hear of it. The record goes last: if the router dies, a sweep tells the rest.
func (r *Router) callOff(ctx context.Context, m *pb.Migration, openedAs uint64, tickets *collection, cause error) (Outcome, error) {
	m.Status = pb.Migration_ABORTED
	r.tellOfAbort(ctx, m, tickets.involved)
	if r.Records.Remove(ctx, m.Id, openedAs) != nil {
		// A holder may have lost patience, and stored an abort. What this leaves is swept.
		_ = r.Finish(ctx, m.Id)
	}
	return Outcome{Record: m}, cause
}

// finishAsStored follows a commit that has failed, or got no answer.
func (r *Router) finishAsStored(ctx context.Context, opened *pb.Migration, frozenAt time.Time) (Outcome, error) {
	decided, revision, err := Decide(ctx, r.Records, opened.Id)
	if err != nil {
		return Outcome{Record: opened}, refusal.From(err)
	}
	if decided.Status == pb.Migration_COMMITTED {
		return r.complete(ctx, decided, revision, frozenAt), nil
	}
	// The stored abort may stand in for the record, and name no holder.
	opened.Status = pb.Migration_ABORTED
	r.finishAborted(ctx, opened, revision)
	return Outcome{Record: opened}, refusal.New(refusal.Aborted, "the migration took too long and was called off")
}

func (r *Router) complete(ctx context.Context, committed *pb.Migration, revision uint64, frozenAt time.Time) Outcome {
	outcome := Outcome{Record: committed}
	r.finishCommitted(ctx, committed, revision, func() { outcome.Freeze = r.Now().Sub(frozenAt) })
	return outcome
}

func check(m *pb.Migration) error {
	if !named(m.Target) || len(m.Sources) == 0 || len(m.Sources) > maxSources {
		return refusal.New(refusal.Invalid, "a migration needs a target and 1 to %d sources", maxSources)
	}
	for i, source := range m.Sources {
		if !named(source.GetHolder()) {
			return refusal.New(refusal.Invalid, "each source of a migration is an area or a vault")
		}
		for _, earlier := range m.Sources[:i] {
			if sameHolder(source.Holder, earlier.Holder) {
				return refusal.New(refusal.Invalid, "a migration names each source once")
			}
		}
	}
	return nil
}

// named reports whether a holder is an area or a vault, and not both.
func named(holder *pb.Holder) bool { return (holder.GetArea() == "") != (holder.GetVault() == "") }

func (r *Router) write(ctx context.Context, m *pb.Migration, expected uint64) (uint64, error) {
	value, err := proto.Marshal(m)
	if err != nil {
		return 0, err
	}
	return r.Records.Swap(ctx, m.Id, value, expected)
}

// Survey returns the migrations that are old enough to have lost their router, and how many records there are in all.
func (r *Router) Survey(ctx context.Context) (stale []*pb.Migration, pending int, err error) {
	entries, err := r.Records.List(ctx, "")
	for _, entry := range entries {
		if m, err := Decode(entry); err == nil && r.Now().Sub(time.UnixMilli(m.OpenedUnixMs)) >= sweepAge {
			m.Id = entry.Key
			stale = append(stale, m)
		}
	}
	return stale, len(entries), err
}

// Finish decides and settles a migration that its router left.
func (r *Router) Finish(ctx context.Context, id string) error {
	m, revision, err := Decide(ctx, r.Records, id)
	switch {
	case err != nil:
		return err
	case m.Status == pb.Migration_ABORTED:
		r.finishAborted(ctx, m, revision)
	default:
		r.finishCommitted(ctx, m, revision, func() {})
	}
	return nil
}
