// Package vault holds offline players. A character's key in the players bucket is its journal:
// every step is one compare-and-set of that key.
package vault

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// KeyPrefix starts the key of every character; the player id follows.
const KeyPrefix = "character."

// Vault reads and writes characters.
type Vault struct {
	Players    store.Bucket
	Migrations store.Bucket
	// Recent, if set, spares the read before a write that soon follows another, or a Get.
	Recent *store.Recent
}

// Get returns a character, or an error matching store.ErrNotFound.
func (v Vault) Get(ctx context.Context, player string) (*pb.Character, error) {
	entry, err := v.Players.Get(ctx, KeyPrefix+player)
	if err != nil {
		return nil, err
	}
	v.Recent.Note(ctx, entry)
	return Decode(entry)
}

// Decode reads a stored character.
func Decode(entry store.Entry) (*pb.Character, error) {
	c := &pb.Character{}
	if err := proto.Unmarshal(entry.Value, c); err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Key, err)
	}
	return c, nil
}

// Create makes a character that rests in the vault, unless the player has one already.
// Creating the key is what makes the entity, so there is never a second.
//
// stillWanted, if not nil, runs between the read and the write. An erasure writes the key after it has made that fail.
func (v Vault) Create(ctx context.Context, e *entity.Entity, stillWanted func() error) (*pb.Character, error) {
	// Durable messages find the vault by the entity. If this one is never made, nobody has its id.
	if err := v.index(ctx, e.ID, e.Owner); err != nil {
		return nil, err
	}
	entry, err := store.Update(ctx, v.Players, KeyPrefix+e.Owner, func(current store.Entry) ([]byte, error) {
		if c, err := Decode(current); err != nil || current.Value != nil && !c.Erased {
			return nil, err
		}
		if stillWanted != nil {
			if err := stillWanted(); err != nil {
				return nil, err
			}
		}
		return proto.Marshal(&pb.Character{Entity: e.ID, Name: e.Player.Name, Resting: [][]byte{e.Encode()}})
	})
	if err != nil {
		if !errors.Is(err, store.ErrUnknown) {
			_ = v.unindex(ctx, e.ID, e.Owner)
		}
		return nil, err
	}
	return Decode(entry)
}

var errUnchanged = errors.New("unchanged")

// update writes even if change changes nothing, unless that returns errUnchanged:
// only a write proves that what was read is current.
func (v Vault) update(ctx context.Context, player string, change func(*pb.Character) error) error {
	_, err := v.Recent.Update(ctx, v.Players, KeyPrefix+player, func(current store.Entry) ([]byte, error) {
		if current.Value == nil {
			return nil, fmt.Errorf("player %s: %w", player, store.ErrNotFound)
		}
		c, err := Decode(current)
		if err == nil {
			err = change(c)
		}
		if err != nil {
			return nil, err
		}
		return proto.Marshal(c)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func noteDeparture(c *pb.Character, player string, m *pb.Migration) {
	for _, source := range m.Sources {
		for _, traveller := range source.Release.GetTravellers() {
			if traveller.Player == player {
				note(c, traveller.Generation, m.Target)
			}
		}
	}
}

func note(c *pb.Character, generation uint64, at *pb.Holder) bool {
	if generation <= c.Generation {
		return false
	}
	c.Area = at.Area
	c.Room = at.Room
	c.Generation = generation
	return true
}

// NoteArrival records a player's area, never lowering the generation.
func (v Vault) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	// A record that does not show the player's previous move has been written by someone else since.
	remembered := v.Recent.Take(ctx, KeyPrefix+traveller.Player)
	if c, err := Decode(remembered); err == nil && c.Generation+1 == traveller.Generation {
		v.Recent.Note(ctx, remembered)
	}
	return v.update(ctx, traveller.Player, func(c *pb.Character) error {
		isErasedOne := traveller.Entity != 0 && traveller.Entity != c.Entity
		if isErasedOne || !note(c, traveller.Generation, at) {
			return errUnchanged
		}
		return nil
	})
}

// Rename changes the name in a character's record. Its entity is renamed by the area that it next joins.
func (v Vault) Rename(ctx context.Context, player, name string) error {
	return v.update(ctx, player, func(c *pb.Character) error {
		c.Name = name
		return nil
	})
}
