package faultsim

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// rule is a rule of the protocol that a run breaks, in the wrappers around the real code.
type rule string

const (
	openTwice        rule = "OPEN_TWICE"
	noFence          rule = "NO_FENCE"
	noCAS            rule = "NO_CAS"
	noTickets        rule = "NO_TICKETS"
	deleteEarly      rule = "DELETE_EARLY"
	trustAbsentRead  rule = "TRUST_ABSENT_READ"
	answerFromMemory rule = "ANSWER_FROM_MEMORY"
)

var errSilence = errors.New("no answer")

// network is how routers reach holders.
type network struct{ *simulation }

func (w network) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	t, call := ctx.(*task), proto.CloneOf(call)
	var answer *pb.HolderAnswer
	t.await(1000, func(wake func()) {
		address := w.newName("reply")
		w.replies[address] = func(a *pb.HolderAnswer) {
			a = proto.CloneOf(a)
			if !w.fault() {
				w.after(w.latency(), func() { answer = a; wake() })
			}
		}
		if !w.fault() {
			w.after(w.latency(), func() { w.deliver(call, address) })
		}
		for w.commonFault() {
			w.after(w.random.Int64N(20<<w.random.IntN(8)), func() { w.deliver(call, address) })
		}
	})
	if answer != nil {
		return answer, nil
	}
	if m := call.GetSettle(); w.broken == deleteEarly && m != nil && !proto.Equal(m.Target, call.Holder) {
		return &pb.HolderAnswer{}, nil
	}
	return nil, errSilence
}

// deliver reaches every host that believes it runs the area.
func (w network) deliver(call *pb.HolderCall, address string) {
	if call.Holder.Vault != "" {
		w.spawn(w.router, func(t *task) {
			if answer, err := w.vault.Call(t, proto.CloneOf(call)); err == nil {
				w.replies[address](answer)
			}
		})
		return
	}
	for _, r := range w.running {
		if !r.live() || r.ID != call.Holder.Area {
			continue
		}
		w.on(&r.host.process, 0, func() {
			if r.stopped || r.leaving {
				return
			}
			call := proto.CloneOf(call)
			if settle, ok := call.Kind.(*pb.HolderCall_Settle); ok {
				settle.Settle = w.asSeenBy(r, settle.Settle)
				if w.broken == answerFromMemory {
					w.replies[address](&pb.HolderAnswer{})
				}
			}
			r.Step(area.Call(call, address))
			w.drain(r)
		})
	}
}

func (w network) Retired(ctx context.Context, at *pb.Holder) bool {
	return catalog.IsRetired(ctx, w.store.Areas, at)
}

func (w network) NoteArrival(ctx context.Context, traveller *pb.Traveller, at *pb.Holder) error {
	return w.vault.NoteArrival(ctx, traveller, at)
}

// asSeenBy breaks NO_TICKETS: a record names whichever ticket the area holds.
func (w *simulation) asSeenBy(r *running, m *pb.Migration) *pb.Migration {
	if w.broken != noTickets || m.Status != pb.Migration_COMMITTED {
		return m
	}
	held := decode[pb.Entry](r.lastEntry)
	for _, seat := range held.Seats {
		if seat.Migration == m.Id {
			m.Seat = seat.Ticket
		}
	}
	for _, escrow := range held.Escrows {
		for _, source := range m.Sources {
			if escrow.Migration == m.Id && source.Holder.Area == r.ID {
				source.Release.Ticket = escrow.Ticket
			}
		}
	}
	return m
}

func (w *simulation) decide(t *task, id string) (*pb.Migration, error) {
	if w.broken == trustAbsentRead {
		if _, err := w.records.Get(t, id); errors.Is(err, store.ErrNotFound) {
			return &pb.Migration{Id: id, Status: pb.Migration_ABORTED}, nil
		}
	}
	m, _, err := migration.Decide(t, w.records, id)
	return m, err
}

func (w *simulation) newRouter(id string) *migration.Router {
	return &migration.Router{Records: w.records, Holders: network{w}, Now: w.clock, NewID: func() string { return id }}
}

// move asks the router's process, which may die or pause meanwhile.
func (w *simulation) move(caller *task, m *pb.Migration) error {
	err, m := errSilence, proto.CloneOf(m)
	caller.await(3000, func(wake func()) {
		w.spawn(w.router, func(t *task) {
			router := w.newRouter(w.newName("migration"))
			_, outcome := router.Move(t, proto.CloneOf(m))
			if outcome != nil && w.broken == openTwice {
				t.sleep(2 * tombstoneLife)
				_, outcome = router.Move(t, m)
			}
			err = outcome
			wake()
		})
	})
	return err
}

func (w *simulation) startRouter() {
	w.router = &process{}
	w.spawn(w.router, func(t *task) {
		for router := w.newRouter(""); ; t.sleep(1000) {
			ids, _ := router.Stale(t)
			for _, id := range ids {
				w.spawn(t.process, func(t *task) { _ = router.Finish(t, id) })
			}
		}
	})
}
