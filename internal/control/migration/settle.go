package migration

import (
	"context"
	"errors"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// settle tells a holder the decision, and returns nil if it has acted on that.
func (r *Router) settle(ctx context.Context, m *pb.Migration, holder *pb.Holder) error {
	err := r.ask(ctx, &pb.HolderCall{Holder: holder, Kind: &pb.HolderCall_Settle{Settle: m}}).err
	if err != nil && m.Status == pb.Migration_COMMITTED && holder.Area != "" && r.Holders.Retired(ctx, holder, epochOfTickets(m, holder)) {
		return nil
	}
	return err
}

// tellOfAbort needs no holder to answer: one that misses the news decides by itself.
func (r *Router) tellOfAbort(ctx context.Context, m *pb.Migration, holders []*pb.Holder) {
	var calls task.Group
	for _, holder := range holders {
		calls.Go(ctx, func() error { return r.settle(ctx, m, holder) })
	}
	_ = calls.Wait(ctx)
}

// finishAborted is for an abort that is stored. One that stands in for a missing record names no holder.
func (r *Router) finishAborted(ctx context.Context, m *pb.Migration, revision uint64) {
	var holders []*pb.Holder
	for _, source := range m.Sources {
		holders = append(holders, source.Holder)
	}
	if m.Target != nil {
		holders = append(holders, m.Target)
	}
	r.tellOfAbort(ctx, m, holders)
	_ = r.Records.Remove(ctx, m.Id, revision)
}

// finishCommitted tells all holders at once: the record says who owns the entities, so none depends on another's settling.
// It leaves the record for a later sweep unless every holder has settled, since until then it is the only proof.
func (r *Router) finishCommitted(ctx context.Context, m *pb.Migration, revision uint64, arrived func()) {
	var sources task.Group
	for _, source := range m.Sources {
		// One call settles all of a holder's tickets.
		if !sameHolder(source.Holder, m.Target) {
			sources.Go(ctx, func() error { return r.settle(ctx, m, source.Holder) })
		}
	}
	targetErr := r.settle(ctx, m, m.Target)
	arrived()
	notesErr := r.noteArrivals(ctx, m)
	sourcesErr := sources.Wait(ctx)
	if errors.Join(targetErr, notesErr, sourcesErr) == nil {
		_ = r.Records.Remove(ctx, m.Id, revision)
	}
}

// noteArrivals records the players' new area. The vault does that itself for those who come or go, in the write that settles.
func (r *Router) noteArrivals(ctx context.Context, m *pb.Migration) (err error) {
	for _, source := range m.Sources {
		if m.Target.Vault != "" || source.Holder.Vault != "" {
			continue
		}
		for _, traveller := range source.Release.GetTravellers() {
			err = errors.Join(err, r.Holders.NoteArrival(ctx, traveller, m.Target))
		}
	}
	return err
}
