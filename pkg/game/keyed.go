package game

import (
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Keyed makes the type's entities belong to no room. Each has a key that the game chooses, such as a guild's name,
// and there is never a second with the same type and key. The first message or call to a key makes its entity.
// One that has nothing but its traits' first values does not exist, and takes no storage.
//
// A keyed entity has traits, records, timers and versions like any other. It has no ticks and no surroundings,
// so it is a mistake to give its type a size, a trigger, or a hook such as [Type.OnTick].
func (t *Type) Keyed() *Type {
	if t.kind.Name == entity.PlayerType || t.kind.Name == entity.SceneType {
		panic(fmt.Sprintf("game: the type %s cannot be keyed", t.kind.Name))
	}
	t.kind.Keyed = true
	t.kind.Placeless = true
	return t.checkParts()
}

// checkKeyed panics if a keyed type has been given what only an entity in a room can use.
func (t *Type) checkKeyed() {
	k := t.kind
	if !k.Keyed {
		return
	}
	for _, part := range []struct {
		name  string
		given bool
	}{
		{"tick; use a timer", k.Tick != nil},
		{"think or have AI; use a timer", k.Think != nil},
		{"have a size", k.Size != motion.Vec{}},
		{"have a trigger", k.TriggerSize != motion.Vec{} || k.Enter != nil || k.Exit != nil},
		{"move", k.Step != nil || k.Hit != nil || k.Arrive != nil || k.Displaced != nil},
		{"be out of play", k.OutOfPlay != 0},
		{"be seen by a whole room", k.Everywhere},
	} {
		if part.given {
			panic(fmt.Sprintf("game: the type %s is keyed, so it is in no room and cannot %s", k.Name, part.name))
		}
	}
}

// Key returns the address of a keyed entity. A key is any UTF-8 text of 1 to 128 bytes, compared exactly; sending
// to another refuses the hook. On [Game.Player], the key is a player's id and the address is their character's.
func (t *Type) Key(key string) Address { return Address{Type: t.kind.Name, Key: key} }

// Address names a keyed entity, or a player by their id. It can be compared, and stored in a trait.
type Address struct {
	Type string `json:"type"`
	Key  string `json:"key"`
}

func (a Address) String() string { return a.Type + "/" + a.Key }

// Addressee is where a durable message or a call goes: an [ID], an [Address] or a [Sender].
type Addressee interface{ addressee() (ID, *Address) }

func (id ID) addressee() (ID, *Address)     { return id, nil }
func (a Address) addressee() (ID, *Address) { return 0, &a }

func (s Sender) addressee() (ID, *Address) {
	switch {
	case s.Key != "":
		return 0, &Address{Type: s.Type, Key: s.Key}
	case s.IsPlayer && s.ID == 0:
		return 0, &Address{Type: entity.PlayerType, Key: s.Owner}
	}
	return s.ID, nil
}

// Key returns a keyed entity's key, or "" for any other.
func (c *Context) Key() string { return c.state().Keyed.GetKey() }

var errKeyedID = errors.New("a keyed entity is not reached by its id; use SendTo or a call, with its address")

// address fills in a parcel's addressee.
func (c *Context) address(parcel *pb.Parcel, to Addressee) error {
	id, address := to.addressee()
	if address == nil {
		if entity.IsKeyedID(uint64(id)) {
			return errKeyedID
		}
		parcel.To = uint64(id)
		return nil
	}
	parcel.Address = &pb.Address{Type: address.Type, Key: address.Key}
	return c.checkAddress(*address)
}

func (c *Context) checkAddress(address Address) error {
	if address.Type == entity.PlayerType {
		if address.Key == "" {
			return refusal.New(refusal.Invalid, "a player's id is empty")
		}
		return checkPlayers(address.Key)
	}
	if kind := c.world().Rules().Types[address.Type]; kind == nil || !kind.Keyed {
		return fmt.Errorf("%.64q is not a keyed type", address.Type)
	}
	return entity.CheckKey(address.Type, address.Key)
}

// needRoom fails the hook of an entity that is in no room, and reports whether it is in one.
func (c *Context) needRoom(action string) bool {
	if c.world().InRoom() {
		return true
	}
	c.Fail(fmt.Errorf("this %s is in no room, so it cannot %s", c.state().Type, action))
	return false
}
