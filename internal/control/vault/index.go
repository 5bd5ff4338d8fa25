package vault

import (
	"context"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Durable messages know only their addressee's id. So the players bucket also holds, for each character
// and each thing that has been carried to the vault, the player in whose key to look for it.

// Presence is what the vault knows of an entity.
type Presence struct {
	// Resting is set if the entity is in the vault, and Character if it is a player's that is not erased, wherever it is.
	Resting, Character bool
}

// Find looks an entity up by its id.
func (v Vault) Find(ctx context.Context, id uint64) (Presence, error) {
	entry, err := v.Players.Get(ctx, migration.VaultOf(id))
	var c *pb.Character
	if err == nil {
		c, err = v.Get(ctx, string(entry.Value))
	}
	if errors.Is(err, store.ErrNotFound) {
		return Presence{}, nil
	} else if err != nil {
		return Presence{}, err
	}
	return Presence{Resting: rests(c, id), Character: c.Entity == id && !c.Erased}, nil
}

func (v Vault) index(ctx context.Context, id uint64, player string) error {
	_, err := store.Update(ctx, v.Players, migration.VaultOf(id), func(current store.Entry) ([]byte, error) {
		if string(current.Value) == player {
			return nil, nil
		}
		return []byte(player), nil
	})
	return err
}

// indexCarried comes before a logout is settled, so that what it brings can be found as soon as it rests.
func (v Vault) indexCarried(ctx context.Context, c *pb.Character, player string, m *pb.Migration) error {
	logout := func(s *pb.Seat) bool {
		return s.Migration == m.GetId() && !forMail(s) && migration.NamesSeat(m, s.Ticket)
	}
	if !slices.ContainsFunc(c.Seats, logout) {
		return nil
	}
	for _, stored := range m.Sources[0].Release.GetState() {
		if id := entity.StoredID(stored); id != c.Entity {
			if err := v.index(ctx, id, player); err != nil {
				return err
			}
		}
	}
	return nil
}
