// Package entity holds an entity's state, the rules that a game declares for it, and the turn in
// which one hook may change it.
package entity

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// PlayerType is the type of every player's character.
const PlayerType = "player"

// Entity is everything that a migration carries.
type Entity struct {
	ID         uint64
	Generation uint64
	Type       string
	// Owner is a player id, or empty.
	Owner  string
	Motion motion.State
	// Traits and Records are sorted by name.
	Traits  []Trait
	Records []Record
	// Player is set on a player's character. In a mirror it is empty.
	Player   *pb.Player
	Audience *schemas.Audience
	// Everywhere makes the whole room see the entity; Placeless also takes its position away.
	Everywhere, Placeless bool
	// Unborn is set until the spawn hook has run.
	Unborn bool

	// Version counts changes to this copy. Each trait and row notes the version that set it,
	// so any number of readers can ask what is new to them. It is not stored.
	Version uint64
	// HeaderVersion is the version that last changed the owner or the audience.
	HeaderVersion uint64
}

// Includes reports whether an audience, which may be nil, includes a player.
func Includes(audience *schemas.Audience, player string) bool {
	return audience == nil || audience.Only == slices.Contains(audience.Players, player)
}

// VisibleTo reports whether a player may see the entity. Players always see themselves.
func (e *Entity) VisibleTo(player string) bool {
	return Includes(e.Audience, player) || e.Player != nil && e.Owner == player
}

// Encode returns the stored form.
func (e *Entity) Encode() []byte {
	traits, records := e.FieldsSince(0, nil)
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(&pb.Entity{
		Id: e.ID, Generation: e.Generation, Type: e.Type, Owner: e.Owner,
		Motion: wire.AppendMotion(nil, &e.Motion), Traits: traits, Records: records,
		Player: e.Player, Audience: e.Audience, Everywhere: e.Everywhere, Placeless: e.Placeless, Unborn: e.Unborn,
	})
	if err != nil {
		// Only text that is not UTF-8 can fail, and every way in refuses that.
		panic(fmt.Sprintf("encoding entity %d: %v", e.ID, err))
	}
	return data
}

// Decode reads the stored form. It keeps traits and records whether or not the game knows them.
func Decode(data []byte) (*Entity, error) {
	var stored pb.Entity
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("stored entity: %w", err)
	}
	e := &Entity{
		ID: stored.Id, Generation: stored.Generation, Type: stored.Type, Owner: stored.Owner,
		Player: stored.Player, Audience: stored.Audience,
		Everywhere: stored.Everywhere, Placeless: stored.Placeless, Unborn: stored.Unborn,
	}
	if _, err := wire.ReadMotion(stored.Motion, &e.Motion); err != nil {
		return nil, fmt.Errorf("motion of stored entity %d: %w", e.ID, err)
	}
	e.Merge(stored.Traits, stored.Records)
	return e, nil
}

// DecodeAll reads several stored entities.
func DecodeAll(stored [][]byte) ([]*Entity, error) {
	all := make([]*Entity, len(stored))
	for i, data := range stored {
		var err error
		if all[i], err = Decode(data); err != nil {
			return nil, err
		}
	}
	return all, nil
}
