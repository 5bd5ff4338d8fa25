package vault

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// MarkErasing keeps a character from leaving the vault for anything but its erasure. If the player has none, it
// stores one that is erased already, which fails a creation that is on its way.
//
// stillDoomed runs between the read and the write. So a late caller cannot mark a character that was made since.
func (v Vault) MarkErasing(ctx context.Context, player string, stillDoomed func() error) (*pb.Character, error) {
	entry, err := store.Update(ctx, v.Players, KeyPrefix+player, func(current store.Entry) ([]byte, error) {
		if err := stillDoomed(); err != nil {
			return nil, err
		}
		c, err := Decode(current)
		if err != nil {
			return nil, err
		}
		c.Erasing = true
		c.Erased = c.Erased || current.Value == nil
		return proto.Marshal(c)
	})
	if err != nil {
		return nil, err
	}
	return Decode(entry)
}

// checkErasing refuses to release a character that is being erased for anything else, and any other for that.
func checkErasing(c *pb.Character, source *pb.Source) error {
	switch {
	case c.Erasing && !source.GetErases():
		return refusal.New(refusal.NotFound, "the character is being erased")
	case !c.Erasing && source.GetErases():
		return refusal.New(refusal.NotFound, "the character is not to be erased")
	}
	return nil
}

// noteErased comes when all that rests in a character's key has left for its erasure.
func noteErased(c *pb.Character) {
	c.Erased = true
	for _, stored := range c.Resting {
		if e, err := entity.Decode(stored); err == nil && e.Parcel == nil && e.ID != c.Entity {
			c.Carried = append(c.Carried, e.ID)
		}
	}
}

// Forget removes the key of an erased character, after the index entries that only it can name.
func (v Vault) Forget(ctx context.Context, player string, erased *pb.Character) error {
	for _, id := range append([]uint64{erased.Entity}, erased.Carried...) {
		if err := v.unindex(ctx, id, player); err != nil {
			return err
		}
	}
	filler, err := proto.Marshal(&pb.Character{Erasing: true, Erased: true})
	if err != nil {
		return err
	}
	return store.RemoveIf(ctx, v.Players, KeyPrefix+player, filler, func(current store.Entry) (bool, error) {
		c, err := Decode(current)
		if err == nil && c.Entity == erased.Entity && !c.Erased {
			// The read was stale.
			return false, store.ErrBusy
		}
		return c.GetErased() && (c.Entity == erased.Entity || c.Entity == 0), err
	})
}

func (v Vault) unindex(ctx context.Context, id uint64, player string) error {
	if id == 0 {
		return nil
	}
	return store.RemoveIf(ctx, v.Players, migration.VaultOf(id), []byte(player), func(current store.Entry) (bool, error) {
		return string(current.Value) == player, nil
	})
}
