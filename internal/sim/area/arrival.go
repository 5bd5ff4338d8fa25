package area

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/spatial"
	"github.com/areamesh/areamesh/pkg/motion"
)

// packedSize is an upper bound on an entity's part of a migration.
func (a *Area) packedSize(r *resident) int {
	const framing, footprintBytes = 16, 48
	_, letterBytes := a.lettersFrom(r.ID)
	return framing + len(r.encode()) + letterBytes + len(r.trail)*footprintBytes
}

// pack gives a departing entity what the area kept for it.
func (a *Area) pack(r *resident) {
	a.noteFooting(r)
	r.Outbox = nil
	r.Trail = nil
	r.encoded = nil
	letters, _ := a.lettersFrom(r.ID)
	for _, l := range letters {
		l.travelled, r.Outbox = true, append(r.Outbox, proto.CloneOf(l.Letter))
	}
	for _, f := range r.trail {
		r.Trail = append(r.Trail, &pb.Footprint{Tick: f.Tick, Position: geo.Vector(f.Position), Teleports: uint32(f.Teleports)})
	}
}

func (a *Area) unpack(r *resident) {
	a.repost(r)
	for _, f := range r.Trail {
		r.trail.Add(spatial.Footprint{Tick: f.Tick, Position: geo.Vec(f.Position), Teleports: uint8(f.Teleports)}, 0)
	}
	r.Outbox = nil
	r.Trail = nil
}

func (a *Area) arrive(m *pb.Migration) error {
	arrivals := make([][]*entity.Entity, len(m.Sources))
	for i, source := range m.Sources {
		var err error
		arrivals[i], err = entity.DecodeAll(source.Release.GetState())
		if err != nil {
			return err
		}
	}
	arrived := make([][]*resident, len(m.Sources))
	for i, source := range m.Sources {
		for _, e := range arrivals[i] {
			// The entity can be back before this area has heard that it left.
			if stale := a.residents[e.ID]; stale != nil {
				a.forgetEscrowed(stale)
			}
			e.Generation++
			a.arrived++
			a.receiveVolume(e, source.Holder)
			if e.Player != nil && source.Holder.Room != a.Map.Room {
				a.changeRoom(e, m, source)
			}
			a.place(e, m.Arrival, arrivals[i], source.Holder.Room == a.Map.Room)
			r := a.add(e)
			// It was sent by a map that has changed since.
			r.stray = a.isStray(r)
			if r.stray {
				a.reshaped = true
			}
			arrived[i] = append(arrived[i], r)
			if r.Player == nil && source.Holder.Vault != "" {
				a.balance++
			}
			a.noteUnsaved(r, entity.ChangedDurable)
		}
	}
	for i, source := range m.Sources {
		for _, r := range arrived[i] {
			a.remount(r, arrivals[i])
			if r.Player != nil {
				a.receiveTraveller(r, m, source)
			} else {
				a.bringToLife(r)
				a.takeIn(r, m, source)
			}
		}
	}
	return nil
}

// forgetEscrowed drops a frozen copy whose return proves that its escrow was committed.
func (a *Area) forgetEscrowed(r *resident) {
	holding := &escrow{Escrow: &pb.Escrow{}}
	for _, e := range a.escrows {
		if i := slices.Index(e.Entities, r.ID); i >= 0 {
			holding, e.Entities = e, slices.Delete(slices.Clone(e.Entities), i, i+1)
		}
	}
	a.depart(r, holding, true)
}

func hasParent(e *entity.Entity, company []*entity.Entity) bool {
	return slices.ContainsFunc(company, func(other *entity.Entity) bool { return other.ID == e.Mount.Parent })
}

func (a *Area) place(e *entity.Entity, arrival *pb.Arrival, company []*entity.Entity, sameRoom bool) {
	// A parcel keeps the place that it was sent from.
	if !arrival.GetInside() || e.Parcel != nil {
		return
	}
	if e.Mount != nil && !hasParent(e, company) {
		e.Detach()
	}
	if sameRoom && isThing(e) {
		// takeIn finds it a place, once it has joined the area.
		return
	}
	near := e.Motion.Position
	if arrival.Near != nil {
		near = geo.Vec(arrival.Near)
	}
	e.Motion.Position = a.geometry().Free(geo.Inside(a.box, near), a.box)
	e.Motion.Velocity = motion.Vec{}
	e.Motion.Teleports++
	e.Route = nil
	e.Trail = nil
	if e.Volume != nil && !keepsVolume(e) {
		e.Volume = nil
	}
}
