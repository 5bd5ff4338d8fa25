package migration

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxStateBytes keeps a committed record within one NATS message.
const maxStateBytes = 768 << 10

// collection is a router's asking for the tickets of one migration, whose record is open.
type collection struct {
	router *Router
	// record gains each ticket that is given.
	record *pb.Migration
	// involved lists the holders that may have a ticket: those that were asked, and did not refuse.
	involved []*pb.Holder
	frozenAt time.Time
}

// reply is what came of one call.
type reply struct {
	answer *pb.HolderAnswer
	err    error
}

// run takes the seat first, so that a full or silent target never stops an entity.
func (c *collection) run(ctx context.Context) error {
	m := c.record
	// Nobody can tell that a parcel has stopped. The vault is left out since it often refuses one.
	if m.Cause == CauseMessage && len(m.Sources) == 1 && m.Target.Vault == "" {
		return c.runAtOnce(ctx)
	}
	if err := c.takeSeat(c.router.ask(ctx, c.seatCall())); err != nil {
		return err
	}
	c.frozenAt = c.router.Now()
	bytesLeft := maxStateBytes
	for _, source := range m.Sources {
		if err := c.takeRelease(source, c.router.ask(ctx, c.releaseCall(source, bytesLeft))); err != nil {
			return err
		}
		bytesLeft -= proto.Size(source.Release)
	}
	return nil
}

// runAtOnce asks the target and the only source side by side. A commit needs both tickets, in whichever order they were given.
func (c *collection) runAtOnce(ctx context.Context) error {
	source := c.record.Sources[0]
	c.frozenAt = c.router.Now()
	var released reply
	var releasing task.Group
	releasing.Go(ctx, func() error {
		released = c.router.ask(ctx, c.releaseCall(source, maxStateBytes))
		return nil
	})
	seated := c.router.ask(ctx, c.seatCall())
	_ = releasing.Wait(ctx)
	seatErr := c.takeSeat(seated)
	releaseErr := c.takeRelease(source, released)
	if seatErr != nil {
		return seatErr
	}
	return releaseErr
}

func (c *collection) seatCall() *pb.HolderCall {
	return &pb.HolderCall{Holder: c.record.Target, Kind: &pb.HolderCall_Seat{Seat: c.record}}
}

func (c *collection) releaseCall(source *pb.Source, maxBytes int) *pb.HolderCall {
	m := c.record
	return &pb.HolderCall{Holder: source.Holder, Kind: &pb.HolderCall_Release{Release: &pb.ReleaseCall{
		Migration: m.Id, Source: source, MaxBytes: uint32(max(maxBytes, 0)),
		ToVault: m.Target.Vault != "", ToOtherRoom: m.Target.Room != source.Holder.Room,
	}}}
}

func (c *collection) takeSeat(got reply) error {
	c.record.Seat = got.answer.GetSeat()
	c.noteAsked(c.record.Target, got)
	return got.err
}

func (c *collection) takeRelease(source *pb.Source, got reply) error {
	source.Release = got.answer.GetRelease()
	c.noteAsked(source.Holder, got)
	return got.err
}

func (c *collection) noteAsked(holder *pb.Holder, got reply) {
	if got.answer.GetRefusal() == "" {
		c.involved = append(c.involved, holder)
	}
}

// ask gives an error both for a refusal and for silence.
func (r *Router) ask(ctx context.Context, call *pb.HolderCall) reply {
	answer, err := r.Holders.Call(ctx, call)
	switch {
	case err == nil:
		return reply{answer, RefusalIn(answer)}
	case call.Holder.GetVault() != "":
		return reply{err: refusal.New(refusal.Unavailable, "the vault does not answer")}
	}
	return reply{err: refusal.New(refusal.AreaOffline, "area %s does not answer", call.Holder.GetArea())}
}
