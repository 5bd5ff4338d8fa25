package area

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// claimMs is how long a claim waits for its neighbours before it loses.
	claimMs = 3000
	// markerMs is how long a stored marker lasts if nothing is going to end it.
	markerMs = 10_000
	// holderReach is how far from any part of its volume a holder can stand: ClaimReach from the
	// near side of a volume that is twice as wide.
	holderReach = 3 * entity.ClaimReach
)

// A claim is an entity, journaled in the area where it stands before any neighbour is asked.
// So of two that overlap, at least one sees the other. The later id then gives way, and the
// earlier waits to see what the later does: exactly one wins, and no other area keeps any state.
//
// A volume's holder may be migrating meanwhile. Its source counts it while it is in escrow, and its
// target makes the claim wait while it has a seat. It could still leave an area that is yet to be
// asked for one that has answered, so several neighbours are asked until two rounds agree.

// canvass is a claim's round of its neighbours. None of it is stored.
type canvass struct {
	// asking lists area ids.
	asking []string
	// clear holds the volume stamps of the areas that found nothing in this round, and before those of the last.
	clear, before map[string]uint64
	nextAt        uint64
	lost          error
}

// Check is a question for a neighbour. Its answer comes back through Checked.
type Check struct {
	Area string
	Call *pb.HolderCall
}

var errOverlap = refusal.New(refusal.Overlap, "something else has that place")

// obstacle returns errOverlap, or Busy if the claim must wait, or nil.
func (a *Area) obstacle(check *pb.ClaimCheck) (err error) {
	volume := geo.Box(check.Volume)
	if slices.ContainsFunc(a.seats, func(s *seat) bool { return !s.withoutVolumes }) {
		err = refusal.New(refusal.Busy, "something that may hold that place is arriving")
	}
	if slices.ContainsFunc(a.areasNear(volume), func(id string) bool { return !slices.Contains(check.Areas, id) }) {
		err = refusal.New(refusal.Busy, "the areas at that place are changing")
	}
	a.grid.Visit(volume.Grow(holderReach), func(b *body) {
		if b.ghost || b.Volume == nil || b.ID == check.Claim || !b.Volume.Overlaps(volume) {
			return
		}
		switch undecided := b.Claim.GetOutcome() != nil; {
		case check.MarkerFor != 0 && (b.ID == check.MarkerFor || b.Claim.GetMarkerFor() == check.MarkerFor):
		case !undecided || b.ID < check.Claim:
			err = errOverlap
		case err == nil:
			err = refusal.New(refusal.Busy, "a later claim on that place is being decided")
		}
	})
	return err
}

// areasNear lists the areas that can have a holder of any part of a volume.
func (a *Area) areasNear(volume motion.Box) (ids []string) {
	for _, other := range a.Map.Areas {
		if mayHold(other, volume.Grow(holderReach+Margin)) {
			ids = append(ids, other.Id)
		}
	}
	return ids
}

// volumeStamp changes whenever the area gains a volume from elsewhere, and with each new host.
func (a *Area) volumeStamp() uint64 { return a.Epoch<<40 | a.volumesGained }

// holdsVolume is false of a claim that is undecided, which starts again wherever it arrives.
func holdsVolume(r *resident) bool { return r.Volume != nil && r.Claim.GetOutcome() == nil }

// bringsNoVolumes reports whether a migration cannot add to the volumes that are held here.
// Entities that come from another room or the vault give theirs up.
func (a *Area) bringsNoVolumes(m *pb.Migration) bool {
	return !slices.ContainsFunc(m.Sources, func(source *pb.Source) bool {
		return source.Holder.GetRoom() == a.Map.Room && !source.WithoutVolumes
	})
}

// receiveVolume runs on each arrival. Nothing held its volume while it was out of the room.
func (a *Area) receiveVolume(e *entity.Entity, from *pb.Holder) {
	if from.Room != a.Map.Room {
		e.Volume = nil
	} else if e.Volume != nil && e.Claim.GetOutcome() == nil {
		a.volumesGained++
	}
}

func (a *Area) decideClaims() {
	for i := 0; i < len(a.claims); i++ {
		switch r := a.claims[i]; {
		case r.gone || r.frozen || r.Claim == nil:
		case r.Claim.Outcome == nil:
			if since := r.Claim.SinceUnixMs; since != 0 && a.waitedMs(since) > markerMs {
				a.remove(r)
			}
		case a.waitedMs(a.arrivalTime(r)) > claimMs:
			a.endClaim(r, refusal.New(refusal.AreaOffline, "an area at that place does not answer"))
		case !r.listed && !a.draining && a.box.Grow(Margin).Contains(r.Motion.Position):
			a.pursueClaim(r)
		case r.held == refusal.AreaOffline || r.held == refusal.Unavailable || r.held == refusal.Aborted:
			// That area may be half of a split, and only just starting.
			if a.tick >= r.retryAt {
				r.held = ""
				a.checkBorder(r)
			}
		case r.held != "":
			a.endClaim(r, refusal.New(r.held, "no area takes a claim at that place"))
		}
	}
	a.claims = slices.DeleteFunc(a.claims, func(r *resident) bool { return r.gone || r.Claim == nil })
}

