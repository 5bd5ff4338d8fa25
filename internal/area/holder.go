package area

import (
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// patienceSeconds is how long a ticket waits for a router before the area decides by itself.
	patienceSeconds = 1
	maxTickets      = 1024
	// maxWaitingAnswers bounds calls held up by a stalled journal. Callers ask again.
	maxWaitingAnswers = 4096
)

// holder is the area's part in migrations.
type holder struct {
	seats   []*seat
	escrows []*escrow
	tickets uint64
}

type seat struct {
	*pb.Seat
	overdueAt uint64
}

type escrow struct {
	*pb.Escrow
	overdueAt uint64
}

// Answer is the answer to a call, for the address that came with it.
type Answer struct {
	ReplyTo string
	Answer  *pb.HolderAnswer
}

// Call handles a router's or session's question between two ticks. Even a refusal is answered
// only after the next append, so that a host that has been replaced answers nothing.
func (a *Area) Call(call *pb.HolderCall, replyTo string) {
	if len(a.waiting.answers) >= maxWaitingAnswers {
		return
	}
	answer := &pb.HolderAnswer{}
	var err error
	switch kind := call.Kind.(type) {
	case *pb.HolderCall_Seat:
		answer.Seat, err = a.seat(kind.Seat)
	case *pb.HolderCall_Release:
		answer.Release, err = a.release(kind.Release)
	case *pb.HolderCall_Settle:
		err = a.Settle(kind.Settle)
	case *pb.HolderCall_Attach:
		err = a.attach(kind.Attach)
	default:
		err = refusal.New(refusal.Invalid, "this host does not know the call")
	}
	if err != nil {
		answer = migration.Refused(err)
	}
	a.waiting.answers, a.urgent = append(a.waiting.answers, Answer{replyTo, answer}), true
}

// newTicket is unique because every takeover raises the epoch.
func (a *Area) newTicket() uint64 {
	a.tickets++
	return a.Epoch<<40 | a.tickets
}

func (a *Area) seat(m *pb.Migration) (uint64, error) {
	wanted := &pb.Seat{Migration: m.Id}
	for _, source := range m.Sources {
		wanted.Players += source.Players
		wanted.Entities += uint32(len(source.Entities))
	}
	players, entities := len(a.players)+int(wanted.Players), len(a.residents)+int(wanted.Entities)
	for _, s := range a.seats {
		if s.Migration == m.Id {
			return s.Ticket, nil
		}
		players, entities = players+int(s.Players), entities+int(s.Entities)
	}
	switch {
	case wanted.Players > 0 && players > a.maxPlayers:
		return 0, refusal.New(refusal.AreaFull, "%s is full: it holds %d players", a.name(), a.maxPlayers)
	case entities > MaxEntities:
		return 0, refusal.New(refusal.AreaFull, "%s is full: it holds %d entities", a.name(), MaxEntities)
	case len(a.seats) >= maxTickets:
		return 0, refusal.New(refusal.Busy, "%s has %d arrivals under way", a.name(), maxTickets)
	}
	wanted.Ticket = a.newTicket()
	a.seats = append(a.seats, &seat{wanted, a.tick + a.ticks(patienceSeconds)})
	return wanted.Ticket, nil
}

func (a *Area) name() string {
	if own := geo.AreaByID(a.Map, a.ID); own != nil {
		return own.Name
	}
	return a.ID
}

func (a *Area) release(call *pb.ReleaseCall) (*pb.Release, error) {
	if i := slices.IndexFunc(a.escrows, func(e *escrow) bool { return e.Migration == call.Migration }); i >= 0 {
		return a.describe(a.escrows[i]), nil
	}
	if len(a.escrows) >= maxTickets {
		return nil, refusal.New(refusal.Busy, "%s has %d departures under way", a.name(), maxTickets)
	}
	leaving, err := a.chooseLeaving(call)
	if err != nil {
		return nil, err
	}
	e := &escrow{&pb.Escrow{Migration: call.Migration, Ticket: a.newTicket()}, a.tick + a.ticks(patienceSeconds)}
	for _, r := range leaving {
		encoded := r.encode()
		a.noteUnsaved(r, entity.ChangedDurable)
		r.frozen, r.encoded, e.Entities = true, encoded, append(e.Entities, r.ID)
	}
	a.escrows = append(a.escrows, e)
	return a.describe(e), nil
}

func (a *Area) chooseLeaving(call *pb.ReleaseCall) (leaving []*resident, err error) {
	room := int(call.MaxBytes)
	chosen := map[uint64]bool{}
	err = refusal.New(refusal.Invalid, "the migration names no entity")
	for _, id := range call.Source.GetEntities() {
		r := a.residents[id]
		switch {
		case chosen[id]:
			continue
		case r == nil:
			err = refusal.New(refusal.NotHere, "entity %d is not in %s", id, a.name())
		case r.frozen:
			err = refusal.New(refusal.Busy, "entity %d is migrating already", id)
		case call.Source.Session != 0 && r.Player.GetConnection().GetSession() > call.Source.Session:
			err = refusal.New(refusal.Replaced, "the player has a newer session")
		case len(r.encode()) > room:
			err = refusal.New(refusal.TooLarge, "the entities do not fit in one migration of %d bytes", call.MaxBytes)
		default:
			leaving, chosen[id], room = append(leaving, r), true, room-len(r.encode())
			continue
		}
		if !call.Source.Partial {
			return nil, err
		}
	}
	if len(leaving) == 0 {
		return nil, err
	}
	return leaving, nil
}

