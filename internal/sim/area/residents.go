package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// resident is an entity that the area owns: the core's resident, with what each part keeps for it.
// What every step of an actor touches lies together, from listing to the start of Resident, to share cache lines.
type resident struct {
	// round is set on an undecided claim.
	round *claimRound
	// reclaiming says that it is in claims.reclaimers, and reclaimTick is when it may next claim.
	reclaiming  bool
	reclaimTick uint64
	// leg and thinkAt are the actors'.
	leg     leg
	thinkAt uint64

	// listing is its place in the feed, unless it is kept out of that.
	listing feed.Listing
	body    body
	// link is set on a player.
	link *playerLink
	// acting and hasWalked say that it is in actors.list and in space.walked.
	acting, hasWalked bool
	searchTurn
	newcomer
	attachment
	crossing
	holder.Resident
}

// residentOf returns the area's resident that one of the core's is part of. Both may be nil.
func residentOf(r *holder.Resident) *resident {
	if r == nil {
		return nil
	}
	return r.Extra.(*resident)
}

// resident returns the resident of an id, or nil.
func (a *Area) resident(id uint64) *resident { return residentOf(a.core.Find(id)) }

// residents yields them all, in the core's order. None may be added or removed meanwhile. A shard has none of this kind.
func (a *Area) residents(yield func(*resident) bool) {
	if a.shard != nil {
		return
	}
	for _, r := range a.core.Residents() {
		if !yield(residentOf(r)) {
			return
		}
	}
}

// lifecycle keeps the area's parts up to date with the core's residents. It implements holder.EntityExtension.
type lifecycle struct{ area *Area }

func (l lifecycle) Spawning(e *entity.Entity) {
	if e.Claim != nil {
		l.area.claims.begin(e.Claim)
	}
	l.area.placement.unbury(e)
}

func (l lifecycle) Added(added *holder.Resident) {
	a, r := l.area, residentOf(added)
	r.body.Entity = r.Entity
	r.body.Kind = r.Kind
	r.body.unpackTrail()
	a.solids.noteArrival(r)
	switch {
	case r.Parcel != nil:
		return
	case r.Claim != nil:
		a.claims.add(r)
	case !turnedAway(r.Player):
		a.publisher.list(r)
	}
	if r.Player != nil {
		a.players.add(r)
	}
	if r.Reclaim != nil {
		a.claims.addReclaimer(r)
	}
	a.space.leaveFootprint(&r.body, a.clock.Tick)
	l.register(r)
}

// register enters a resident in every index that its type and state call for.
func (l lifecycle) register(r *resident) {
	if r.Parcel == nil {
		l.area.space.index(&r.body)
		l.area.solids.follow(r.ID)
		l.area.mounts.relist(r)
		l.area.actors.enlist(r)
	}
}

func (l lifecycle) Started(started *holder.Resident) {
	a, r := l.area, residentOf(started)
	if r.Kind.Solid {
		// It may just have won its claim.
		a.solids.follow(r.ID)
		a.solids.bringToRest(r)
	}
	a.placement.regainFooting(r)
	if r.Gone {
		return
	}
	at := r.Motion.Position
	a.border.check(r)
	if at != r.Motion.Position {
		a.core.Changed(started, entity.ChangedMotion)
	}
	a.actors.enlist(r)
}

func (l lifecycle) Readopted(readopted *holder.Resident) {
	r := residentOf(readopted)
	l.area.space.unindex(&r.body)
	r.body.Kind = r.Kind
	r.thinkAt = 0
	l.register(r)
}

func (l lifecycle) Changed(changed *holder.Resident, change entity.Change) entity.Change {
	a, r := l.area, residentOf(changed)
	if change&entity.ChangedMount != 0 || r.listedParent != r.Mount.GetParent() {
		a.mounts.relist(r)
	}
	if change&entity.ChangedMotion != 0 && r.Parcel == nil && !r.Placeless {
		a.border.check(r)
		a.space.moved(r)
		if r.Kind.Solid {
			a.solids.follow(r.ID)
		}
		if r.teleports != r.Motion.Teleports {
			a.solids.noteTeleport(r)
		}
		if r.Volume != nil && !keepsVolume(r.Entity) {
			r.Volume = nil
			change |= entity.ChangedDurable
		}
	}
	a.publisher.feed.Touch(&r.listing)
	a.actors.enlist(r)
	return change
}

func (l lifecycle) Dropped(dropped *holder.Resident, sameRoom bool) {
	a, r := l.area, residentOf(dropped)
	a.mounts.relist(r)
	a.ghosts.forgetOlderThan(r)
	a.space.unindex(&r.body)
	a.solids.follow(r.ID)
	a.publisher.unlist(r, sameRoom)
	if r.Player != nil {
		a.players.remove(r)
		if !sameRoom {
			a.clone.memberWent(r.Owner)
		}
	}
}

func (l lifecycle) Saving(residents []*holder.Resident) {
	l.area.placement.noteFootings(residents)
	l.area.solids.noteForRestart(residents)
}

func (l lifecycle) FillEntry(entry *pb.Entry) {
	entry.Room = l.area.clone.state
	entry.Retired = l.area.retirement.retired
}

func indexByID(list []*resident, id uint64) (int, bool) {
	return slices.BinarySearchFunc(list, id, func(r *resident, id uint64) int { return cmp.Compare(r.ID, id) })
}

func insertByID(list []*resident, r *resident) []*resident {
	i, _ := indexByID(list, r.ID)
	return slices.Insert(list, i, r)
}

func deleteByID(list []*resident, r *resident) []*resident {
	if i, ok := indexByID(list, r.ID); ok {
		return slices.Delete(list, i, i+1)
	}
	return list
}
