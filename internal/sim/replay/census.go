package replay

import (
	"errors"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// census lists an area's entities as of a tick, in the area's order.
type census []counted

type counted struct {
	id     uint64
	kind   string
	digest uint32
}

// take brings the census up to date, and returns what that changed.
func (c *census) take(a *area.Area) *pb.TapeState {
	state := &pb.TapeState{}
	state.Digest = a.Digest(func(e *entity.Entity, digest uint64) {
		place, now := state.Entities, counted{e.ID, e.Type, uint32(digest)}
		state.Entities++
		if int(place) == len(*c) {
			*c = append(*c, counted{})
		}
		before := (*c)[place]
		if before.id != now.id || before.kind != now.kind {
			state.Newcomers = append(state.Newcomers, &pb.TapeState_Newcomer{Place: place, Id: now.id, Type: now.kind})
		}
		if before != now {
			state.Places = append(state.Places, place)
			state.Digests = append(state.Digests, now.digest)
			(*c)[place] = now
		}
	})
	*c = (*c)[:state.Entities]
	return state
}

// follow repeats what take did.
func (c *census) follow(state *pb.TapeState) error {
	if int(state.Entities) > len(*c)+len(state.Newcomers) {
		return errors.New("a state counts entities that it never names")
	}
	for len(*c) < int(state.Entities) {
		*c = append(*c, counted{})
	}
	*c = (*c)[:state.Entities]
	for _, n := range state.Newcomers {
		(*c)[n.Place].id = n.Id
		(*c)[n.Place].kind = n.Type
	}
	for i, place := range state.Places {
		(*c)[place].digest = state.Digests[i]
	}
	return nil
}

func (c census) byID() map[uint64]counted {
	index := make(map[uint64]counted, len(c))
	for _, e := range c {
		index[e.id] = e
	}
	return index
}

// Mismatch is a tick after which an area is not as it was recorded.
type Mismatch struct {
	Tick uint64 `json:"tick"`
	Area string `json:"area"`
	// AreaName is for people.
	AreaName string `json:"area_name"`
	// Entity has the lowest id of the Entities that differ. It is 0 if only the rest of the area does.
	Entity   uint64 `json:"entity,string"`
	Type     string `json:"type"`
	Entities int    `json:"entities"`
	// How completes a sentence about the entity.
	How string `json:"how"`
	// WithheldClaims names what the recording left out of a login in this tick, which may be the cause.
	WithheldClaims []string `json:"withheld_claims,omitempty"`
	// EarlierRelease is set if the tape's version shows that an earlier release simulated it.
	EarlierRelease bool `json:"earlier_release,omitempty"`
}

func compare(recorded, replayed census) *Mismatch {
	was, is := recorded.byID(), replayed.byID()
	differing := maps.Clone(is)
	maps.Copy(differing, was)
	maps.DeleteFunc(differing, func(id uint64, _ counted) bool { return was[id] == is[id] })
	if len(differing) == 0 {
		return &Mismatch{How: "has the recorded entities, but other messages, tickets or room state"}
	}
	first := differing[slices.Min(slices.Collect(maps.Keys(differing)))]
	m := &Mismatch{Entity: first.id, Type: first.kind, Entities: len(differing), How: "differs from the recording, or has sent other messages"}
	if _, ok := was[first.id]; !ok {
		m.How = "exists only in the replay"
	} else if _, ok := is[first.id]; !ok {
		m.How = "exists only in the recording"
	}
	return m
}
