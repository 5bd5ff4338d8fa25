package holder

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A hook opens a room by a call whose addressee is that room. Its holder asks scene-room for the room as often
// as it takes, which makes at most a blank one. The call then migrates there and is consumed, so the room comes to life once.

// maxOpenings bounds a holder's requests to scene-room.
const maxOpenings = 32

func opensRoom(p *pb.Parcel) bool { return p.Opening != nil && p.Kind == pb.Parcel_CALL }

// pursueOpening takes such a call a step further.
func (ps *Parcels) pursueOpening(r *Resident) {
	h, d := ps.holder, r.delivery
	isThere := r.Parcel.Opening.Room == h.Room
	switch {
	case d.unreachable != nil:
		ps.refuseOpening(r, d.unreachable)
	case isThere && !h.extend.Messages.Leaving():
		ps.consumeOpening(r)
	case d.awaitsRoom || h.Clock.Tick < d.nextAt:
	case isThere:
		// The room is closing, and can be made anew only once this parcel has left it.
		ps.send(r, &pb.Holder{})
		ps.countTry(d)
	case ps.openings < maxOpenings:
		ps.openings++
		d.awaitsRoom = true
		h.effects.Openings = append(h.effects.Openings, &pb.OpenCall{Parcel: r.ID, Opening: withoutContents(r.Parcel.Opening)})
	}
}

// withoutContents leaves out what only the room itself needs.
func withoutContents(o *pb.RoomOpening) *pb.RoomOpening {
	return &pb.RoomOpening{Room: o.Room, Scene: o.Scene, Key: o.Key, Owner: o.Owner, ByInvitation: o.ByInvitation}
}

// RoomOpened takes the outcome of one of Effects.Openings.
func (ps *Parcels) RoomOpened(call *pb.OpenCall, err error) {
	ps.openings--
	r := ps.holder.Find(call.Parcel)
	if r == nil || !r.delivery.awaitsRoom {
		return
	}
	r.delivery.awaitsRoom = false
	ps.countTry(r.delivery)
	if err == nil {
		ps.send(r, call.Opened)
		ps.holder.Departures.Request()
	} else if !refusal.PassingOrOffline(err) && refusal.Code(err) != refusal.StorageFull {
		r.delivery.unreachable = refusal.From(err)
	}
}

// consumeOpening brings the room to life, summons its players and answers, all in one journal entry.
func (ps *Parcels) consumeOpening(r *Resident) {
	h, opening := ps.holder, r.Parcel.Opening
	ids := make([]uint64, len(opening.Summons))
	for i := range ids {
		var err error
		ids[i], err = h.Hooks.NewID()
		if err != nil {
			// The next tick tries again.
			return
		}
	}
	if err := h.extend.Messages.TakeOpening(opening); err != nil {
		ps.refuseOpening(r, refusal.New(refusal.Internal, "%v", err))
		return
	}
	for i, summons := range opening.Summons {
		ps.SpawnWithID(ids[i], proto.CloneOf(summons), r.Entity)
	}
	h.Hooks.Flush()
	ps.answerOpening(r, &pb.Parcel{Answer: []byte("{}")})
}

func (ps *Parcels) refuseOpening(r *Resident, why *refusal.Error) {
	ps.answerOpening(r, &pb.Parcel{Reason: &pb.Reason{Code: why.Code, Message: why.Message}})
}

func (ps *Parcels) answerOpening(r *Resident, outcome *pb.Parcel) {
	call := proto.CloneOf(r.Parcel)
	call.Opening = nil
	outcome.From = &pb.Sender{Type: entity.SceneType}
	ps.holder.Calls.reply(r, call, outcome)
}
