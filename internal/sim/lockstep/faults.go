package lockstep

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Faults makes the world unreliable. Any of its fields may be nil.
type Faults struct {
	// Call runs before each call to a holder, and loses the call by returning an error. It may step
	// or crash the world, which is how a migration comes to take time.
	Call func(*pb.HolderCall) error
	// LoseMail is asked about each piece of mail for each area.
	LoseMail func(to string, mail *pb.Mail) bool
	// StallJournal keeps an area's next entry in flight, unwritten and unanswered, for as long as it returns true.
	StallJournal func(area string) bool
	// StallOutbox keeps items from their outboxes while it is set.
	StallOutbox bool
}

// callBus is the bus that every call to a holder goes through.
type callBus struct {
	bus.Bus
	w *World
}

func (b callBus) Request(ctx context.Context, m bus.Message) (bus.Message, error) {
	w := b.w
	areaID, toArea := strings.CutPrefix(m.Subject, w.node.Subjects.Area(""))
	if !toArea && m.Subject != w.node.Subjects.Vault() {
		return b.Bus.Request(ctx, m)
	}
	if w.Faults.Call != nil {
		call := &pb.HolderCall{}
		w.fail(proto.Unmarshal(m.Data, call))
		if call.Holder == nil {
			call.Holder = &pb.Holder{Area: areaID}
		}
		if err := w.Faults.Call(call); err != nil {
			return bus.Message{}, err
		}
	}
	// A holder answers at once, or not before the world is stepped.
	ctx, cancel := task.WithTimeout(ctx, time.Nanosecond)
	defer cancel()
	return b.Bus.Request(ctx, m)
}

// stallingLog holds back the appends of running areas. Journals can still be created and taken over.
type stallingLog struct {
	store.Log
	w *World
}

func (l stallingLog) Append(ctx context.Context, areaID string, data []byte, expected uint64) (uint64, error) {
	w := l.w
	err := w.faultsChanged.Until(ctx, func() bool {
		return w.Faults.StallJournal == nil || w.area(areaID) == nil || !w.Faults.StallJournal(areaID)
	})
	if err != nil {
		return 0, err
	}
	return l.Log.Append(ctx, areaID, data, expected)
}

// Crash drops every area without saving it, and restores it from its journal.
func (w *World) Crash() error { return w.restartAreas(func() {}) }

// Outage lets time pass while no area runs, and then restores them all from their journals.
func (w *World) Outage(length time.Duration) error {
	return w.restartAreas(func() {
		w.tick += uint64(length.Seconds() * float64(w.Scene.TickRate))
		w.now = w.timeOfTick()
	})
}

// restartAreas takes every area from the host, and gives them back in the same order, which is that of their ticks.
func (w *World) restartAreas(meanwhile func()) error {
	var all []*pb.Holder
	for a := range w.host.Areas {
		all = append(all, &pb.Holder{Area: a.ID, Room: a.Map.Room})
	}
	for _, at := range all {
		if err := w.editArea(at, func(placed *pb.MapArea) { placed.Host = "" }); err != nil {
			return err
		}
	}
	meanwhile()
	for _, at := range all {
		if err := w.startArea(at); err != nil {
			return err
		}
	}
	w.settle()
	return nil
}
