package area

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// claimMs is how long a claim waits for its neighbours before it loses.
	claimMs = 3000
	// markerMs is how long a marker holds a volume for a claimant that has not turned up.
	markerMs = 10_000
)

// A claim is an entity, journaled in the area where it stands before any neighbour is asked.
// So of two that overlap, at least one sees the other. The later id then gives way, and the
// earlier waits to see what the later does: exactly one wins, and no other area keeps any state.

// canvass is a claim's round of its neighbours. None of it is stored.
type canvass struct {
	// asking and clear list area ids.
	asking, clear []string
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
	a.grid.Visit(volume.Grow(entity.ClaimReach), func(b *body) {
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

func (a *Area) decideClaims() {
	for i := 0; i < len(a.claims); i++ {
		switch r := a.claims[i]; {
		case r.gone || r.frozen || r.Claim == nil:
		case r.Claim.Outcome == nil:
			claimant := a.residents[r.Claim.MarkerFor]
			if claimant != nil && !claimant.listed && claimant.Volume != nil && *claimant.Volume == *r.Volume || a.time()-r.Claim.SinceUnixMs > markerMs {
				a.remove(r)
			}
		case a.time()-r.Claim.SinceUnixMs > claimMs:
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
	check := &pb.ClaimCheck{Claim: r.ID, MarkerFor: r.Claim.MarkerFor, Volume: geo.BoxMessage(*r.Volume)}
	err := a.obstacle(check)
	if c.lost != nil || refusal.Code(err) == refusal.Overlap {
		a.endClaim(r, errOverlap)
		return
	}
	done, reach := err == nil, r.Volume.Grow(entity.ClaimReach+Margin)
	for _, other := range a.Map.Areas {
		if other.Id == a.ID || slices.Contains(c.clear, other.Id) || !mayHold(other, reach) {
			continue
		}
		if done = false; a.tick >= c.nextAt && !slices.Contains(c.asking, other.Id) {
			c.asking = append(c.asking, other.Id)
			call := &pb.HolderCall{Kind: &pb.HolderCall_Check{Check: check}}
			a.waiting.checks, a.urgent = append(a.waiting.checks, Check{other.Id, call}), true
		}
	}
	if done {
		a.endClaim(r, nil)
	}
}

// Checked takes a neighbour's answer, which is nil if none came.
func (a *Area) Checked(check Check, answer *pb.HolderAnswer) {
	r := a.residents[check.Call.GetCheck().Claim]
	if r == nil || r.canvass == nil || !slices.Contains(r.canvass.asking, check.Area) {
		return
	}
	c := r.canvass
	c.asking = slices.DeleteFunc(c.asking, func(id string) bool { return id == check.Area })
	switch err := migration.RefusalIn(answer); {
	case answer != nil && err == nil:
		c.clear = append(c.clear, check.Area)
	case refusal.Code(err) == refusal.Overlap:
		c.lost = err
	default:
		c.nextAt = a.tick + a.ticks(0.05)
	}
}

// endClaim brings the claim's entity to life or removes it, and tells the claimant.
func (a *Area) endClaim(r *resident, lost error) {
	outcome := proto.CloneOf(r.Claim.Outcome)
	if outcome.Kind = pb.Parcel_CLAIM_WON; lost != nil {
		outcome.Kind, outcome.Volume = pb.Parcel_CLAIM_LOST, nil
		if outcome.Baton != nil {
			outcome.Baton.Response = respond(outcome.Baton.Response.GetId(), nil, lost)
		}
	}
	if a.newParcel(outcome, r.Entity) != nil {
		return
	}
	switch r.canvass = nil; {
	case lost != nil:
		a.remove(r)
	case r.Claim.MarkerFor != 0:
		r.Claim = &pb.Claim{MarkerFor: r.Claim.MarkerFor, SinceUnixMs: a.time()}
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
