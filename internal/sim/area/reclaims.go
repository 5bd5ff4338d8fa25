package area

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
)

// An area cannot see all that its neighbours hold. So a thing that it moves gives its volume up, and
// claims one at its new place through a marker, as a hook's Take does. If something else has that place,
// the thing is moved again. Its stored Reclaim keeps this going until it has won, wherever it is by then.

const (
	// These name a reclaim's outcome, in place of a claim of the game's, whose name has no spaces.
	reclaimName           = "reclaim outcome"
	reclaimOverlappedName = "reclaim overlapped"

	// maxReclaims is how many claims may be under way in an area before a reclaim waits its turn.
	maxReclaims = 256
	// entitiesPerClaim counts the marker and the two parcels that a claim needs in order to end.
	entitiesPerClaim = 3
	// Each loss makes a thing wait reclaimPause seconds longer and look further away, up to maxReclaimLosses.
	reclaimPause     = 0.05
	maxReclaimLosses = 32
)

// reclaimAt makes a thing that is about to be moved want the same volume there. The outcome of an earlier claim is then ignored.
func (cl *claims) reclaimAt(r *resident, to motion.Vec) {
	if r.Volume == nil && r.Reclaim == nil {
		return
	}
	r.Reclaim = &pb.Reclaim{Volume: geo.BoxMessage(r.body.wantedAt(to)), Losses: r.Reclaim.GetLosses()}
	r.Volume = nil
	cl.addReclaimer(r)
}

func (cl *claims) addReclaimer(r *resident) {
	if !r.reclaiming {
		r.reclaiming = true
		cl.reclaimers = append(cl.reclaimers, r)
	}
}

// startReclaims makes a marker for each thing that wants a volume and is ready to claim it.
func (cl *claims) startReclaims() {
	a := cl.area
	for _, r := range cl.reclaimers {
		switch {
		case r.Gone || r.Frozen || r.Reclaim == nil:
		case !withinReach(r.Entity, geo.Box(r.Reclaim.Volume)):
			// It has moved away, which would have cost it the volume too.
			cl.setReclaim(r, nil)
		case r.Reclaim.Marker != 0 || a.clock.Tick < r.reclaimTick:
		case r.MovePending || a.evacuation.draining || !a.box.Grow(Margin).Contains(r.Motion.Position):
		case len(cl.list) < maxReclaims && len(a.core.Residents())+entitiesPerClaim*(len(cl.list)+1) <= holder.MaxEntities:
			cl.spawnMarker(r)
		}
		r.reclaiming = !r.Gone && r.Reclaim != nil
	}
	cl.reclaimers = slices.DeleteFunc(cl.reclaimers, func(r *resident) bool { return !r.reclaiming })
}

func (cl *claims) spawnMarker(r *resident) {
	a := cl.area
	id, err := a.core.Hooks.NewID()
	if err != nil {
		// The next tick tries again.
		return
	}
	reclaim := proto.CloneOf(r.Reclaim)
	reclaim.Marker = id
	cl.setReclaim(r, reclaim)
	outcome := &pb.Parcel{To: r.ID, Name: reclaimName, Data: binary.BigEndian.AppendUint64(nil, id), Volume: reclaim.Volume}
	a.core.Hooks.Introduce(&entity.Entity{
		ID: id, Type: entity.MarkerType, Motion: motion.State{Position: r.Motion.Position}, Volume: new(geo.Box(reclaim.Volume)),
		Claim: &pb.Claim{Outcome: outcome, MarkerFor: r.ID, SinceUnixMs: a.clock.UnixMs()},
	})
}

func (cl *claims) setReclaim(r *resident, reclaim *pb.Reclaim) {
	r.Reclaim = reclaim
	cl.area.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedDurable)
}

func isReclaim(outcome *pb.Parcel) bool {
	return outcome.Name == reclaimName || outcome.Name == reclaimOverlappedName
}

// reclaimDecided acts on the outcome of a thing's claim, unless it has since been moved or has stopped wanting a volume.
func (cl *claims) reclaimDecided(r *resident, outcome *pb.Parcel) {
	a := cl.area
	if r.Reclaim == nil || !slices.Equal(outcome.Data, binary.BigEndian.AppendUint64(nil, r.Reclaim.Marker)) {
		return
	}
	if entity.GrantsVolume(outcome) {
		r.Reclaim = nil
		r.Volume = new(geo.Box(outcome.Volume))
		a.core.Changed(&r.Resident, entity.ChangedDurable)
		return
	}
	losses := min(r.Reclaim.Losses+1, maxReclaimLosses)
	cl.setReclaim(r, &pb.Reclaim{Volume: r.Reclaim.Volume, Losses: losses})
	r.reclaimTick = a.clock.Tick + a.clock.Ticks(reclaimPause*float64(losses))
	if outcome.Name == reclaimOverlappedName && isThing(r.Entity) {
		a.placement.moveOn(r, losses)
	}
}
