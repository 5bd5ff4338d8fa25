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
	// ownAndOneNeighbour is the most areas among which a claim needs only one round.
	ownAndOneNeighbour = 2
)

// claims decides which entity gets a volume, across borders.
//
// A claim is an entity, journaled in the area where it stands before any neighbour is asked.
// So of two that overlap, at least one sees the other. The later id then gives way, and the
// earlier waits to see what the later does: exactly one wins, and no other area keeps any state.
//
// A volume's holder may be migrating meanwhile. Its source counts it while it is in escrow, and its
// target makes the claim wait while it has a seat. It could still leave an area that is yet to be
// asked for one that has answered, so several neighbours are asked until two rounds agree.
type claims struct {
	area *Area
	// list holds the undecided claims and the markers.
	list []*resident
	// reclaimers holds the displaced things that want a volume.
	reclaimers []*resident
	// volumesGained counts the volumes that have arrived or been granted under this epoch.
	volumesGained uint64
	// seatsWithoutVolumes holds the seats that no claim need wait for. A restored seat is not among them.
	seatsWithoutVolumes map[*pb.Seat]bool
}

// claimRound is a claim's round of its neighbours. None of it is stored.
type claimRound struct {
	// asking lists area ids.
	asking []string
	// clear holds the volume stamps of the areas that found nothing in this round, and before those of the last.
	clear, before map[string]uint64
	// several is set once there has been more than one neighbour to ask, even if one has since left the map.
	several bool
	nextAt  uint64
	lost    error
}

// Check is a question for a neighbour. Its answer comes back through Checked.
type Check struct {
	Area string
	Call *pb.HolderCall
}

var errOverlap = refusal.New(refusal.Overlap, "something else has that place")

// begin stamps a claim that a hook has just made. If that was a request's, the claim's outcome is its answer.
func (cl *claims) begin(claim *pb.Claim) {
	requests := &cl.area.core.Requests
	claim.SinceUnixMs = cl.area.clock.UnixMs()
	claim.Outcome.Baton = requests.PendingAnswer
	requests.PendingAnswer = nil
}

func (cl *claims) add(r *resident) {
	r.round = &claimRound{}
	cl.list = append(cl.list, r)
}

