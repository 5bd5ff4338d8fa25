package holder

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// This file has what every holder must know of keyed entities, and what a shard needs of its holder to keep them.

// IsShard reports whether the holder has keyed entities.
func (h *Holder) IsShard() bool { return h.extend.Keyed != nil }

// IsEmpty reports whether the resident is a keyed entity that has nothing, and so does not exist.
func (r *Resident) IsEmpty() bool { return r.Keyed != nil && !r.Dormant() && r.IsEmptyAs(r.Kind) }

// IsUnused is IsEmpty for the game's part alone.
func (r *Resident) IsUnused() bool { return r.Keyed != nil && !r.Dormant() && r.IsUnusedAs(r.Kind) }

// takeKeyedTurn is takeTurn for what was sent to a keyed entity. If that is empty, this is what makes it.
// Its spawn hook then comes first in the same turn, so that a refusal undoes both.
func (hk *Hooks) takeKeyedTurn(r *Resident, hook, name string, run entity.Hook) error {
	h := hk.holder
	h.extend.Keyed.Use(r)
	if r.Kind.Spawn == nil || !r.IsUnused() {
		return hk.takeTurn(r, hook, name, run)
	}
	if err := h.Quarantine.Check(r, "spawn", ""); err != nil {
		return err
	}
	return hk.takeTurn(r, hook, name, func(t *entity.Turn) error {
		h.Watch.Begin(h.ID, r, "spawn", "")
		if err := cmp.Or(r.Kind.Spawn(t), t.Failure()); err != nil {
			return err
		}
		if !r.IsUnused() {
			// Otherwise spending all that it was given would make it new again.
			e := t.Edit(entity.ChangedDurable)
			e.Keyed = proto.CloneOf(e.Keyed)
			e.Keyed.Furnished = true
		}
		h.Watch.Begin(h.ID, r, hook, name)
		return run(t)
	})
}

// EditKeyed changes the part of a resident that only a keyed entity has.
func (h *Holder) EditKeyed(r *Resident, edit func(*pb.Keyed)) {
	r.Keyed = proto.CloneOf(r.Keyed)
	edit(r.Keyed)
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
}

// AddEmpty makes a resident for an address at which nothing is stored.
func (h *Holder) AddEmpty(id uint64, address *pb.Address) *Resident {
	r := h.Add(entity.NewKeyed(id, address))
	r.TypeVersion = r.Kind.Version
	h.Balance++
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
	return r
}

// empty is Remove for a keyed entity. It stays a resident until the shelf has forgotten it too.
func (h *Holder) empty(r *Resident) {
	emptied := entity.NewKeyed(r.ID, r.Address())
	emptied.Version = r.Version + 1
	emptied.HeaderVersion = emptied.Version
	emptied.Keyed.Account = r.Keyed.Account
	emptied.LastLetter = r.LastLetter
	emptied.Unpublished = r.Unpublished
	emptied.TypeVersion = r.Kind.Version
	*r.Entity = *emptied
	h.Readopt(r)
	h.Changed(r, entity.ChangedDurable)
}

// LetRest takes out a keyed entity whose place on the shelf is up to date. It still counts in the Balance, unless that is a blank.
func (h *Holder) LetRest(r *Resident, blank bool) {
	h.drop(r, false)
	if blank {
		h.Balance--
	} else {
		h.Resting++
	}
}

// tryAddress takes a parcel a step towards a keyed entity.
func (ps *Parcels) tryAddress(r *Resident) {
	h, address := ps.holder, r.Parcel.Address
	if h.Shards == nil {
		return
	}
	if shard := entity.ShardOf(h.Shards, address); shard.Area != h.ID {
		ps.send(r, shard)
	} else {
		h.extend.Keyed.Wake(address)
	}
}

// addressTo addresses a parcel to the sender of another.
func addressTo(p *pb.Parcel, sender *pb.Sender) {
	p.To = sender.GetId()
	p.Address = nil
	if sender.GetKey() != "" {
		p.To = 0
		p.Address = &pb.Address{Type: sender.Type, Key: sender.Key}
	}
}

// addresseeOf describes an addressee that was never reached, as far as its parcel tells.
func addresseeOf(p *pb.Parcel) *pb.Sender {
	if p.Address.GetType() == entity.PlayerType {
		return &pb.Sender{Id: p.To, Type: entity.PlayerType, Owner: p.Address.Key, Player: true}
	}
	return &pb.Sender{Id: p.To, Type: p.Address.GetType(), Key: p.Address.GetKey()}
}
