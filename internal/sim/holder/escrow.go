package holder

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// release freezes the entities that a router asks for, and returns their state.
func (tk *Tickets) release(call *pb.ReleaseCall) (*pb.Release, error) {
	h := tk.holder
	escrow, err := tk.held.Escrow(call.Migration, func(e *pb.Escrow) error {
		if len(tk.held.Escrows) >= maxTickets {
			return refusal.New(refusal.Busy, "%s has %d departures under way", h.Name, maxTickets)
		}
		leaving, err := tk.chooseLeaving(call)
		for _, r := range leaving {
			if call.ToVault {
				r.forgetFleeting()
			}
			tk.freeze(r)
			e.Entities = append(e.Entities, r.ID)
		}
		e.ToVault = call.ToVault
		return err
	})
	if err != nil {
		return nil, err
	}
	tk.startWaiting(escrow.Ticket, patienceSeconds)
	if escrow.ToVault && h.Outboxes.shed(escrow) {
		return nil, errUnpublished
	}
	return tk.describe(escrow), nil
}

func (tk *Tickets) freeze(r *Resident) {
	h := tk.holder
	h.extend.Migrations.Pack(r)
	h.Mail.pack(r)
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
	r.Frozen = true
	h.Timers.schedule(r)
}

func (tk *Tickets) thaw(r *Resident) {
	r.Frozen = false
	r.Letters = nil
	r.Trail = nil
	r.Solids = pb.Entity_SOLIDS_UNKNOWN
	r.shedsItems = false
	tk.holder.Outboxes.note(r)
	tk.holder.Readopt(r)
	// The extension left it alone while it was frozen, and it may never change again by itself.
	tk.holder.Changed(r, entity.ChangedMotion)
}

// chooseLeaving returns the entities that a call names, with their families. If the call allows, it leaves out
// those that cannot go or do not fit.
func (tk *Tickets) chooseLeaving(call *pb.ReleaseCall) (leaving []*Resident, err error) {
	room := int(call.MaxBytes)
	chosen := map[uint64]bool{}
	err = refusal.New(refusal.Invalid, "the migration names no entity")
	for _, id := range call.Source.GetEntities() {
		if chosen[id] {
			continue
		}
		var family []*Resident
		family, err = tk.familyOf(id, call)
		if err == nil {
			family = slices.DeleteFunc(family, func(r *Resident) bool { return chosen[r.ID] })
			size := 0
			for _, r := range family {
				size += tk.packedSize(r)
			}
			if size <= room {
				for _, r := range family {
					chosen[r.ID] = true
				}
				leaving = append(leaving, family...)
				room -= size
				continue
			}
			err = refusal.New(refusal.TooLarge, "the entities do not fit in one migration of %d bytes", call.MaxBytes)
		}
		if !call.Source.Partial {
			return nil, err
		}
	}
	if len(leaving) == 0 {
		return nil, err
	}
	return leaving, nil
}

// packedSize is an upper bound on an entity's part of a migration.
func (tk *Tickets) packedSize(r *Resident) int {
	const framing = 16
	_, letterBytes := tk.holder.Mail.lettersFrom(r.ID)
	return framing + len(r.encode()) + letterBytes + tk.holder.extend.Migrations.PackedBytes(r)
}

// familyOf returns an entity and what must go with it, or why it cannot go.
func (tk *Tickets) familyOf(id uint64, call *pb.ReleaseCall) ([]*Resident, error) {
	h := tk.holder
	r := h.Find(id)
	switch {
	case r == nil:
		return nil, refusal.New(refusal.NotHere, "entity %d is not in %s", id, h.Name)
	case call.Source.Session != 0 && r.Player.GetConnection().GetSession() > call.Source.Session:
		return nil, refusal.New(refusal.Replaced, "the player has a newer session")
	case call.Source.Journey != 0 && id == call.Source.Entities[0] && r.Player.GetJourney().GetId() != call.Source.Journey:
		return nil, refusal.New(refusal.Aborted, "the player is no longer on that journey")
	}
	family, err := h.extend.Migrations.Family(r, call)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(family, func(r *Resident) bool { return r.Frozen }) {
		return nil, refusal.New(refusal.Busy, "entity %d is migrating already", id)
	}
	return family, nil
}

func (tk *Tickets) describe(e *pb.Escrow) *pb.Release {
	release := &pb.Release{Ticket: e.Ticket}
	for _, id := range e.Entities {
		r := tk.holder.Find(id)
		release.State = append(release.State, r.encode())
		if r.Player != nil {
			release.Travellers = append(release.Travellers, &pb.Traveller{Player: r.Owner, Generation: r.Generation + 1, Entity: r.ID})
		}
	}
	return release
}

func (tk *Tickets) settleEscrow(e *pb.Escrow, m *pb.Migration, moved bool) {
	h := tk.holder
	for _, id := range e.Entities {
		r := h.Find(id)
		if moved {
			tk.depart(r, e.ToVault, m.Target.Room == h.Room)
			h.extend.Migrations.Departed(r, m)
		} else {
			tk.thaw(r)
		}
	}
	// The game may have been upgraded while they were frozen.
	for _, id := range e.Entities {
		if r := h.Find(id); r != nil {
			h.Hooks.BringToLife(r)
		}
	}
}

func (tk *Tickets) depart(r *Resident, toVault, sameRoom bool) {
	tk.Departed++
	tk.holder.drop(r, sameRoom)
	if toVault && r.Player == nil {
		tk.holder.Balance--
	}
}
