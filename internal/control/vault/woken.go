package vault

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A character is woken for a call by migrating alone to a shard. Its mailbox and what it carries stay here,
// and so does a copy of it, for whoever only reads. Nothing else leaves the vault until the character is back.

// awaitFor is how long one request of a login keeps a character from being woken.
const awaitFor = 3 * time.Second

// ErrWoken refuses what must wait until a woken character is back in the vault.
var ErrWoken = refusal.New(refusal.Busy, "the character was woken for a call, and its shard has not sent it back yet")

// IsWaking reports whether an escrow is for a wake, and so holds nothing but the character. It may be nil.
func IsWaking(escrow *pb.Escrow) bool { return len(escrow.GetEntities()) > 0 }

// IsLeaving reports whether all that rests with a character may be on its way out of the vault, as for a login.
func IsLeaving(c *pb.Character) bool { return c.Escrow != nil && !IsWaking(c.Escrow) }

// Await keeps a character from being woken for a while, so that a stream of calls cannot starve a login.
// Whoever has been refused as busy calls it before each new try. It writes about once a second.
func (v Vault) Await(ctx context.Context, player string, now time.Time) error {
	return v.update(ctx, player, func(c *pb.Character) error {
		if len(c.Resting) == 0 || c.AwaitedUntilUnixMs > now.Add(awaitFor-time.Second).UnixMilli() {
			return errUnchanged
		}
		c.AwaitedUntilUnixMs = now.Add(awaitFor).UnixMilli()
		return nil
	})
}

// wokenState returns what a wake releases: the character, with a note of how much it carries.
func wokenState(c *pb.Character) ([][]byte, error) {
	resting, err := entity.DecodeAll(c.Resting)
	if err != nil {
		return nil, refusal.New(refusal.Internal, "%v", err)
	}
	character := resting[0]
	for _, e := range resting[1:] {
		if e.Parcel == nil {
			character.Player.CarriedBytes += uint32(e.AttachedSize())
		}
	}
	return [][]byte{character.Encode()}, nil
}

// takeBack puts a character that was woken in the place of its copy. Its room stays as it is remembered.
func takeBack(c *pb.Character, character *entity.Entity) {
	character.Generation++
	character.Player.CarriedBytes = 0
	// A stale read may show no copy. Its write then fails.
	c.Resting = slices.Replace(c.Resting, 0, min(1, len(c.Resting)), character.Encode())
	c.Generation = character.Generation
	c.WokenIn = ""
}
