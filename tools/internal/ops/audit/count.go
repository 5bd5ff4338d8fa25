package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// snapshot is one reading of a world. The areas are a consistent cut; the buckets were read
// before and after it.
type snapshot struct {
	areas map[string]saved.State
	// noJournal lists areas that a map named as open throughout and the cut lacks.
	noJournal []string
	// steady holds the characters that were the same in both reads, and so at the cut; by player id.
	steady map[string]*pb.Character
	// changed holds the others.
	changed map[string]*pb.Character
	// migrations holds the records of either read. One that lived only between them is missed,
	// which can make an entity in flight look lost.
	migrations map[string]*pb.Migration
}

// tally is what one snapshot shows. Its duplicates are certain; its losses are suspicions.
type tally struct {
	entities   int
	duplicates []Duplicate
	// found says of each steady character whether its entity is anywhere.
	found map[Character]bool
	// unjudged lists the changed characters.
	unjudged []Character
	// shortfall counts missing entities other than players.
	shortfall int
	noJournal []string
}

type state int

const (
	live state = iota
	// frozen is in an escrow that may yet thaw.
	frozen
	// departed is in an escrow that is committed: the entity itself has moved on.
	departed
	// inFlight is in a committed record whose seat is still held.
	inFlight
)

// sighting is one copy of an entity.
type sighting struct {
	state      state
	generation uint64
	place      string
}

type census struct {
	snapshot
	sightings map[uint64][]sighting
	// inAreas holds the entities other than players that the areas' balances answer for.
	inAreas map[uint64]bool
	// owed is how many of those there must be.
	owed int64
}

// count judges a snapshot. It fails only on stored entities that cannot be decoded.
func count(s snapshot) (tally, error) {
	c := census{snapshot: s, sightings: map[uint64][]sighting{}, inAreas: map[uint64]bool{}}
	for id, stored := range s.areas {
		if err := c.addArea(id, stored); err != nil {
			return tally{}, fmt.Errorf("area %s: %w", id, err)
		}
	}
	for player, character := range s.steady {
		if err := c.addCharacter(player, character); err != nil {
			return tally{}, fmt.Errorf("the character of player %s: %w", player, err)
		}
	}
	return c.tally(), nil
}

func (c *census) see(e *entity.Entity, state state, place string) {
	c.sightings[e.ID] = append(c.sightings[e.ID], sighting{state, e.Generation, place})
}

// account counts an entity against the balances, once. A remainder carries a retired area's.
func (c *census) account(e *entity.Entity) {
	if !c.inAreas[e.ID] && e.Parcel.GetKind() == pb.Parcel_REMAINDER {
		c.owed += e.Parcel.GetBalance()
	}
	c.inAreas[e.ID] = true
}

func (c *census) stateIn(escrow *pb.Escrow, holder *pb.Holder) state {
	if escrow == nil {
		return live
	}
	if m := c.migrations[escrow.Migration]; m != nil && migration.NamesEscrow(m, holder, escrow.Ticket) {
		return departed
	}
	return frozen
}

func (c *census) addArea(id string, stored saved.State) error {
	holder, place := &pb.Holder{Area: id}, "area "+id
	c.owed += stored.Last.GetBalance()
	escrows := map[uint64]*pb.Escrow{}
	for _, escrow := range stored.Last.GetEscrows() {
		for _, entityID := range escrow.Entities {
			escrows[entityID] = escrow
		}
	}
	for _, e := range stored.Entities {
		state := c.stateIn(escrows[e.ID], holder)
		c.see(e, state, place)
		switch {
		case e.Player != nil:
		case state != departed:
			c.account(e)
		case c.migrations[escrows[e.ID].Migration].Target.GetVault() != "":
			// The area takes this off its balance when it settles.
			c.owed--
		}
	}
	return c.addArrivals(stored.Last.GetSeats(), holder, place)
}

func (c *census) addCharacter(player string, character *pb.Character) error {
	holder, place := &pb.Holder{Vault: player}, "the vault of "+player
	resting, err := entity.DecodeAll(character.Resting)
	if err != nil {
		return err
	}
	for _, e := range resting {
		c.see(e, c.stateIn(character.Escrow, holder), place)
	}
	return c.addArrivals(character.Seats, holder, place)
}

// addArrivals finds the entities that committed records have promised to a holder's seats.
func (c *census) addArrivals(seats []*pb.Seat, holder *pb.Holder, place string) error {
	for _, seat := range seats {
		m := c.migrations[seat.Migration]
		if m == nil || !migration.NamesSeat(m, seat.Ticket) {
			continue
		}
		for _, source := range m.Sources {
			travelling, err := entity.DecodeAll(source.Release.GetState())
			if err != nil {
				return fmt.Errorf("migration %s: %w", m.Id, err)
			}
			for _, e := range travelling {
				c.see(e, inFlight, place)
				if e.Player == nil && holder.Vault == "" && source.Holder.GetVault() == "" {
					c.account(e)
				}
			}
		}
	}
	return nil
}

func (c *census) tally() tally {
	t := tally{found: map[Character]bool{}, shortfall: int(max(0, c.owed-int64(len(c.inAreas)))), noJournal: c.noJournal}
	exists := map[uint64]bool{}
	for _, id := range slices.Sorted(maps.Keys(c.sightings)) {
		copies := c.sightings[id]
		if slices.ContainsFunc(copies, func(s sighting) bool { return s.state != departed }) {
			exists[id] = true
		}
		if duplicated(copies) {
			t.duplicates = append(t.duplicates, Duplicate{Entity: id, Places: describe(copies)})
		}
	}
	for player, character := range c.steady {
		t.found[Character{player, character.Entity}] = exists[character.Entity]
	}
	for player, character := range c.changed {
		exists[character.Entity] = true
		t.unjudged = append(t.unjudged, Character{player, character.Entity})
	}
	t.entities = len(exists)
	return t
}

func duplicated(copies []sighting) bool {
	for i, a := range copies {
		for j, b := range copies {
			if i != j && excludes(a, b) {
				return true
			}
		}
	}
	return false
}

// excludes reports whether b cannot exist beside a. Every arrival raises the generation, so
// what a migration leaves behind is always older than the entity.
func excludes(a, b sighting) bool {
	switch {
	case a.state == inFlight:
		return false
	case b.state == inFlight:
		// The record may have been committed after the cut, so a copy as old as its own is no proof.
		return a.generation > b.generation
	case a.state == live:
		return b.state == live || b.generation >= a.generation
	}
	return a.generation == b.generation
}

func describe(copies []sighting) (places []string) {
	verbs := map[state]string{frozen: "frozen in", departed: "frozen in", inFlight: "in flight to"}
	for _, s := range copies {
		places = append(places, fmt.Sprintf("%s %s (generation %d)", cmp.Or(verbs[s.state], "in"), s.place, s.generation))
	}
	slices.Sort(places)
	return places
}
