package holder

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// arrive takes in the entities of a committed migration: all of them, or none if any cannot be read.
func (tk *Tickets) arrive(m *pb.Migration) error {
	arrivals := make([][]*entity.Entity, len(m.Sources))
	for i, source := range m.Sources {
		var err error
		arrivals[i], err = entity.DecodeAll(source.Release.GetState())
		if err != nil {
			return err
		}
	}
	added := make([][]*Resident, len(m.Sources))
	for i, source := range m.Sources {
		for _, e := range arrivals[i] {
			added[i] = append(added[i], tk.receive(e, m, source, arrivals[i]))
		}
	}
	// Hooks run only now, so that they see everyone who came.
	for i, source := range m.Sources {
		for _, r := range added[i] {
			tk.holder.extend.Migrations.Welcome(r, m, source, arrivals[i])
		}
	}
	return nil
}

func (tk *Tickets) receive(e *entity.Entity, m *pb.Migration, source *pb.Source, company []*entity.Entity) *Resident {
	h := tk.holder
	// The entity can be back before this holder has heard that it left.
	if stale := h.Find(e.ID); stale != nil {
		tk.forgetEscrowed(stale)
	}
	e.Generation++
	tk.Arrived++
	if source.Holder.Vault == "" {
		h.Mail.takeOn(e, h.Clock.UnixMs()+arrivalGraceMs)
	}
	r := h.extend.Migrations.Receive(e, m, source, company)
	if r.Player == nil && source.Holder.Vault != "" {
		h.Balance++
	}
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
	return r
}

// forgetEscrowed drops a frozen copy whose return proves that its escrow was committed.
func (tk *Tickets) forgetEscrowed(r *Resident) {
	toVault := false
	for _, e := range tk.held.Escrows {
		if i := slices.Index(e.Entities, r.ID); i >= 0 {
			toVault = e.ToVault
			e.Entities = slices.Delete(slices.Clone(e.Entities), i, i+1)
		}
	}
	tk.depart(r, toVault, true)
}