// obstacle returns errOverlap, or Busy if the claim must wait, or nil.
func (cl *claims) obstacle(check *pb.ClaimCheck) (err error) {
	a := cl.area
	volume := geo.Box(check.Volume)
	if cl.awaitsVolume() {
		err = refusal.New(refusal.Busy, "something that may hold that place is arriving")
	}
	if slices.ContainsFunc(cl.areasNear(volume), func(id string) bool { return !slices.Contains(check.Areas, id) }) {
		err = refusal.New(refusal.Busy, "the areas at that place are changing")
	}
	a.space.grid.Visit(volume.Grow(holderReach), func(b *body) {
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

// awaitsVolume reports whether the area has a seat for something that may hold a volume.
func (cl *claims) awaitsVolume() bool {
	return slices.ContainsFunc(cl.area.core.Tickets.Seats(), func(s *pb.Seat) bool { return !cl.seatsWithoutVolumes[s] })
}

// areasNear lists the areas that can have a holder of any part of a volume.
func (cl *claims) areasNear(volume motion.Box) (ids []string) {
	reach := volume.Grow(holderReach + Margin)
	for _, other := range cl.area.Index.Near(reach) {
		if mayHold(other, reach) {
			ids = append(ids, other.Id)
		}
	}
	return ids
}

// volumeStamp changes whenever the area gains a volume from elsewhere, and with each new host.
func (cl *claims) volumeStamp() uint64 { return cl.area.Epoch<<40 | cl.volumesGained }

// holdsVolume is false of a claim that is undecided, which starts again wherever it arrives.
func holdsVolume(r *resident) bool { return r.Volume != nil && r.Claim.GetOutcome() == nil }

// noteSeat finds out whether a new seat's migration can add to the volumes that are held here.
// Entities that come from another room or the vault give theirs up.
func (cl *claims) noteSeat(seat *pb.Seat, m *pb.Migration) {
	cl.seatsWithoutVolumes[seat] = !slices.ContainsFunc(m.Sources, func(source *pb.Source) bool {
		return source.Holder.GetRoom() == cl.area.Map.Room && !source.WithoutVolumes
	})
}

func (cl *claims) forgetEndedSeats() {
	seats := cl.area.core.Tickets.Seats()
	maps.DeleteFunc(cl.seatsWithoutVolumes, func(s *pb.Seat, _ bool) bool { return !slices.Contains(seats, s) })
}

// receiveVolume runs on each arrival. Nothing held its volume while it was out of the room.
func (cl *claims) receiveVolume(e *entity.Entity, from *pb.Holder) {
	if from.Room != cl.area.Map.Room {
		e.Volume = nil
		e.Reclaim = nil
	} else if e.Volume != nil && e.Claim.GetOutcome() == nil {
		cl.volumesGained++
	}
}

func (cl *claims) decide() {
	a := cl.area
	cl.startReclaims()
	for i := 0; i < len(cl.list); i++ {
		switch r := cl.list[i]; {
		case r.Gone || r.Frozen || r.Claim == nil:
		case r.Claim.Outcome == nil:
			if since := r.Claim.SinceUnixMs; since != 0 && a.clock.WaitedMs(since) > markerMs {
				a.core.Remove(&r.Resident)
			}
		case a.clock.WaitedMs(a.clock.UnixMsAt(r.AddedAt)) > claimMs:
			cl.end(r, refusal.New(refusal.AreaOffline, "an area at that place does not answer"))
		case !r.MovePending && !a.evacuation.draining && a.box.Grow(Margin).Contains(r.Motion.Position):
			cl.pursue(r)
		case r.held == refusal.AreaOffline || r.held == refusal.Unavailable || r.held == refusal.Aborted:
			// That area may be half of a split, and only just starting.
			if a.clock.Tick >= r.retryAt {
				r.held = ""
				a.border.check(r)
			}
		case r.held != "":
			cl.end(r, refusal.New(r.held, "no area takes a claim at that place"))
		}
	}
	cl.list = slices.DeleteFunc(cl.list, func(r *resident) bool { return r.Gone || r.Claim == nil })
}

func (cl *claims) pursue(r *resident) {
	a := cl.area
	c := r.round
	if c.clear == nil {
		c.clear = map[string]uint64{}
		c.before = map[string]uint64{a.ID: cl.volumeStamp()}
	}
	check := &pb.ClaimCheck{Claim: r.ID, MarkerFor: r.Claim.MarkerFor, Volume: geo.BoxMessage(*r.Volume), Areas: cl.areasNear(*r.Volume)}
	err := cl.obstacle(check)
	if c.lost != nil || refusal.Code(err) == refusal.Overlap {
		cl.end(r, errOverlap)
		return
	}
	if !cl.askNeighbours(c, check) || err != nil {
		return
	}
	c.clear[a.ID] = cl.volumeStamp()
	// The claim's own area is watched all the time, so one neighbour's answer needs no second round.
	if maps.Equal(c.clear, c.before) || !c.several && len(c.clear) <= ownAndOneNeighbour && c.clear[a.ID] == c.before[a.ID] {
		cl.end(r, nil)
		return
	}
	c.before = c.clear
	c.clear = map[string]uint64{}
	cl.askNeighbours(c, check)
}

// askNeighbours asks those that have not answered in this round, and reports whether all have.
func (cl *claims) askNeighbours(c *claimRound, check *pb.ClaimCheck) (done bool) {
	a := cl.area
	c.several = c.several || len(check.Areas) > ownAndOneNeighbour
	done = true
	for _, id := range check.Areas {
		if _, answered := c.clear[id]; answered || id == a.ID {
			continue
		}
		done = false
		if a.clock.Tick >= c.nextAt && !slices.Contains(c.asking, id) {
			c.asking = append(c.asking, id)
			call := &pb.HolderCall{Kind: &pb.HolderCall_Check{Check: check}}
			a.core.Journal.OnceSaved(func() { a.effects.Checks = append(a.effects.Checks, Check{id, call}) })
		}
	}
	return done
}

// checked takes a neighbour's answer, which is nil if none came.
func (cl *claims) checked(check *pb.CheckOutcome) {
	a := cl.area
	answer := check.Answer
	r := a.resident(check.Call.GetCheck().Claim)
	if r == nil || r.round == nil || !slices.Contains(r.round.asking, check.Area) {
		return
	}
	c := r.round
	c.asking = slices.DeleteFunc(c.asking, func(id string) bool { return id == check.Area })
	switch err := migration.RefusalIn(answer); {
	case answer != nil && err == nil:
		c.clear[check.Area] = answer.VolumeStamp
	case refusal.Code(err) == refusal.Overlap:
		c.lost = err
	default:
		c.nextAt = a.clock.Tick + a.clock.Ticks(0.05)
	}
}

// end brings the claim's entity to life or removes it, and tells the claimant.
func (cl *claims) end(r *resident, lost error) {
	a := cl.area
	outcome := proto.CloneOf(r.Claim.Outcome)
	outcome.Kind = pb.Parcel_CLAIM_WON
	if lost != nil {
		outcome.Kind = pb.Parcel_CLAIM_LOST
		outcome.Volume = nil
		outcome.Baton = refuseAnswer(outcome.Baton, lost)
		if isReclaim(outcome) && refusal.Code(lost) == refusal.Overlap {
			outcome.Name = reclaimOverlappedName
		}
	} else if r.Claim.MarkerFor != 0 {
		outcome.From = &pb.Sender{Id: r.ID}
	}
	if a.core.Parcels.Spawn(outcome, r.Entity) != nil {
		return
	}
	r.round = nil
	switch {
	case lost != nil:
		a.core.Remove(&r.Resident)
	case r.Claim.MarkerFor != 0:
		r.Claim = proto.CloneOf(r.Claim)
		r.Claim.Outcome = nil
		r.Claim.SinceUnixMs = 0
		a.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedDurable)
	default:
		r.Claim = nil
		a.publisher.list(r)
		a.core.Hooks.BringToLife(&r.Resident)
	}
	a.core.Hooks.Flush()
}

// keepsVolume is false once an entity has gone too far from its volume for checks to find it.
func keepsVolume(e *entity.Entity) bool { return withinReach(e, *e.Volume) }

func withinReach(e *entity.Entity, volume motion.Box) bool {
	at := e.Motion.Position
	return motion.Box{Min: at, Max: at}.Grow(entity.ClaimReach).Overlaps(volume)
}

// mayHold reports whether an area can have an entity in a box.
func mayHold(area *pb.MapArea, box motion.Box) bool {
	running := area.State == pb.MapArea_ACTIVE || area.State == pb.MapArea_DRAINING
	return running && (geo.Box(area.Box).Overlaps(box) || area.Was != nil && geo.Box(area.Was).Overlaps(box))
}
