package holder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// patienceSeconds is how long a ticket waits for a router before the holder decides by itself.
	patienceSeconds = 1
	maxTickets      = 1024
	// maxWaitingAnswers bounds calls held up by a stalled journal. Callers ask again.
	maxWaitingAnswers = 4096
)

// ErrUnknownCall refuses a call of a kind that neither the holder nor its extension knows.
var ErrUnknownCall = refusal.New(refusal.Invalid, "this host does not know the call")

// Tickets is the holder's part in migrations. migration.Tickets has the rules, which the vault shares.
// This freezes, hands out and takes in the entities.
type Tickets struct {
	holder *Holder
	held   migration.Tickets
	// overdueAt holds for each ticket the tick on which the holder stops waiting for the router.
	overdueAt map[uint64]uint64
	// Arrived and Departed count entities under this epoch.
	Arrived, Departed uint64
}

// Answer is the answer to a call, for the address that came with it.
type Answer struct {
	ReplyTo string
	Answer  *pb.HolderAnswer
}

func newTickets(h *Holder) Tickets {
	// Every takeover raises the epoch, so no ticket is given twice.
	held := migration.Tickets{Holder: &pb.Holder{Area: h.ID}, Last: h.Epoch << migration.EpochShift}
	return Tickets{holder: h, held: held, overdueAt: map[uint64]uint64{}}
}

// Len counts the seats and escrows.
func (tk *Tickets) Len() int { return len(tk.held.Seats) + len(tk.held.Escrows) }

// Seats returns the seats, for reading.
func (tk *Tickets) Seats() []*pb.Seat { return tk.held.Seats }

// Call handles a question between two ticks. Even a refusal is answered only after the next
// append, so that a host that has been replaced answers nothing.
func (tk *Tickets) Call(call *pb.HolderCall, replyTo string) {
	h := tk.holder
	if tk.Backlogged() {
		return
	}
	answer := &pb.HolderAnswer{}
	var err error
	switch kind := call.Kind.(type) {
	case *pb.HolderCall_Seat:
		answer.Seat, err = tk.seat(kind.Seat)
	case *pb.HolderCall_Release:
		answer.Release, err = tk.release(kind.Release)
	case *pb.HolderCall_Settle:
		err = tk.Settle(kind.Settle)
	case *pb.HolderCall_Checkpoint:
		h.Journal.needsCheckpoint = true
	default:
		err = h.extend.Migrations.Answer(call, answer)
	}
	switch {
	case errors.Is(err, errUnpublished):
		h.Outboxes.postpone(call, replyTo)
	case err != nil:
		tk.AnswerOnceSaved(replyTo, migration.Refused(err))
	default:
		tk.AnswerOnceSaved(replyTo, answer)
	}
}

// Backlogged reports whether as many answers wait for the journal as may. A call is then dropped, and its caller asks again.
func (tk *Tickets) Backlogged() bool {
	return len(tk.holder.Journal.waiting.answers) >= maxWaitingAnswers
}

// AnswerNow is for what another holder has saved, and so stays true even if this one has been replaced.
func (tk *Tickets) AnswerNow(replyTo string, answer *pb.HolderAnswer) {
	effects := &tk.holder.effects
	effects.Answers = append(effects.Answers, Answer{replyTo, answer})
}

// AnswerOnceSaved answers a call when the journal has all that has happened so far.
func (tk *Tickets) AnswerOnceSaved(replyTo string, answer *pb.HolderAnswer) {
	j := &tk.holder.Journal
	j.waiting.answers = append(j.waiting.answers, Answer{replyTo, answer})
	j.Hurry()
}

func (tk *Tickets) seat(m *pb.Migration) (uint64, error) {
	h := tk.holder
	ticket, err := tk.held.Seat(m.Id, func(seat *pb.Seat) error {
		for _, source := range m.Sources {
			// Those who are here already keep the places that they have.
			if source.Holder.GetArea() != h.ID {
				seat.Players += source.Players
				seat.Entities += uint32(len(source.Entities))
			}
		}
		return h.extend.Migrations.Admit(m, seat)
	})
	if err == nil {
		tk.startWaiting(ticket, patienceSeconds)
	}
	return ticket, err
}

