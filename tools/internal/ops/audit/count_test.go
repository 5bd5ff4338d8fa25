package audit

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

var (
	east, west = &pb.Holder{Area: "east"}, &pb.Holder{Area: "west"}
	adaVault   = &pb.Holder{Vault: "ada"}
)

const seatTicket, escrowTicket = 7, 9

func ada(generation uint64) *entity.Entity {
	return &entity.Entity{ID: 1, Generation: generation, Type: entity.PlayerType, Owner: "ada", Player: &pb.Player{Name: "Ada"}}
}

func tree(generation uint64) *entity.Entity {
	return &entity.Entity{ID: 2, Generation: generation, Type: "tree"}
}

// stage builds a snapshot of two areas, in which one entity must exist and migration "m" may move it.
type stage struct{ snapshot }

func newStage(e *entity.Entity) stage {
	s := stage{snapshot{areas: map[string]saved.State{}, steady: map[string]*pb.Character{}, migrations: map[string]*pb.Migration{}}}
	for _, id := range []string{"east", "west"} {
		s.areas[id] = saved.State{Entities: map[uint64]*entity.Entity{}, Last: &pb.Entry{}}
	}
	if e.Player != nil {
		s.steady["ada"] = &pb.Character{Entity: e.ID}
	} else {
		s.areas["west"].Last.Balance = 1
	}
	return s
}

func (s stage) put(at *pb.Holder, e *entity.Entity) {
	if at.Vault != "" {
		s.steady[at.Vault].Resting = append(s.steady[at.Vault].Resting, e.Encode())
	} else {
		s.areas[at.Area].Entities[e.ID] = e
	}
}

func (s stage) freeze(at *pb.Holder, e *entity.Entity) {
	s.put(at, e)
	escrow := &pb.Escrow{Migration: "m", Ticket: escrowTicket, Entities: []uint64{e.ID}}
	if at.Vault != "" {
		s.steady[at.Vault].Escrow = escrow
	} else {
		s.areas[at.Area].Last.Escrows = []*pb.Escrow{escrow}
	}
}

func (s stage) seat(at *pb.Holder, ticket uint64) {
	seats := []*pb.Seat{{Migration: "m", Ticket: ticket}}
	if at.Vault != "" {
		s.steady[at.Vault].Seats = seats
	} else {
		s.areas[at.Area].Last.Seats = seats
	}
}

func (s stage) record(status pb.Migration_Status, from, to *pb.Holder, e *entity.Entity) {
	release := &pb.Release{Ticket: escrowTicket, State: [][]byte{e.Encode()}}
	s.migrations["m"] = &pb.Migration{Id: "m", Status: status, Target: to, Seat: seatTicket, Sources: []*pb.Source{{Holder: from, Release: release}}}
}

func (s stage) tally(t *testing.T) tally {
	t.Helper()
	counted, err := count(s.snapshot)
	if err != nil {
		t.Fatal(err)
	}
	return counted
}

// expect audits the snapshot as if it never changed.
func (s stage) expect(t *testing.T, entities, duplicates, lost int) {
	t.Helper()
	var v verdict
	for range confirmations {
		v.add(s.tally(t))
	}
	r := v.result(nil)
	if r.Entities != entities || r.Duplicates != duplicates || r.Lost != lost || (r.Err() != nil) != (duplicates+lost > 0) {
		t.Errorf("got %+v, want %d entities, %d duplicates and %d lost", r, entities, duplicates, lost)
	}
}