func (a *Area) describe(e *escrow) *pb.Release {
	release := &pb.Release{Ticket: e.Ticket}
	for _, id := range e.Entities {
		r := a.residents[id]
		release.State = append(release.State, r.encode())
		if r.Player != nil {
			release.Travellers = append(release.Travellers, &pb.Traveller{Player: r.Owner, Generation: r.Generation + 1})
		}
	}
	return release
}

// Settle acts on a decided migration. It does nothing where the area holds no ticket of it.
func (a *Area) Settle(m *pb.Migration) error {
	if m.Status == pb.Migration_OPEN {
		return refusal.New(refusal.Invalid, "migration %s is not decided", m.Id)
	}
	// The escrow goes first, for a migration from an area to itself.
	if i := slices.IndexFunc(a.escrows, func(e *escrow) bool { return e.Migration == m.Id }); i >= 0 {
		a.settleEscrow(a.escrows[i], m)
		a.escrows, a.urgent = slices.Delete(a.escrows, i, i+1), true
	}
	if i := slices.IndexFunc(a.seats, func(s *seat) bool { return s.Migration == m.Id }); i >= 0 {
		if migration.NamesSeat(m, a.seats[i].Ticket) {
			if err := a.arrive(m); err != nil {
				return refusal.New(refusal.Internal, "migration %s: %v", m.Id, err)
			}
		}
		a.seats, a.urgent = slices.Delete(a.seats, i, i+1), true
	}
	return nil
}

func (a *Area) settleEscrow(e *escrow, m *pb.Migration) {
	moved := migration.NamesEscrow(m, &pb.Holder{Area: a.ID}, e.Ticket)
	for _, id := range e.Entities {
		r := a.residents[id]
		if !moved {
			r.frozen = false
			// The border check left it alone while it was frozen, and it may never move again by itself.
			a.changed(r, entity.ChangedMotion)
			continue
		}
		a.drop(r, m.Target.Room == a.Map.Room)
		if m.Target.Vault != "" && r.Player == nil {
			a.balance--
		}
	}
}

func (a *Area) arrive(m *pb.Migration) error {
	arrivals := make([][]*entity.Entity, len(m.Sources))
	for i, source := range m.Sources {
		var err error
		if arrivals[i], err = entity.DecodeAll(source.Release.GetState()); err != nil {
			return err
		}
	}
	var arrived []*resident
	for i, source := range m.Sources {
		for _, e := range arrivals[i] {
			// The entity can be back before this area has heard that it left.
			if stale := a.residents[e.ID]; stale != nil {
				a.forgetEscrowed(stale)
			}
			e.Generation++
			a.place(e, m.Arrival)
			r := a.add(e)
			arrived = append(arrived, r)
			if r.Player != nil {
				a.welcome(r, m.Arrival.GetConnection(), source.Holder.Room == a.Map.Room)
			} else if source.Holder.Vault != "" {
				a.balance++
			}
			a.noteUnsaved(r, entity.ChangedDurable)
		}
	}
	for _, r := range arrived {
		a.bringToLife(r)
	}
	return nil
}

// forgetEscrowed drops a frozen copy whose return proves that its escrow was committed.
func (a *Area) forgetEscrowed(r *resident) {
	for _, e := range a.escrows {
		e.Entities = slices.DeleteFunc(slices.Clone(e.Entities), func(id uint64) bool { return id == r.ID })
	}
	a.drop(r, true)
}

func (a *Area) place(e *entity.Entity, arrival *pb.Arrival) {
	if !arrival.GetInside() {
		return
	}
	near := e.Motion.Position
	if arrival.Near != nil {
		near = geo.Vec(arrival.Near)
	}
	e.Motion.Position, e.Motion.Velocity = geo.Inside(a.box, near), motion.Vec{}
	e.Motion.Teleports++
}

func (a *Area) findOverdue() {
	check := func(id string, overdueAt *uint64) {
		if a.tick >= *overdueAt {
			*overdueAt = a.tick + a.ticks(patienceSeconds)
			a.effects.Overdue = append(a.effects.Overdue, id)
		}
	}
	for _, s := range a.seats {
		check(s.Migration, &s.overdueAt)
	}
	for _, e := range a.escrows {
		check(e.Migration, &e.overdueAt)
	}
}

func (a *Area) restoreTickets(last *pb.Entry) error {
	overdueAt := a.tick + a.ticks(0.25)
	for _, s := range last.GetSeats() {
		a.seats = append(a.seats, &seat{s, overdueAt})
	}
	for _, e := range last.GetEscrows() {
		a.escrows = append(a.escrows, &escrow{e, overdueAt})
		for _, id := range e.Entities {
			r := a.residents[id]
			if r == nil {
				return fmt.Errorf("the escrow of migration %s names entity %d, which the journal lacks", e.Migration, id)
			}
			r.frozen = true
		}
	}
	return nil
}