func (a *Area) pursueClaim(r *resident) {
	c := r.canvass
	if c.clear == nil {
		c.clear, c.before = map[string]uint64{}, map[string]uint64{a.ID: a.volumeStamp()}
	}
	check := &pb.ClaimCheck{Claim: r.ID, MarkerFor: r.Claim.MarkerFor, Volume: geo.BoxMessage(*r.Volume), Areas: a.areasNear(*r.Volume)}
	err := a.obstacle(check)
	if c.lost != nil || refusal.Code(err) == refusal.Overlap {
		a.endClaim(r, errOverlap)
		return
	}
	if !a.askNeighbours(c, check) || err != nil {
		return
	}
	c.clear[a.ID] = a.volumeStamp()
	// The claim's own area is watched all the time, so one neighbour's answer needs no second round.
	const ownAndOneNeighbour = 2
	if maps.Equal(c.clear, c.before) || len(c.clear) <= ownAndOneNeighbour && c.clear[a.ID] == c.before[a.ID] {
		a.endClaim(r, nil)
		return
	}
	c.before = c.clear
	c.clear = map[string]uint64{}
	a.askNeighbours(c, check)
}

// askNeighbours asks those that have not answered in this round, and reports whether all have.
func (a *Area) askNeighbours(c *canvass, check *pb.ClaimCheck) (done bool) {
	done = true
	for _, id := range check.Areas {
		if _, answered := c.clear[id]; answered || id == a.ID {
			continue
		}
		done = false
		if a.tick >= c.nextAt && !slices.Contains(c.asking, id) {
			c.asking = append(c.asking, id)
			call := &pb.HolderCall{Kind: &pb.HolderCall_Check{Check: check}}
			a.waiting.checks = append(a.waiting.checks, Check{id, call})
			a.urgent = true
		}
	}
	return done
}

// checked takes a neighbour's answer, which is nil if none came.
func (a *Area) checked(check *pb.CheckOutcome) {
	answer := check.Answer
	r := a.residents[check.Call.GetCheck().Claim]
	if r == nil || r.canvass == nil || !slices.Contains(r.canvass.asking, check.Area) {
		return
	}
	c := r.canvass
	c.asking = slices.DeleteFunc(c.asking, func(id string) bool { return id == check.Area })
	switch err := migration.RefusalIn(answer); {
	case answer != nil && err == nil:
		c.clear[check.Area] = answer.VolumeStamp
	case refusal.Code(err) == refusal.Overlap:
		c.lost = err
	default:
		c.nextAt = a.tick + a.ticks(0.05)
	}
}

// endClaim brings the claim's entity to life or removes it, and tells the claimant.
func (a *Area) endClaim(r *resident, lost error) {
	outcome := proto.CloneOf(r.Claim.Outcome)
	outcome.Kind = pb.Parcel_CLAIM_WON
	if lost != nil {
		outcome.Kind = pb.Parcel_CLAIM_LOST
		outcome.Volume = nil
		outcome.Baton = refuseBaton(outcome.Baton, lost)
	} else if r.Claim.MarkerFor != 0 {
		outcome.From = &pb.Sender{Id: r.ID}
	}
	if a.newParcel(outcome, r.Entity) != nil {
		return
	}
	r.canvass = nil
	switch {
	case lost != nil:
		a.remove(r)
	case r.Claim.MarkerFor != 0:
		r.Claim = proto.CloneOf(r.Claim)
		r.Claim.Outcome = nil
		r.Claim.SinceUnixMs = 0
		a.noteUnsaved(r, entity.ChangedDurable)
	default:
		r.Claim, r.listing = nil, a.feed.Add(r.Entity)
		a.bringToLife(r)
	}
	a.flush()
}

// keepsVolume is false once an entity has gone too far from its volume for checks to find it.
func keepsVolume(e *entity.Entity) bool {
	at := e.Motion.Position
	reach := motion.Box{Min: at, Max: at}.Grow(entity.ClaimReach)
	return reach.Overlaps(*e.Volume)
}

// mayHold reports whether an area can have an entity in a box.
func mayHold(area *pb.MapArea, box motion.Box) bool {
	running := area.State == pb.MapArea_ACTIVE || area.State == pb.MapArea_DRAINING
	return running && (geo.Box(area.Box).Overlaps(box) || area.Was != nil && geo.Box(area.Was).Overlaps(box))
}