func TestEveryStateOfAMigration(t *testing.T) {
	const open, committed, aborted = pb.Migration_OPEN, pb.Migration_COMMITTED, pb.Migration_ABORTED
	const noRecord = pb.Migration_Status(-1)
	// Generations of the copies at each holder; 0 is no copy. The record carries generation 3.
	states := []struct {
		name                         string
		record                       pb.Migration_Status
		source, escrow, seat, target uint64
		entities, duplicates, lost   int
	}{
		{name: "at rest", record: noRecord, source: 3, entities: 1},
		{name: "opened", record: open, source: 3, entities: 1},
		{name: "seated", record: open, source: 3, seat: seatTicket, entities: 1},
		{name: "released", record: open, escrow: 3, seat: seatTicket, entities: 1},
		{name: "aborted", record: aborted, escrow: 3, seat: seatTicket, entities: 1},
		{name: "released, record unseen", record: noRecord, escrow: 3, seat: seatTicket, entities: 1},
		{name: "committed after the cut", record: committed, source: 3, seat: seatTicket, entities: 1},
		{name: "committed", record: committed, escrow: 3, seat: seatTicket, entities: 1},
		{name: "source settled", record: committed, seat: seatTicket, entities: 1},
		{name: "target settled", record: committed, escrow: 3, target: 4, entities: 1},
		{name: "target settled, record unseen", record: noRecord, escrow: 3, target: 4, entities: 1},
		{name: "both settled", record: committed, target: 4, entities: 1},

		{name: "live twice", record: noRecord, source: 3, target: 4, entities: 1, duplicates: 1},
		{name: "live beside its frozen equal", record: open, escrow: 3, target: 3, entities: 1, duplicates: 1},
		{name: "live beside a later frozen copy", record: open, escrow: 3, target: 2, entities: 1, duplicates: 1},
		{name: "moved on, yet about to arrive", record: committed, source: 4, seat: seatTicket, entities: 1, duplicates: 1},

		{name: "nowhere", record: noRecord, lost: 1},
		{name: "record removed early", record: noRecord, seat: seatTicket, lost: 1},
		{name: "seat given up", record: committed, lost: 1},
		{name: "seat given up before the source settled", record: committed, escrow: 3, lost: 1},
		{name: "another ticket", record: committed, seat: seatTicket + 1, lost: 1},
		{name: "dropped on an abort", record: aborted, seat: seatTicket, lost: 1},
	}
	for _, trip := range []struct {
		name     string
		entity   func(uint64) *entity.Entity
		from, to *pb.Holder
	}{{"handoff", ada, west, east}, {"login", ada, adaVault, east}, {"logout", ada, west, adaVault}, {"tree", tree, west, east}} {
		for _, state := range states {
			t.Run(trip.name+"/"+state.name, func(t *testing.T) {
				s := newStage(trip.entity(3))
				if state.record != noRecord {
					s.record(state.record, trip.from, trip.to, trip.entity(3))
				}
				if state.source != 0 {
					s.put(trip.from, trip.entity(state.source))
				}
				if state.escrow != 0 {
					s.freeze(trip.from, trip.entity(state.escrow))
				}
				if state.seat != 0 {
					s.seat(trip.to, state.seat)
				}
				if state.target != 0 {
					s.put(trip.to, trip.entity(state.target))
				}
				s.expect(t, state.entities, state.duplicates, state.lost)
			})
		}
	}
}

func TestTwoEscrowsOfOneGenerationAreADuplicate(t *testing.T) {
	s := newStage(tree(3))
	s.freeze(west, tree(3))
	s.freeze(east, tree(4))
	s.expect(t, 1, 0, 0)
	s.freeze(east, tree(3))
	s.expect(t, 1, 1, 0)
}

func TestBelongingsOnTheirWayToTheVaultLeaveTheBalance(t *testing.T) {
	s := newStage(ada(1))
	s.put(east, ada(1))
	s.areas["west"].Last.Balance = 1
	s.freeze(west, tree(3))
	s.seat(adaVault, seatTicket)
	s.record(pb.Migration_COMMITTED, west, adaVault, tree(3))
	s.expect(t, 2, 0, 0)
	s.areas["west"].Last.Balance++
	s.expect(t, 2, 0, 1)
}

func TestBelongingsOutsideTheBalanceHideNoLoss(t *testing.T) {
	s := newStage(ada(1))
	s.put(west, ada(1))
	s.seat(east, seatTicket)
	s.record(pb.Migration_COMMITTED, adaVault, east, tree(3))
	s.expect(t, 2, 0, 0)
	s.areas["west"].Last.Balance = 1
	s.expect(t, 2, 0, 1)
}

func TestOnlyWhatPersistsIsLost(t *testing.T) {
	character := Character{"ada", 1}
	missed, found := tally{found: map[Character]bool{character: false}, shortfall: 2}, tally{found: map[Character]bool{character: true}}
	changed := tally{unjudged: []Character{character}, shortfall: 1}
	for name, test := range map[string]struct {
		rounds          []tally
		lost, unchecked int
	}{
		"found at last":   {rounds: []tally{missed, changed, missed, found}},
		"never found":     {rounds: []tally{changed, missed, missed, missed}, lost: 2},
		"always changing": {rounds: []tally{changed, missed, changed}, lost: 1, unchecked: 1},
	} {
		var v verdict
		for i, round := range test.rounds {
			if i > 0 && v.settled() {
				t.Errorf("%s: settled after %d rounds", name, i)
			}
			v.add(round)
		}
		if r := v.result(nil); r.Lost != test.lost || r.Unchecked != test.unchecked {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}
