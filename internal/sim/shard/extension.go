package shard

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// extension is what a shard adds to its holder.
type extension struct {
	holder.NoExtension
	shard *Shard
}

func (*extension) NewResident(e *entity.Entity) *holder.Resident {
	t := &tenant{}
	t.Entity = e
	t.Extra = t
	return &t.Resident
}

func (x *extension) Added(r *holder.Resident) {
	if r.Keyed == nil {
		return
	}
	s, t := x.shard, tenantOf(r)
	s.awake[entity.FormatAddress(r.Address())] = t
	s.resting.use(t)
	s.watchers.woken(t)
	if isPage(t) {
		s.alarms.add(t)
	}
	if t.Type == entity.TallyType {
		s.tally.tenant = t
	}
}

func (x *extension) Dropped(r *holder.Resident, _ bool) {
	if r.Keyed == nil {
		return
	}
	s, t := x.shard, tenantOf(r)
	s.watchers.rested(t)
	delete(s.awake, entity.FormatAddress(r.Address()))
	if isPage(t) {
		s.alarms.forget(t)
	}
}

func (x *extension) Changed(r *holder.Resident, change entity.Change) entity.Change {
	if r.Keyed != nil {
		x.Use(r)
		x.shard.watchers.noteChange(tenantOf(r))
	}
	return change
}

func (x *extension) Awake(address *pb.Address) *holder.Resident {
	if t := x.shard.awake[entity.FormatAddress(address)]; t != nil {
		return &t.Resident
	}
	return nil
}

func (x *extension) Wake(address *pb.Address) { x.shard.waking.begin(address) }
func (x *extension) Use(r *holder.Resident)   { x.shard.resting.use(tenantOf(r)) }

func (x *extension) NoteOutcome(page *holder.Resident, reply *pb.Parcel) {
	x.shard.commands.finish(tenantOf(page), reply)
}

func (x *extension) Answer(call *pb.HolderCall, answer *pb.HolderAnswer) error {
	invoke := call.GetInvoke()
	if invoke == nil {
		return holder.ErrUnknownCall
	}
	return x.shard.invoke(invoke, answer)
}
