package area

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/sim/spatial"
)

// A tick touches each moving entity once, and by the next tick other work has pushed it out of the processor's caches.
// Each pointer to another place is then one more wait for memory. So all that belongs to a resident is allocated
// as one block, and the resident's pointers lead into that.

// thingBlock holds a resident that is no player.
type thingBlock struct {
	resident resident
	entity   entity.Entity
}

// playerBlock holds a player, in about the order in which a tick reads them.
type playerBlock struct {
	link playerLink
	thingBlock
	player     pb.Player
	footprints [spatial.UsualFootprints]spatial.Footprint
}

// NewResident moves the entity into the resident's block.
func (lifecycle) NewResident(e *entity.Entity) *holder.Resident {
	if e.Player == nil {
		return new(thingBlock).fill(e)
	}
	block := &playerBlock{}
	r := block.fill(e)
	movePlayer(&block.player, e.Player)
	r.Player = &block.player
	block.resident.link = &block.link
	block.resident.body.trail = block.footprints[:0]
	return r
}

func (block *thingBlock) fill(e *entity.Entity) *holder.Resident {
	block.entity = *e
	r := &block.resident
	r.Entity = &block.entity
	r.Extra = r
	return &r.Resident
}

// movePlayer is a shallow copy. A message must not be copied by assignment.
func movePlayer(to, from *pb.Player) {
	target, source := to.ProtoReflect(), from.ProtoReflect()
	source.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		target.Set(field, value)
		return true
	})
	target.SetUnknown(source.GetUnknown())
}

// groupSize is how many players' blocks are read ahead at a time. Their hot fields fit in the first-level cache.
const groupSize = 32

// inOrder yields the players in order of id. None may be added or removed meanwhile.
func (ps *players) inOrder(yield func(*resident) bool) {
	for group := range slices.Chunk(ps.list, groupSize) {
		ps.readAhead = readHotFields(group)
		for _, p := range group {
			if !yield(p) {
				return
			}
		}
	}
}

// readHotFields reads a word from each part of some players' blocks that their turns will need.
//
// Players take their turns in order of id, but their blocks lie in order of arrival, and cannot move. A turn is too long
// for the processor to see the next one coming. In this short loop it waits for the memory of many players at once.
func readHotFields(players []*resident) (sum uint64) {
	for _, p := range players {
		sum += p.ID + uint64(int64(p.Motion.Velocity.X)) + uint64(p.Motion.Stance) + uint64(len(p.Type))
		sum += p.Player.SpentTick + uint64(p.Player.EnteredUnixMs) + p.link.session
		sum += p.doubtUntil + uint64(len(p.body.trail)+len(p.held)+len(p.Requests)) + p.AddedAt
		if p.listing.Listed() && p.body.Kind != nil && len(p.link.inputs.waiting) > 0 {
			first := &p.link.inputs.waiting[0]
			sum += first.sequence + uint64(len(first.Data))
		}
	}
	return sum
}
