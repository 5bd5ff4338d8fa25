package area

import (
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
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
	// arrived and departed count entities.
	arrived, departed uint64
}

type seat struct {
	*pb.Seat
	overdueAt uint64
	// withoutVolumes is set if no claim need wait for the arrival. A restored seat lacks it.
	withoutVolumes bool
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

// call handles a router's or session's question between two ticks. Even a refusal is answered
// only after the next append, so that a host that has been replaced answers nothing.
func (a *Area) call(call *pb.HolderCall, replyTo string) {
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
		err = a.settle(kind.Settle)
	case *pb.HolderCall_Attach:
		err = a.attach(kind.Attach)
	case *pb.HolderCall_Close:
		err = a.closeRoom()
	case *pb.HolderCall_MedianOfPlayers:
		answer.Median = geo.Vector(a.Median(kind.MedianOfPlayers))
	case *pb.HolderCall_Check:
		answer.VolumeStamp = a.volumeStamp()
		err = a.obstacle(kind.Check)
	default:
		err = refusal.New(refusal.Invalid, "this host does not know the call")
	}
	if err != nil {
		answer = migration.Refused(err)
	}
	a.waiting.answers = append(a.waiting.answers, Answer{replyTo, answer})
	a.urgent = true
}

// newTicket is unique because every takeover raises the epoch.
func (a *Area) newTicket() uint64 {
	a.tickets++
	return a.Epoch<<40 | a.tickets
}

func (a *Area) seat(m *pb.Migration) (uint64, error) {
	wanted := &pb.Seat{Migration: m.Id}
	for _, source := range m.Sources {
		// Those who are here already keep the places that they have.
		if source.Holder.GetArea() != a.ID {
			wanted.Players += source.Players
			wanted.Entities += uint32(len(source.Entities))
		}
	}
	players, entities := len(a.players)+int(wanted.Players), len(a.residents)+int(wanted.Entities)
	for _, s := range a.seats {
		if s.Migration == m.Id {
			return s.Ticket, nil
		}
		players, entities = players+int(s.Players), entities+int(s.Entities)
	}
	if err := a.admit(m, players); err != nil {
		return 0, err
	}
	switch {
	case ownWayBack(m) && m.Cause == migration.CauseRoom:
	case wanted.Players > 0 && players > a.maxPlayers && a.room == nil && !a.displaced(m):
		return 0, refusal.New(refusal.AreaFull, "%s is full: it holds %d players", a.name(), a.maxPlayers)
	case entities > MaxEntities && !a.displaced(m):
		return 0, refusal.New(refusal.AreaFull, "%s is full: it holds %d entities", a.name(), MaxEntities)
	case len(a.seats) >= maxTickets:
		return 0, refusal.New(refusal.Busy, "%s has %d arrivals under way", a.name(), maxTickets)
	}
	wanted.Ticket = a.newTicket()
	a.seats = append(a.seats, &seat{Seat: wanted, overdueAt: a.tick + a.ticks(patienceSeconds), withoutVolumes: a.bringsNoVolumes(m)})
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
	e := &escrow{&pb.Escrow{Migration: call.Migration, Ticket: a.newTicket(), ToVault: call.ToVault}, a.tick + a.ticks(patienceSeconds)}
	for _, r := range leaving {
		a.pack(r)
		encoded := r.encode()
		a.noteUnsaved(r, entity.ChangedDurable)
		r.frozen = true
		r.encoded = encoded
		e.Entities = append(e.Entities, r.ID)
		a.setAlarm(r)
	}
	a.escrows = append(a.escrows, e)
	return a.describe(e), nil
}

