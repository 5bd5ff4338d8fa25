package vault

import (
	"context"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// maxSeats bounds the seats that dead routers can leave on one character.
const maxSeats = 16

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
			answer.Seat, refused = seat(c, player, kind.Seat)
		case *pb.HolderCall_Release:
			answer.Release, refused = release(c, player, kind.Release)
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

// SettleTickets decides every migration that holds a ticket of the character, and settles it here.
// The vault has no clock of its own, so whoever has waited too long for it calls this.
func (v Vault) SettleTickets(ctx context.Context, player string, c *pb.Character) error {
	for _, id := range ticketsOf(c, player).All {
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

// ticketsOf returns a character's tickets. After a change to them, storeTickets must put them back.
func ticketsOf(c *pb.Character, player string) *migration.Tickets {
	tickets := &migration.Tickets{Holder: &pb.Holder{Vault: player}, Seats: c.Seats, Last: c.LastTicket}
	if c.Escrow != nil {
		tickets.Escrows = []*pb.Escrow{c.Escrow}
	}
	return tickets
}

func storeTickets(c *pb.Character, tickets *migration.Tickets) {
	c.Seats = tickets.Seats
	c.LastTicket = tickets.Last
	c.Escrow = nil
	if len(tickets.Escrows) > 0 {
		c.Escrow = tickets.Escrows[0]
	}
}

func seat(c *pb.Character, player string, m *pb.Migration) (uint64, error) {
	// What arrives replaces what rests here, so anything else would lose an entity.
	mail := m.Cause == migration.CauseMessage
	if len(m.Sources) != 1 || m.Sources[0].Partial || !mail && slices.Index(m.Sources[0].Entities, c.Entity) != 0 {
		return 0, refusal.New(refusal.Invalid, "the vault takes one whole source, which starts with entity %d", c.Entity)
	}
	tickets := ticketsOf(c, player)
	defer storeTickets(c, tickets)
	return tickets.Seat(m.Id, func(s *pb.Seat) error {
		if len(c.Seats) >= maxSeats {
			return refusal.New(refusal.Busy, "the character has %d logouts under way", maxSeats)
		}
		if mail {
			s.Sender = m.Sources[0].Sender
			return takesMail(c, m.Sources[0])
		}
		s.Players = 1
		return nil
	})
}

func release(c *pb.Character, player string, call *pb.ReleaseCall) (*pb.Release, error) {
	if err := checkErasing(c, call.Source); err != nil {
		return nil, err
	}
	wakes := call.Source.GetWakes()
	switch {
	case len(c.Resting) == 0:
		return nil, refusal.New(refusal.NotHere, "the character is not in the vault")
	case c.WokenIn != "":
		return nil, ErrWoken
	case !wakes && slices.ContainsFunc(c.Seats, forMail):
		return nil, refusal.New(refusal.Busy, "mail is arriving for the character")
	}
	// Whatever can refuse comes before the escrow: a router does not tell of its abort to a holder that has refused.
	released := &pb.Release{State: c.Resting, Travellers: []*pb.Traveller{{Player: player, Generation: c.Generation + 1, Entity: c.Entity}}}
	if wakes {
		state, err := wokenState(c)
		if err != nil {
			return nil, err
		}
		// It has no traveller, since the player's area stays as it is: none.
		released = &pb.Release{State: state}
	}
	tickets := ticketsOf(c, player)
	defer storeTickets(c, tickets)
	escrow, err := tickets.Escrow(call.Migration, func(e *pb.Escrow) error {
		if c.Escrow != nil {
			return refusal.New(refusal.Busy, "the character is migrating already")
		}
		if wakes {
			e.Entities = []uint64{c.Entity}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	released.Ticket = escrow.Ticket
	return released, nil
}

func settle(c *pb.Character, player string, m *pb.Migration) error {
	tickets := ticketsOf(c, player)
	defer storeTickets(c, tickets)
	endEscrow := func(e *pb.Escrow, moved bool) {
		if moved && IsWaking(e) {
			c.WokenIn = m.Target.Area
		} else if moved {
			if m.Cause == migration.CauseErase {
				noteErased(c)
			}
			c.Resting = nil
			c.AwaitedUntilUnixMs = 0
			noteDeparture(c, player, m)
		}
	}
	arrive := func(s *pb.Seat) error {
		arrived, err := entity.DecodeAll(m.Sources[0].Release.GetState())
		if err != nil {
			return err
		}
		if !forMail(s) {
			// The character's return proves that any escrow still here was committed.
			tickets.Escrows = nil
			if m.Cause == migration.CauseRest {
				takeBack(c, arrived[0])
				return nil
			}
			c.Resting = nil
			c.Area = ""
			c.Room = m.Sources[0].Holder.Room
			c.Generation = arrived[0].Generation + 1
		}
		for _, e := range arrived {
			e.Generation++
			c.Resting = append(c.Resting, e.Encode())
		}
		return nil
	}
	_, err := tickets.Settle(m, endEscrow, arrive)
	return err
}
