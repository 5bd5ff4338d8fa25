package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// Margin is how far past its area's box an entity goes before it migrates, in metres.
	Margin = 4
	// maxMoves bounds an area's requests to routers, and maxGroup the entities of one.
	maxMoves = 32
	maxGroup = 256
)

// border is the area's list of entities that must move on.
type border struct {
	outside []*resident
	moves   int
}

// crossing is one entity's attempt to move on.
type crossing struct {
	// target is where the entity must go, or nil.
	target *pb.Holder
	// listed is set from entering border.outside until the router's answer.
	listed bool
	// stray is set when the map has moved, rather than the entity.
	stray bool
	// held is the refusal that keeps the entity at the margin, if any.
	held    string
	retryAt uint64
}

func (a *Area) checkBorder(r *resident) {
	if r.Placeless || r.Mount != nil || r.Parcel != nil {
		return
	}
	if r.stray || a.draining {
		return
	}
	at := r.Motion.Position
	if a.box.Contains(at) {
		r.target = nil
		r.held = ""
		return
	}
	limit := a.box.Grow(Margin)
	if limit.Contains(at) {
		return
	}
	next := geo.AreaAt(a.Map, at)
	switch {
	case next != nil && r.held == "":
	case r.Claim == nil:
		a.hold(r)
	default:
		// A claim is for its own place or none.
		r.held = cmp.Or(r.held, refusal.Invalid)
		return
	}
	if next != nil && !r.listed && a.tick >= r.retryAt {
		a.sendTo(r, &pb.Holder{Area: next.Id, Room: a.Map.Room})
	}
}

func (a *Area) hold(r *resident) {
	at := a.box.Grow(Margin).Clamp(r.Motion.Position)
	if at != r.Motion.Position {
		r.Motion.Position = at
		r.Motion.Velocity = motion.Vec{}
	}
}

// requestCrossings asks for one migration per group of entities with the same target.
func (a *Area) requestCrossings() {
	type groupKey struct {
		target        string
		players, mail bool
		// alone keeps a player who was refused out of a group, since one seat may be all there is.
		alone uint64
	}
	if len(a.outside) == 0 {
		return
	}
	groups := map[groupKey]*pb.Source{}
	a.outside = slices.DeleteFunc(a.outside, func(r *resident) bool {
		if r.gone || r.frozen || r.target == nil {
			r.listed = false
			return true
		}
		family := a.withAttached(r, true)
		players := countPlayers(family)
		key := groupKey{target: r.target.Area, players: players > 0, mail: r.Parcel != nil}
		if key.players && r.held != "" || r.target.Vault != "" {
			key.alone = r.ID
		}
		source := groups[key]
		if source == nil || len(source.Entities) >= maxGroup {
			if a.moves == maxMoves {
				return false
			}
			source = &pb.Source{Holder: a.address(), Partial: r.target.Vault == "", WithoutVolumes: true}
			if r.target.Vault != "" {
				source.Sender, source.Addressee = entity.SenderKey(r.Parcel.GetFrom()), r.Parcel.GetTo()
			}
			groups[key] = source
			a.moves++
			move := &pb.Migration{Cause: migration.CauseBorder, Target: r.target, Sources: []*pb.Source{source}}
			if key.mail {
				move.Cause = migration.CauseMessage
			}
			a.effects.Moves = append(a.effects.Moves, move)
		}
		source.Entities = append(source.Entities, r.ID)
		source.Players = source.Players + players
		if slices.ContainsFunc(family, holdsVolume) {
			source.WithoutVolumes = false
		}
		return true
	})
}

func countPlayers(residents []*resident) (players uint32) {
	for _, r := range residents {
		if r.Player != nil {
			players++
		}
	}
	return players
}

// standsByItself is true of an entity that neither walked nor flew to where it is.
func (r *resident) standsByItself() bool {
	return r.Player == nil && r.Claim == nil && r.Route == nil && r.held == "" && r.Motion.Velocity == motion.Vec{}
}

// moveDone reports the outcome of a move from Effects. err is nil if the migration was committed.
func (a *Area) moveDone(move *pb.Migration, err error) {
	a.moves--
	for _, id := range move.Sources[0].Entities {
		r := a.residents[id]
		if r == nil || !r.listed {
			continue
		}
		r.listed = false
		switch code := refusal.Code(err); {
		case r.stray:
			// The next look for strays finds it again.
		case r.Parcel != nil:
			a.parcelRefused(r, err)
		case err != nil && r.standsByItself() && a.isStray(r):
			// It was put there, which may have been acknowledged. Holding it at the margin would undo that.
			r.stray = true
			a.reshaped = true
		case code == "" || code == refusal.Busy || code == refusal.NotHere:
			// It was left out of the group, or something else is moving it.
			if !r.frozen {
				a.changed(r, entity.ChangedMotion)
			}
		default:
			a.refused(r, move.Target.GetArea(), refusal.From(err))
		}
	}
}

func (a *Area) refused(r *resident, target string, why *refusal.Error) {
	for _, member := range a.withAttached(r, true) {
		if member.Player != nil && r.held != why.Code {
			held := &schemas.Held{Area: target, Name: geo.AreaByID(a.Map, target).GetName(), Reason: why.Code, Message: why.Message}
			a.tell(member, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Held{Held: held}})
		}
	}
	r.held, r.retryAt = why.Code, a.tick+a.ticks(0.5)
	if !r.frozen {
		a.changed(r, entity.ChangedMotion)
	}
}

// sendTo lists a resident for the next request to the router.
func (a *Area) sendTo(r *resident, to *pb.Holder) {
	r.target = to
	r.listed = true
	a.outside = append(a.outside, r)
}