// CheckCapacity refuses a new seat that could take the holder past MaxEntities.
func (tk *Tickets) CheckCapacity(seat *pb.Seat) error {
	entities := len(tk.holder.ordered) + int(seat.Entities)
	for _, s := range tk.held.Seats {
		entities += int(s.Entities)
	}
	if entities > MaxEntities {
		return refusal.New(refusal.AreaFull, "%s is full: it holds %d entities", tk.holder.Name, MaxEntities)
	}
	return nil
}

// CheckSeats refuses a new seat if the holder has as many as it may.
func (tk *Tickets) CheckSeats() error {
	if len(tk.held.Seats) >= maxTickets {
		return refusal.New(refusal.Busy, "%s has %d arrivals under way", tk.holder.Name, maxTickets)
	}
	return nil
}

// Settle acts on a decided migration. It does nothing where the holder has no ticket of it.
func (tk *Tickets) Settle(m *pb.Migration) error {
	ended, err := tk.held.Settle(m,
		func(e *pb.Escrow, moved bool) { tk.settleEscrow(e, m, moved) },
		func(*pb.Seat) error { return tk.arrive(m) })
	for _, ticket := range ended {
		delete(tk.overdueAt, ticket)
		tk.holder.Journal.Hurry()
	}
	if len(ended) > 0 && tk.bringsAwaitedParcels(m) {
		tk.holder.Parcels.DeliverNow()
	}
	return err
}

// bringsAwaitedParcels is true of calls and answers that come to this holder, of all parcels to or from a shard,
// and of a character that is woken for some.
func (tk *Tickets) bringsAwaitedParcels(m *pb.Migration) bool {
	h := tk.holder
	awaited := m.Cause == migration.CauseMessage || m.Cause == migration.CauseWake
	arrived := m.Status == pb.Migration_COMMITTED && awaited && m.Target.GetArea() == h.ID
	if !arrived {
		return false
	}
	return h.IsShard() || m.Sources[0].Holder.GetRoom() == entity.ShardRoom || slices.ContainsFunc(m.Sources[0].Entities, func(id uint64) bool {
		r := h.Find(id)
		return r != nil && r.Parcel != nil && (isOfCall(r.Parcel) || r.Parcel.Kind == pb.Parcel_ANSWER)
	})
}

// startWaiting leaves a ticket that is waiting already as it is.
func (tk *Tickets) startWaiting(ticket uint64, seconds float64) {
	if _, waiting := tk.overdueAt[ticket]; !waiting {
		clock := &tk.holder.Clock
		tk.overdueAt[ticket] = clock.Tick + clock.Ticks(seconds)
	}
}

// FindOverdue lists in the effects the migrations whose routers have taken too long.
func (tk *Tickets) FindOverdue() {
	h := tk.holder
	for ticket, id := range tk.held.All {
		if h.Clock.Tick >= tk.overdueAt[ticket] {
			tk.overdueAt[ticket] = h.Clock.Tick + h.Clock.Ticks(patienceSeconds)
			h.effects.Overdue = append(h.effects.Overdue, id)
		}
	}
}

func (tk *Tickets) restore(last *pb.Entry) error {
	tk.held.Seats = last.Seats
	tk.held.Escrows = last.Escrows
	for ticket := range tk.held.All {
		tk.startWaiting(ticket, 0.25)
	}
	for _, e := range last.Escrows {
		for _, id := range e.Entities {
			r := tk.holder.Find(id)
			if r == nil {
				return fmt.Errorf("the escrow of migration %s names entity %d, which the journal lacks", e.Migration, id)
			}
			r.Frozen = true
			tk.holder.Timers.schedule(r)
		}
	}
	return nil
}
