package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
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
	// target is the area that the entity has reached. It is empty when there is none.
	target string
	// listed is set from entering border.outside until the router's answer.
	listed bool
	// held is the refusal that keeps the entity at the margin, if any.
	held    string
	retryAt uint64
}

func (a *Area) checkBorder(r *resident) {
	at := r.Motion.Position
	if r.Placeless || a.box.Contains(at) {
		r.target, r.held = "", ""
		return
	}
	limit := a.box.Grow(Margin)
	if limit.Contains(at) {
		return
	}
	next := geo.AreaAt(a.Map, at)
	if next == nil || r.held != "" {
		a.hold(r)
	}
	if next != nil && !r.listed && a.tick >= r.retryAt {
		r.target, r.listed = next.Id, true
		a.outside = append(a.outside, r)
	}
}

func (a *Area) hold(r *resident) {
	at := a.box.Grow(Margin).Clamp(r.Motion.Position)
	if at != r.Motion.Position {
		r.Motion.Position, r.Motion.Velocity = at, motion.Vec{}
	}
}

// requestCrossings asks for one migration per group of entities with the same target.
func (a *Area) requestCrossings() {
	type groupKey struct {
		target  string
		players bool
		// alone keeps a player who was refused out of a group, since one seat may be all there is.
		alone uint64
	}
	if len(a.outside) == 0 {
		return
	}
	groups := map[groupKey]*pb.Source{}
	a.outside = slices.DeleteFunc(a.outside, func(r *resident) bool {
		if r.gone || r.frozen || r.target == "" {
			r.listed = false
			return true
		}
		key := groupKey{target: r.target, players: r.Player != nil}
		if key.players && r.held != "" {
			key.alone = r.ID
		}
		source := groups[key]
		if source == nil || len(source.Entities) == maxGroup {
			if a.moves == maxMoves {
				return false
			}
			source = &pb.Source{Holder: &pb.Holder{Area: a.ID, Room: a.Map.Room}, Partial: true}
			groups[key] = source
			a.moves++
			a.effects.Moves = append(a.effects.Moves, &pb.Migration{
				Cause: migration.CauseBorder, Target: &pb.Holder{Area: r.target, Room: a.Map.Room}, Sources: []*pb.Source{source},
			})
		}
		source.Entities = append(source.Entities, r.ID)
		if key.players {
			source.Players++
		}
		return true
	})
}

// MoveDone reports the outcome of a move from Effects. err is nil if the migration was committed.
func (a *Area) MoveDone(move *pb.Migration, err error) {
	a.moves--
	for _, id := range move.Sources[0].Entities {
		r := a.residents[id]
		if r == nil || !r.listed {
			continue
		}
		r.listed = false
		switch code := refusal.Code(err); code {
		case "", refusal.Busy, refusal.NotHere:
			// It was left out of the group, or something else is moving it.
			if !r.frozen {
				a.changed(r, entity.ChangedMotion)
			}
		default:
			a.refused(r, move.Target.Area, refusal.From(err))
		}
	}
}

func (a *Area) refused(r *resident, target string, why *refusal.Error) {
	if r.Player != nil && r.held != why.Code {
		held := &schemas.Held{Area: target, Reason: why.Code, Message: why.Message}
		a.tell(r, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Held{Held: held}})
	}
	r.held, r.retryAt = why.Code, a.tick+a.ticks(0.5)
	if !r.frozen {
		a.changed(r, entity.ChangedMotion)
	}
}