func (a *Area) chooseLeaving(call *pb.ReleaseCall) (leaving []*resident, err error) {
	room := int(call.MaxBytes)
	chosen := map[uint64]bool{}
	err = refusal.New(refusal.Invalid, "the migration names no entity")
	for _, id := range call.Source.GetEntities() {
		if chosen[id] {
			continue
		}
		var family []*resident
		family, err = a.familyOf(id, call)
		if err == nil {
			family = slices.DeleteFunc(family, func(r *resident) bool { return chosen[r.ID] })
			size := 0
			for _, r := range family {
				size += a.packedSize(r)
			}
			if size <= room {
				for _, r := range family {
					chosen[r.ID] = true
				}
				leaving, room = append(leaving, family...), room-size
				continue
			}
			err = refusal.New(refusal.TooLarge, "the entities do not fit in one migration of %d bytes", call.MaxBytes)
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

// familyOf returns an entity and what must go with it, or why it cannot go.
func (a *Area) familyOf(id uint64, call *pb.ReleaseCall) ([]*resident, error) {
	r := a.residents[id]
	switch {
	case r == nil:
		return nil, refusal.New(refusal.NotHere, "entity %d is not in %s", id, a.name())
	case call.Source.Session != 0 && r.Player.GetConnection().GetSession() > call.Source.Session:
		return nil, refusal.New(refusal.Replaced, "the player has a newer session")
	case call.Source.Journey != 0 && id == call.Source.Entities[0] && r.Player.GetJourney().GetId() != call.Source.Journey:
		return nil, refusal.New(refusal.Aborted, "the player is no longer on that journey")
	case call.ToVault && !r.frozen:
		if err := a.beginLogout(r, call.Source.Kicked); err != nil {
			return nil, err
		}
	}
	family := a.withAttached(r, !call.ToVault && !call.ToOtherRoom)
	if slices.ContainsFunc(family, func(r *resident) bool { return r.frozen }) {
		return nil, refusal.New(refusal.Busy, "entity %d is migrating already", id)
	}
	if call.Source.WithoutVolumes && slices.ContainsFunc(family, holdsVolume) {
		return nil, refusal.New(refusal.Busy, "entity %d has won a volume since it set out", id)
	}
	return family, nil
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

// settle acts on a decided migration. It does nothing where the area holds no ticket of it.
func (a *Area) settle(m *pb.Migration) error {
	if m.Status == pb.Migration_OPEN {
		return refusal.New(refusal.Invalid, "migration %s is not decided", m.Id)
	}
	// The escrow goes first, for a migration from an area to itself.
	if i := slices.IndexFunc(a.escrows, func(e *escrow) bool { return e.Migration == m.Id }); i >= 0 {
		a.settleEscrow(a.escrows[i], m)
		a.escrows = slices.Delete(a.escrows, i, i+1)
		a.urgent = true
	}
	if i := slices.IndexFunc(a.seats, func(s *seat) bool { return s.Migration == m.Id }); i >= 0 {
		if migration.NamesSeat(m, a.seats[i].Ticket) {
			if err := a.arrive(m); err != nil {
				return refusal.New(refusal.Internal, "migration %s: %v", m.Id, err)
			}
		}
		a.seats = slices.Delete(a.seats, i, i+1)
		a.urgent = true
	}
	return nil
}

func (a *Area) settleEscrow(e *escrow, m *pb.Migration) {
	moved := migration.NamesEscrow(m, &pb.Holder{Area: a.ID}, e.Ticket)
	for _, id := range e.Entities {
		r := a.residents[id]
		if !moved {
			r.frozen = false
			r.Outbox = nil
			r.Trail = nil
			a.readopt(r)
			// The border check left it alone while it was frozen, and it may never move again by itself.
			a.changed(r, entity.ChangedMotion)
			continue
		}
		sameRoom := m.Target.Room == a.Map.Room
		a.depart(r, e, sameRoom)
		if sameRoom && !m.Arrival.GetInside() {
			a.leaveShade(r, m.Target.Area)
		}
	}
	// The game may have been upgraded while they were frozen.
	for _, id := range e.Entities {
		if r := a.residents[id]; r != nil {
			a.bringToLife(r)
		}
	}
}

func (a *Area) depart(r *resident, e *escrow, sameRoom bool) {
	a.departed++
	a.drop(r, sameRoom)
	if e.ToVault && r.Player == nil {
		a.balance--
	}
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
		a.seats = append(a.seats, &seat{Seat: s, overdueAt: overdueAt})
	}
	for _, e := range last.GetEscrows() {
		a.escrows = append(a.escrows, &escrow{e, overdueAt})
		for _, id := range e.Entities {
			r := a.residents[id]
			if r == nil {
				return fmt.Errorf("the escrow of migration %s names entity %d, which the journal lacks", e.Migration, id)
			}
			r.frozen = true
			a.setAlarm(r)
		}
	}
	return nil
}
