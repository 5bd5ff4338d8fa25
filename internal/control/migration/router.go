package migration

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// maxStateBytes keeps a committed record within one NATS message.
	maxStateBytes = 768 << 10
	maxSources    = 64
	// sweepAge is when a record counts as left behind by its router.
	sweepAge = 2 * time.Second
)

// Holders reaches areas and the vault.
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
	decided := proto.CloneOf(m)
	frozenAt, err := r.collectTickets(ctx, decided)
	if err == nil {
		decided.Status = pb.Migration_COMMITTED
		revision, err = r.write(ctx, decided, revision)
	}
	if err != nil {
		var undecided error
		decided, revision, undecided = Decide(ctx, r.Records, m.Id)
		if undecided != nil {
			return outcome, refusal.From(undecided)
		}
	}
	outcome.Record = decided
	if decided.Status == pb.Migration_ABORTED {
		r.finishAborted(ctx, decided, revision)
		if _, refused := errors.AsType[*refusal.Error](err); !refused {
			err = refusal.New(refusal.Aborted, "the migration took too long and was called off")
		}
		return outcome, err
	}
	r.finishCommitted(ctx, decided, revision, func() { outcome.Freeze = r.Now().Sub(frozenAt) })
	return outcome, nil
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

// collectTickets takes the seat first, so that a full or silent target never stops an entity.
func (r *Router) collectTickets(ctx context.Context, m *pb.Migration) (frozenAt time.Time, err error) {
	answer, err := r.ask(ctx, &pb.HolderCall{Holder: m.Target, Kind: &pb.HolderCall_Seat{Seat: m}})
	if err != nil {
		return frozenAt, err
	}
	m.Seat = answer.Seat
	frozenAt = r.Now()
	bytesLeft := maxStateBytes
	for _, source := range m.Sources {
		release := &pb.ReleaseCall{Migration: m.Id, Source: source, MaxBytes: uint32(max(bytesLeft, 0)), ToVault: m.Target.Vault != "", ToOtherRoom: m.Target.Room != source.Holder.Room}
		answer, err = r.ask(ctx, &pb.HolderCall{Holder: source.Holder, Kind: &pb.HolderCall_Release{Release: release}})
		if err != nil {
			return frozenAt, err
		}
		source.Release = answer.Release
		bytesLeft -= proto.Size(answer.Release)
	}
	return frozenAt, nil
}

func (r *Router) ask(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	answer, err := r.Holders.Call(ctx, call)
	switch {
	case err == nil:
		return answer, RefusalIn(answer)
	case call.Holder.GetVault() != "":
		return nil, refusal.New(refusal.Unavailable, "the vault does not answer")
	}
	return nil, refusal.New(refusal.AreaOffline, "area %s does not answer", call.Holder.GetArea())
}

// settle tells a holder the decision, and reports whether it has acted on that.
func (r *Router) settle(ctx context.Context, m *pb.Migration, holder *pb.Holder) bool {
	_, err := r.ask(ctx, &pb.HolderCall{Holder: holder, Kind: &pb.HolderCall_Settle{Settle: m}})
	return err == nil || m.Status == pb.Migration_COMMITTED && holder.Area != "" && r.Holders.Retired(ctx, holder, epochOfTickets(m, holder))
}

// finishAborted needs no holder to answer: one that misses the news decides by itself.
func (r *Router) finishAborted(ctx context.Context, m *pb.Migration, revision uint64) {
	for _, source := range m.Sources {
		r.settle(ctx, m, source.Holder)
	}
	if m.Target != nil {
		r.settle(ctx, m, m.Target)
	}
	_ = r.Records.Remove(ctx, m.Id, revision)
}

// finishCommitted leaves the record for a later sweep unless every holder has settled:
// until then it is the only proof of who owns the entities.
func (r *Router) finishCommitted(ctx context.Context, m *pb.Migration, revision uint64, arrived func()) {
	done := r.settle(ctx, m, m.Target)
	arrived()
	for _, source := range m.Sources {
		done = r.settle(ctx, m, source.Holder) && done
	}
	for _, source := range m.Sources {
		for _, traveller := range source.Release.GetTravellers() {
			// The vault notes its own arrivals, in the write that stores them.
			if m.Target.Vault == "" {
				done = r.Holders.NoteArrival(ctx, traveller, m.Target) == nil && done
			}
		}
	}
	if done {
		_ = r.Records.Remove(ctx, m.Id, revision)
	}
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
