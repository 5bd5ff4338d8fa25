// Package vault holds offline players. A character's key in the players bucket is its journal:
// every step is one compare-and-set of that key.
package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// KeyPrefix starts the key of every character; the player id follows.
const KeyPrefix = "character."

// maxSeats bounds the seats that dead routers can leave on one character.
const maxSeats = 16

// Vault reads and writes characters.
type Vault struct {
	Players    store.Bucket
	Migrations store.Bucket
}

// Get returns a character, or an error matching store.ErrNotFound.
func (v Vault) Get(ctx context.Context, player string) (*pb.Character, error) {
	entry, err := v.Players.Get(ctx, KeyPrefix+player)
	if err != nil {
		return nil, err
	}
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
func (v Vault) Create(ctx context.Context, e *entity.Entity) (*pb.Character, error) {
	// Durable messages find the vault by the entity. If this one is never made, nobody has its id.
	if err := v.index(ctx, e.ID, e.Owner); err != nil {
		return nil, err
	}
	entry, err := store.Update(ctx, v.Players, KeyPrefix+e.Owner, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(&pb.Character{Entity: e.ID, Name: e.Player.Name, Resting: [][]byte{e.Encode()}})
	})
	if err != nil {
		return nil, err
	}
	return Decode(entry)
}

var errUnchanged = errors.New("unchanged")

// update writes even if change changes nothing, unless that returns errUnchanged:
// only a write proves that what was read is current.
func (v Vault) update(ctx context.Context, player string, change func(*pb.Character) error) error {
	_, err := store.Update(ctx, v.Players, KeyPrefix+player, func(current store.Entry) ([]byte, error) {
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

// Call answers a router as an area would.
func (v Vault) Call(ctx context.Context, call *pb.HolderCall) (answer *pb.HolderAnswer, err error) {
	player := call.Holder.GetVault()
	if migration.IsVaultOf(player) {
		entry, err := v.Players.Get(ctx, player)
		if errors.Is(err, store.ErrNotFound) {
			return migration.Refused(refusal.New(refusal.NotFound, "the vault has never had that entity")), nil
		} else if err != nil {
			return nil, err
		}
		player = string(entry.Value)
	}
	err = v.update(ctx, player, func(c *pb.Character) error {
		answer = &pb.HolderAnswer{}
		var refused error
		switch kind := call.Kind.(type) {
		case *pb.HolderCall_Seat:
			answer.Seat, refused = seat(c, kind.Seat)
		case *pb.HolderCall_Release:
			answer.Release, refused = release(c, player, kind.Release.Migration)
		case *pb.HolderCall_Settle:
			if err := v.indexCarried(ctx, c, player, kind.Settle); err != nil {
				return err
			}
			refused = settle(c, player, kind.Settle)
		default:
			refused = refusal.New(refusal.Invalid, "the vault does not know the call")
		}
		if refused != nil {
			answer = migration.Refused(refused)
		}
		return nil
	})
	return answer, err
}

func seat(c *pb.Character, m *pb.Migration) (uint64, error) {
	// What arrives replaces what rests here, so anything else would lose an entity.
	mail := m.Cause == migration.CauseMessage
	if len(m.Sources) != 1 || m.Sources[0].Partial || !mail && slices.Index(m.Sources[0].Entities, c.Entity) != 0 {
		return 0, refusal.New(refusal.Invalid, "the vault takes one whole source, which starts with entity %d", c.Entity)
	}
	if i := slices.IndexFunc(c.Seats, func(s *pb.Seat) bool { return s.Migration == m.Id }); i >= 0 {
		return c.Seats[i].Ticket, nil
	}
	if len(c.Seats) >= maxSeats {
		return 0, refusal.New(refusal.Busy, "the character has %d logouts under way", maxSeats)
	}
	s := &pb.Seat{Migration: m.Id, Players: 1}
	if mail {
		if err := takesMail(c, m.Sources[0]); err != nil {
			return 0, err
		}
		s.Players = 0
		s.Sender = m.Sources[0].Sender
	}
	c.LastTicket++
	s.Ticket = c.LastTicket
	c.Seats = append(c.Seats, s)
	return s.Ticket, nil
}

func release(c *pb.Character, player, id string) (*pb.Release, error) {
	switch {
	case len(c.Resting) == 0:
		return nil, refusal.New(refusal.NotHere, "the character is not in the vault")
	case slices.ContainsFunc(c.Seats, forMail):
		return nil, refusal.New(refusal.Busy, "mail is arriving for the character")
	case c.Escrow == nil:
		c.LastTicket++
		c.Escrow = &pb.Escrow{Migration: id, Ticket: c.LastTicket}
	case c.Escrow.Migration != id:
		return nil, refusal.New(refusal.Busy, "the character is migrating already")
	}
	return &pb.Release{
		Ticket: c.Escrow.Ticket, State: c.Resting,
		Travellers: []*pb.Traveller{{Player: player, Generation: c.Generation + 1}},
	}, nil
}

func settle(c *pb.Character, player string, m *pb.Migration) error {
	if m.Status == pb.Migration_OPEN {
		return refusal.New(refusal.Invalid, "migration %s is not decided", m.Id)
	}
	if c.Escrow.GetMigration() == m.Id {
		if migration.NamesEscrow(m, &pb.Holder{Vault: player}, c.Escrow.Ticket) {
			c.Resting = nil
			noteDeparture(c, player, m)
		}
		c.Escrow = nil
	}
	i := slices.IndexFunc(c.Seats, func(s *pb.Seat) bool { return s.Migration == m.Id })
	if i < 0 {
		return nil
	}
	if migration.NamesSeat(m, c.Seats[i].Ticket) {
		arrived, err := entity.DecodeAll(m.Sources[0].Release.GetState())
		if err != nil {
			return refusal.New(refusal.Internal, "migration %s: %v", m.Id, err)
		}
		// The character's return proves that any escrow still here was committed.
		if !forMail(c.Seats[i]) {
			c.Resting = nil
			c.Escrow = nil
			c.Area = ""
			c.Room = m.Sources[0].Holder.Room
			c.Generation = arrived[0].Generation + 1
		}
		for _, e := range arrived {
			e.Generation++
			c.Resting = append(c.Resting, e.Encode())
		}
	}
	c.Seats = slices.Delete(c.Seats, i, i+1)
	return nil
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
	return v.update(ctx, traveller.Player, func(c *pb.Character) error {
		if !note(c, traveller.Generation, at) {
			return errUnchanged
		}
		return nil
	})
}

// SettleTickets decides every migration that holds a ticket of the character, and settles it here.
// The vault has no clock of its own, so whoever has waited too long for it calls this.
func (v Vault) SettleTickets(ctx context.Context, player string, c *pb.Character) error {
	var ids []string
	for _, s := range c.Seats {
		ids = append(ids, s.Migration)
	}
	if c.Escrow != nil {
		ids = append(ids, c.Escrow.Migration)
	}
	for _, id := range ids {
		m, _, err := migration.Decide(ctx, v.Migrations, id)
		if err == nil {
			err = v.update(ctx, player, func(c *pb.Character) error {
				if err := v.indexCarried(ctx, c, player, m); err != nil {
					return err
				}
				return settle(c, player, m)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
