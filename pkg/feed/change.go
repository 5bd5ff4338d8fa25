package feed

import (
	"encoding/json"

	core "github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Kind says what a change is. Later releases may add kinds.
type Kind string

// The kinds of change.
const (
	Entered Kind = "entered"
	Moved   Kind = "moved"
	// Migrated means that another area of the room has the entity now.
	Migrated Kind = "migrated"
	// Changed means that traits, records or the owner may have changed.
	Changed Kind = "changed"
	// Left means that the entity was removed, or has gone to another room or the vault.
	Left Kind = "left"
	// Happened is a game's event. Unlike the other changes, one that is lost is not made up for.
	Happened Kind = "happened"
)

// Change is one piece of news about a room.
type Change struct {
	Kind Kind
	// Entity is as the change leaves it. It is empty for Happened.
	Entity Entity
	// Event is set for Happened.
	Event *schemas.GameEvent
}

// Entity is an entity at one moment. It may be kept, but its maps are shared and must not be changed.
type Entity struct {
	ID   uint64
	Type string
	// Owner is a player id, or empty.
	Owner string
	// IsPlayer is set on a player's own character.
	IsPlayer bool
	// Area is the id of the area that runs it.
	Area string
	// Placeless is set on an entity without a position.
	Placeless bool
	// Motion was true at the room's tick Tick.
	Motion motion.State
	Tick   uint64
	Traits map[string]json.RawMessage
	// Records holds each record's rows, by key.
	Records map[string]map[string]json.RawMessage
}

// known is what was last reported of a copy. It saves making the maps for every move.
type known struct {
	area    string
	traits  map[string]json.RawMessage
	records map[string]map[string]json.RawMessage
}

func remember(c *core.Copy) {
	k := &known{c.Area, make(map[string]json.RawMessage, len(c.Traits)), make(map[string]map[string]json.RawMessage, len(c.Records))}
	for _, trait := range c.Traits {
		k.traits[trait.Name] = trait.Value
	}
	for _, record := range c.Records {
		k.records[record.Name] = make(map[string]json.RawMessage, record.Rows.Len())
		for row := range record.Rows.All() {
			k.records[record.Name][row.Key] = row.Value
		}
	}
	c.Attachment = k
}

func entityOf(c *core.Copy) Entity {
	k := c.Attachment.(*known)
	return Entity{
		ID: c.ID, Type: c.Type, Owner: c.Owner, IsPlayer: c.Player != nil, Area: c.Area, Placeless: c.Placeless,
		Motion: c.Motion, Tick: c.Tick, Traits: k.traits, Records: k.records,
	}
}

// changes observes the mirror, and holds what one message brought.
type changes []Change

func (q *changes) add(kind Kind, c *core.Copy) {
	*q = append(*q, Change{Kind: kind, Entity: entityOf(c)})
}

func (q *changes) Entered(c *core.Copy) {
	remember(c)
	q.add(Entered, c)
}

func (q *changes) Moved(c *core.Copy) {
	if c.Attachment.(*known).area == c.Area {
		q.add(Moved, c)
		return
	}
	remember(c)
	q.add(Migrated, c)
}

func (q *changes) Changed(c *core.Copy) {
	remember(c)
	q.add(Changed, c)
}

func (q *changes) Left(c *core.Copy) { q.add(Left, c) }

func (q *changes) Event(_ core.Cell, event *schemas.GameEvent) {
	*q = append(*q, Change{Kind: Happened, Event: event})
}
