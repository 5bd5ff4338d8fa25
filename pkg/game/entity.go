package game

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// ID identifies an entity for its whole life. 0 is no entity. In JSON it is a string.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// MarshalJSON writes a string, since JavaScript's numbers cannot hold every id.
func (id ID) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, id.String()), nil }

// UnmarshalJSON reads a string or a whole number. Like Go's own types, it ignores null.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	digits, isNumber := jsonvalue.SafeInteger(data)
	if !isNumber {
		digits = string(bytes.Trim(data, `"`))
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return errors.New("an entity's id is a string of digits")
	}
	*id = ID(n)
	return nil
}

// Readable is an entity whose traits and records can be read: an [Entity], or a [Context] for its own.
type Readable interface{ state() *entity.Entity }

// Entity is a read-only view of an entity, valid until the hook returns. One that another area
// owns is a snapshot behind. To change an entity, send it a message.
type Entity entity.View

func viewOf(e *entity.Entity) Entity { return Entity(entity.ViewOf(e)) }

func (e Entity) state() *entity.Entity { return entity.View(e).Entity() }

// ID returns the entity's id.
func (e Entity) ID() ID { return ID(e.state().ID) }

// Type returns the name of the entity's type.
func (e Entity) Type() string { return e.state().Type }

// Key returns a keyed entity's key, or "" for any other.
func (e Entity) Key() string { return e.state().Keyed.GetKey() }

// Is reports whether the entity is of a type.
func (e Entity) Is(t *Type) bool { return e.state().Type == t.kind.Name }

// IsPlayer reports whether the entity is a player's character.
func (e Entity) IsPlayer() bool { return e.state().Player != nil }

// Owner returns the id of the player who owns the entity, or "". Players own their characters.
func (e Entity) Owner() string { return e.state().Owner }

// Position returns where the entity stands.
func (e Entity) Position() motion.Vec { return e.state().Motion.Position }

// Motion returns the entity's position, velocity, angles and stance.
func (e Entity) Motion() motion.State { return e.state().Motion }

// Sender is the entity that a message or request came from, as it was then.
type Sender struct {
	ID ID
	// Type is the name of its type, and Owner a player id or "".
	Type, Owner string
	IsPlayer    bool
	Position    motion.Vec
	// Area is the name of the area that it was in.
	Area string
	// Key is set if it is a keyed entity. Answer that by the Sender itself, since its ID is no address.
	Key string
}

func senderOf(s *pb.Sender) Sender {
	return Sender{
		ID: ID(s.GetId()), Type: s.GetType(), Owner: s.GetOwner(), IsPlayer: s.GetPlayer(),
		Position: geo.Vec(s.GetPosition()), Area: s.GetArea(), Key: s.GetKey(),
	}
}

// message is the inverse of senderOf.
func (s Sender) message() *pb.Sender {
	return &pb.Sender{Id: uint64(s.ID), Type: s.Type, Owner: s.Owner, Player: s.IsPlayer, Position: geo.Vector(s.Position), Area: s.Area, Key: s.Key}
}
