package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// snapshot is one reading of a world. The areas' journals are all as of one moment, called the cut.
// The buckets were read both before and after it.
type snapshot struct {
	areas map[string]saved.State
	// shards is nil in a world that has none.
	shards *pb.Shards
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
	// frozen is in an escrow whose migration may yet be aborted.
	frozen
	// departed is in an escrow that is committed: the entity itself has moved on.
	departed
	// inFlight is in a committed record whose seat is still held.
	inFlight
)

// entityCopy is one copy of an entity.
type entityCopy struct {
	state      state
	generation uint64
	place      string
}

// counter collects the copies of each entity in a snapshot.
type counter struct {
	snapshot
	copiesOf map[uint64][]entityCopy
	// inAreas holds the entities that were found among those that the areas' balances count: all but players and the vault's.
	inAreas map[uint64]bool
	// expected is the sum of the balances: how many of those there must be.
	expected int64
}

// count judges a snapshot. It fails only on stored entities that cannot be decoded.
func count(s snapshot) (tally, error) {
	c := counter{snapshot: s, copiesOf: map[uint64][]entityCopy{}, inAreas: map[uint64]bool{}}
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

func (c *counter) addCopy(e *entity.Entity, state state, place string) {
	c.copiesOf[e.ID] = append(c.copiesOf[e.ID], entityCopy{state, e.Generation, place})
}

// account notes an entity that the balances count. A remainder is a parcel that also carries the balance of a retired area.
func (c *counter) account(e *entity.Entity) {
	if !c.inAreas[e.ID] && e.Parcel.GetKind() == pb.Parcel_REMAINDER {
		c.expected += e.Parcel.GetBalance()
	}
	c.inAreas[e.ID] = true
}

func (c *counter) stateIn(escrow *pb.Escrow, holder *pb.Holder) state {
	if escrow == nil {
		return live
	}
	if m := c.migrations[escrow.Migration]; m != nil && migration.NamesEscrow(m, holder, escrow.Ticket) {
		return departed
	}
	return frozen
}

func (c *counter) addArea(id string, stored saved.State) error {
	holder, place := &pb.Holder{Area: id}, "area "+id
	// Those that rest are for checkKeyed.
	c.expected += stored.Last.GetBalance() - stored.Last.GetResting()
	escrows := map[uint64]*pb.Escrow{}
	for _, escrow := range stored.Last.GetEscrows() {
		for _, entityID := range escrow.Entities {
			escrows[entityID] = escrow
		}
	}
	for _, e := range stored.Entities {
		state := c.stateIn(escrows[e.ID], holder)
		c.addCopy(e, state, place)
		switch {
		case e.Player != nil:
		case state != departed:
			c.account(e)
		case c.migrations[escrows[e.ID].Migration].Target.GetVault() != "":
			// The area takes this off its balance when it settles.
			c.expected--
		}
	}
	return c.addArrivals(stored.Last.GetSeats(), holder, place)
}

func (c *counter) addCharacter(player string, character *pb.Character) error {
	holder, place := &pb.Holder{Vault: player}, "the vault of "+player
	resting, err := entity.DecodeAll(character.Resting)
	if err != nil {
		return err
	}
	for i, e := range resting {
		state := c.stateIn(character.Escrow, holder)
		if i == 0 && character.WokenIn != "" {
			state = departed
		} else if i > 0 && vault.IsWaking(character.Escrow) {
			state = live
		}
		c.addCopy(e, state, place)
	}
	return c.addArrivals(character.Seats, holder, place)
}

// addArrivals finds the entities that committed records have promised to a holder's seats.
func (c *counter) addArrivals(seats []*pb.Seat, holder *pb.Holder, place string) error {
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
				c.addCopy(e, inFlight, place)
				if e.Player == nil && holder.Vault == "" && source.Holder.GetVault() == "" {
					c.account(e)
				}
			}
		}
	}
	return nil
}

func (c *counter) tally() tally {
	t := tally{found: map[Character]bool{}, shortfall: int(max(0, c.expected-int64(len(c.inAreas)))), noJournal: c.noJournal}
	exists := map[uint64]bool{}
	for _, id := range slices.Sorted(maps.Keys(c.copiesOf)) {
		copies := c.copiesOf[id]
		if !entity.IsKeyedID(id) && slices.ContainsFunc(copies, func(s entityCopy) bool { return s.state != departed }) {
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

func duplicated(copies []entityCopy) bool {
	for i, a := range copies {
		for j, b := range copies {
			if i != j && conflicts(a, b) {
				return true
			}
		}
	}
	return false
}

// conflicts reports whether b cannot exist beside a. Every arrival raises the generation, so
// what a migration leaves behind is always older than the entity.
func conflicts(a, b entityCopy) bool {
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

func describe(copies []entityCopy) (places []string) {
	verbs := map[state]string{frozen: "frozen in", departed: "frozen in", inFlight: "in flight to"}
	for _, s := range copies {
		places = append(places, fmt.Sprintf("%s %s (generation %d)", cmp.Or(verbs[s.state], "in"), s.place, s.generation))
	}
	slices.Sort(places)
	return places
}
