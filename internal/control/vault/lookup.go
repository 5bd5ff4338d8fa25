package vault

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// proofPrefix starts the keys that exist only for a moment, to prove that a read is fresh.
const proofPrefix = "proof."

var errStale = errors.New("the vault's answer is out of date")

// LookUp says where a character is. Most answers come from plain reads, and may be stale. Those that
// get any call refused are proven by a write. A player's id must be one token of a key.
func (v Vault) LookUp(ctx context.Context, sought *pb.Sought, now time.Time) (*pb.Sighting, error) {
	if sighting := v.peekInRoom(ctx, sought, now); sighting != nil {
		return sighting, nil
	}
	player, err := v.playerOf(ctx, sought)
	var c *pb.Character
	if err == nil {
		c, err = v.readCharacter(ctx, player, sought.NeedsProof)
	}
	if errors.Is(err, store.ErrNotFound) {
		return &pb.Sighting{State: pb.Sighting_NO_CHARACTER}, nil
	} else if err != nil {
		return nil, err
	}
	if sought.Overdue && c.Escrow != nil {
		v.settleIfAbandoned(ctx, player, c.Escrow)
	}
	sighting := sight(c, player, sought.Entity, now)
	isStranger := sighting.State == pb.Sighting_NO_CHARACTER && sought.NeedsProof
	if c.Erased || isStranger || sighting.State == pb.Sighting_UNBORN || sighting.State == pb.Sighting_CARRIED {
		err = v.update(ctx, player, func(current *pb.Character) error {
			sighting = sight(current, player, sought.Entity, now)
			return nil
		})
	}
	return sighting, err
}

// peekInRoom is the cheap way to find a player who is in a room. It returns nil for anyone else.
func (v Vault) peekInRoom(ctx context.Context, sought *pb.Sought, now time.Time) *pb.Sighting {
	players, canPeek := v.Players.(store.Peeker)
	if !canPeek || sought.Player == "" || sought.Overdue {
		return nil
	}
	entry, err := players.Peek(ctx, KeyPrefix+sought.Player)
	if err != nil {
		return nil
	}
	c, err := Decode(entry)
	if err != nil {
		return nil
	}
	if sighting := sight(c, sought.Player, sought.Entity, now); sighting.State == pb.Sighting_IN_ROOM {
		return sighting
	}
	return nil
}

func (v Vault) playerOf(ctx context.Context, sought *pb.Sought) (string, error) {
	if sought.Player != "" {
		return sought.Player, nil
	}
	entry, err := v.read(ctx, migration.VaultOf(sought.Entity), strconv.FormatUint(sought.Entity, 10), sought.NeedsProof)
	return string(entry.Value), err
}

func (v Vault) readCharacter(ctx context.Context, player string, needsProof bool) (*pb.Character, error) {
	entry, err := v.read(ctx, KeyPrefix+player, player, needsProof)
	if err != nil {
		return nil, err
	}
	return Decode(entry)
}

// read gets a key of two tokens, of which name is the second. If it needs proof that the key is missing,
// it writes a key beside it, and accepts only a list of both that shows this write.
func (v Vault) read(ctx context.Context, key, name string, needsProof bool) (store.Entry, error) {
	entry, err := v.Players.Get(ctx, key)
	if !needsProof || !errors.Is(err, store.ErrNotFound) {
		return entry, err
	}
	proof, err := store.Update(ctx, v.Players, proofPrefix+name, func(store.Entry) ([]byte, error) { return []byte{1}, nil })
	if err != nil {
		return store.Entry{}, err
	}
	entries, err := v.Players.List(ctx, "*."+name)
	// If this fails, the next proof of that name removes the key.
	_ = v.Players.Remove(ctx, proofPrefix+name, proof.Revision)
	if err != nil {
		return store.Entry{}, err
	}
	if i := slices.IndexFunc(entries, func(e store.Entry) bool { return e.Key == key }); i >= 0 {
		return entries[i], nil
	}
	if !slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Revision >= proof.Revision }) {
		return store.Entry{}, errStale
	}
	return store.Entry{}, store.ErrNotFound
}

// settleIfAbandoned ends an escrow that a late call has made after its migration was over. Routers see to all others.
func (v Vault) settleIfAbandoned(ctx context.Context, player string, escrow *pb.Escrow) {
	if _, err := v.Migrations.Get(ctx, escrow.Migration); errors.Is(err, store.ErrNotFound) {
		// The asker comes again if this fails.
		_ = v.SettleTickets(ctx, player, &pb.Character{Escrow: escrow})
	}
}

// sight reads a record for one of its entities, or with 0 for its character.
func sight(c *pb.Character, player string, id uint64, now time.Time) *pb.Sighting {
	isOther := id != 0 && id != c.Entity
	if c.Erased || isOther && !rests(c, id) {
		return &pb.Sighting{State: pb.Sighting_NO_CHARACTER}
	}
	sighting := &pb.Sighting{Player: player, Entity: c.Entity, Name: c.Name}
	switch {
	case IsLeaving(c) || c.Erasing:
		sighting.State = pb.Sighting_UNKNOWN
	case isOther:
		sighting.State = pb.Sighting_CARRIED
	case len(c.Resting) == 0:
		sighting.State = pb.Sighting_IN_ROOM
		sighting.Holder = &pb.Holder{Area: c.Area, Room: c.Room}
	case isUnborn(c):
		sighting.State = pb.Sighting_UNBORN
	default:
		sighting.State = pb.Sighting_RESTING
		sighting.Awaited = now.UnixMilli() < c.AwaitedUntilUnixMs
	}
	return sighting
}

func isUnborn(c *pb.Character) bool {
	character, err := entity.Decode(c.Resting[0])
	return err == nil && character.Unborn
}
