package migration

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// Tickets is one holder's part in the migrations that are under way. Areas and the vault both keep theirs in it.
//
// A seat promises room to arrivals, and an escrow keeps departures frozen. Each has a number, and a record
// counts for a ticket only if it names that number. So a ticket that a late, repeated call has made for a
// migration that is over moves nothing. The holder must store its tickets before it answers any call.
type Tickets struct {
	Holder  *pb.Holder
	Seats   []*pb.Seat
	Escrows []*pb.Escrow
	// Last is the highest number that the holder may have given.
	Last uint64
}

// Seat returns the number of a migration's seat. If it has none yet, admit fills in a new one, or refuses it.
func (t *Tickets) Seat(migration string, admit func(*pb.Seat) error) (ticket uint64, err error) {
	if i := t.seatIndex(migration); i >= 0 {
		return t.Seats[i].Ticket, nil
	}
	seat := &pb.Seat{Migration: migration}
	if err := admit(seat); err != nil {
		return 0, err
	}
	t.Last++
	seat.Ticket = t.Last
	t.Seats = append(t.Seats, seat)
	return seat.Ticket, nil
}

// Escrow returns a migration's escrow. If it has none yet, freeze fills in a new one, or refuses it.
func (t *Tickets) Escrow(migration string, freeze func(*pb.Escrow) error) (*pb.Escrow, error) {
	if i := t.escrowIndex(migration); i >= 0 {
		return t.Escrows[i], nil
	}
	escrow := &pb.Escrow{Migration: migration}
	if err := freeze(escrow); err != nil {
		return nil, err
	}
	t.Last++
	escrow.Ticket = t.Last
	t.Escrows = append(t.Escrows, escrow)
	return escrow, nil
}

// Settle ends the tickets of a decided migration, and returns their numbers. endEscrow must drop the entities
// if they have moved, and otherwise thaw them. arrive takes in those of a committed seat; if it fails, the seat stays.
func (t *Tickets) Settle(m *pb.Migration, endEscrow func(e *pb.Escrow, moved bool), arrive func(*pb.Seat) error) (ended []uint64, err error) {
	if m.Status == pb.Migration_OPEN {
		return nil, refusal.New(refusal.Invalid, "migration %s is not decided", m.Id)
	}
	// The escrow goes first, for a migration from a holder to itself.
	if i := t.escrowIndex(m.Id); i >= 0 {
		escrow := t.Escrows[i]
		endEscrow(escrow, NamesEscrow(m, t.Holder, escrow.Ticket))
		t.Escrows = slices.Delete(t.Escrows, i, i+1)
		ended = append(ended, escrow.Ticket)
	}
	if i := t.seatIndex(m.Id); i >= 0 {
		seat := t.Seats[i]
		if NamesSeat(m, seat.Ticket) {
			if err := arrive(seat); err != nil {
				return ended, refusal.New(refusal.Internal, "migration %s: %v", m.Id, err)
			}
		}
		t.Seats = slices.Delete(t.Seats, i, i+1)
		ended = append(ended, seat.Ticket)
	}
	return ended, nil
}

// All yields each ticket's number with its migration's id, the seats first.
func (t *Tickets) All(yield func(ticket uint64, migration string) bool) {
	for _, seat := range t.Seats {
		if !yield(seat.Ticket, seat.Migration) {
			return
		}
	}
	for _, escrow := range t.Escrows {
		if !yield(escrow.Ticket, escrow.Migration) {
			return
		}
	}
}

func (t *Tickets) seatIndex(migration string) int {
	return slices.IndexFunc(t.Seats, func(s *pb.Seat) bool { return s.Migration == migration })
}

func (t *Tickets) escrowIndex(migration string) int {
	return slices.IndexFunc(t.Escrows, func(e *pb.Escrow) bool { return e.Migration == migration })
}
