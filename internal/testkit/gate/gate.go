// Package gate lets a test stop the real router at a step of a migration, in a real world or a simulated one.
package gate

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

// Step is the last thing that a held migration has done.
type Step string

// The steps of a migration.
const (
	Opened    Step = "opened"
	Seated    Step = "seated"
	Released  Step = "released"
	Committed Step = "committed"
	Arrived   Step = "arrived"
	Dropped   Step = "dropped"
)

// Steps lists every step, in order.
var Steps = []Step{Opened, Seated, Released, Committed, Arrived, Dropped}

// callTimeout is given anew to a call that was held, whose own time may have run out at the gate.
const callTimeout = 750 * time.Millisecond

// Gate holds one migration. As with any stalled router, holders that have waited for a second
// decide the migration themselves.
type Gate struct {
	entity uint64
	cause  string
	step   Step
	// migration is the id of the latest migration that has the entity and the cause.
	migration       string
	reached, opened atomic.Bool
	// targetSettled is set once the call that settles the migration's target has ended.
	targetSettled atomic.Bool
	changed       task.Signal
}

// Reached reports whether a migration has come to the gate.
func (g *Gate) Reached() bool { return g.reached.Load() }

// Await returns once a migration has come to the gate, or fails when ctx ends.
func (g *Gate) Await(ctx context.Context) error { return g.changed.Until(ctx, g.Reached) }

// Open lets the migration go on.
func (g *Gate) Open() {
	g.opened.Store(true)
	g.changed.Raise()
}

// Set holds the gates of one world. The zero value is ready to use.
type Set struct {
	lock sync.Mutex
	// waiting holds those of all the gates that no migration has come to yet.
	all, waiting []*Gate
}

// Install puts the gates on a router's bus. Call it before the router has any work.
func (s *Set) Install(router *node.Node) {
	router.Bus = &gatedBus{Bus: router.Bus, gates: s, life: router.Life()}
}

// Hold stops the entity's next migration of that cause after a step.
func (s *Set) Hold(entity uint64, cause string, step Step) *Gate {
	g := &Gate{entity: entity, cause: cause, step: step}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.all = append(s.all, g)
	s.waiting = append(s.waiting, g)
	return g
}

// noteOpened tells a migration's id to the gates that wait for it, since a release names nothing else.
func (s *Set) noteOpened(m *pb.Migration) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, g := range s.waiting {
		hasEntity := func(source *pb.Source) bool { return slices.Contains(source.Entities, g.entity) }
		if g.cause == m.Cause && slices.ContainsFunc(m.Sources, hasEntity) {
			g.migration = m.Id
		}
	}
}

// take returns the gate that waits for a migration at a step, or nil.
func (s *Set) take(migration string, step Step) *Gate {
	s.lock.Lock()
	defer s.lock.Unlock()
	for i, g := range s.waiting {
		if g.migration == migration && g.step == step {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			return g
		}
	}
	return nil
}

// gatesOf returns the gates that a migration has, whether or not it has come to them.
func (s *Set) gatesOf(migration string) []*Gate {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(s.all), func(g *Gate) bool { return g.migration != migration })
}

// gatedBus has a gate before and after each of a router's calls to a holder.
type gatedBus struct {
	bus.Bus
	gates *Set
	life  context.Context
}

func (b *gatedBus) Request(ctx context.Context, m bus.Message) (bus.Message, error) {
	call := &pb.HolderCall{}
	if proto.Unmarshal(m.Data, call) != nil {
		return b.Bus.Request(ctx, m)
	}
	if opened := call.GetSeat(); opened != nil {
		b.gates.noteOpened(opened)
	}
	migration, before, after := stepsAround(call)
	held := b.pass(migration, before)
	// A router settles its holders side by side. A migration with a gate takes the target first, so that the steps have an order.
	if after == Arrived {
		defer b.noteTargetSettled(migration)
	}
	if after == Dropped {
		held = b.awaitTarget(migration)
	}
	if held {
		var cancel context.CancelFunc
		ctx, cancel = task.WithTimeout(b.life, callTimeout)
		defer cancel()
	}
	reply, err := b.Bus.Request(ctx, m)
	answer := &pb.HolderAnswer{}
	if err == nil && reply.Refusal == nil && proto.Unmarshal(reply.Data, answer) == nil && answer.Refusal == "" {
		b.pass(migration, after)
	}
	return reply, err
}

func (b *gatedBus) noteTargetSettled(migration string) {
	for _, g := range b.gates.gatesOf(migration) {
		g.targetSettled.Store(true)
		g.changed.Raise()
	}
}

func (b *gatedBus) awaitTarget(migration string) (held bool) {
	gates := b.gates.gatesOf(migration)
	for _, g := range gates {
		_ = g.changed.Until(b.life, g.targetSettled.Load)
	}
	return len(gates) > 0
}

// stepsAround returns the migration that a call is for, and the steps that end just before the call and with it.
func stepsAround(call *pb.HolderCall) (migration string, before, after Step) {
	switch m := call.GetSettle(); {
	case call.GetSeat() != nil:
		return call.GetSeat().Id, Opened, Seated
	case call.GetRelease() != nil:
		return call.GetRelease().Migration, "", Released
	case m.GetStatus() != pb.Migration_COMMITTED:
		return "", "", ""
	case call.Holder.Area == m.Target.Area && call.Holder.Vault == m.Target.Vault:
		return m.Id, Committed, Arrived
	default:
		return m.Id, "", Dropped
	}
}

// pass waits at the migration's gate for a step, and reports whether there was one.
func (b *gatedBus) pass(migration string, step Step) (held bool) {
	g := b.gates.take(migration, step)
	if g == nil {
		return false
	}
	g.reached.Store(true)
	g.changed.Raise()
	// A gate that stays shut holds the migration until the router stops.
	_ = g.changed.Until(b.life, g.opened.Load)
	return true
}
