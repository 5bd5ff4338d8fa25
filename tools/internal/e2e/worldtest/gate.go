package worldtest

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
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

const callTimeout = 750 * time.Millisecond

// Gate holds one migration. As with any stalled router, holders that have waited for a second
// decide the migration themselves.
type Gate struct {
	world           *World
	entity          uint64
	cause           string
	step            Step
	reached, opened chan struct{}
}

// Hold stops the entity's next migration of that cause after a step. The world must be Gated.
func (w *World) Hold(entity uint64, cause string, step Step) *Gate {
	w.T.Helper()
	if w.router == nil {
		w.T.Fatal("Hold needs Options.Gated")
	}
	g := &Gate{w, entity, cause, step, make(chan struct{}), make(chan struct{})}
	w.router.lock.Lock()
	defer w.router.lock.Unlock()
	w.router.gates = append(w.router.gates, g)
	return g
}

// Await returns once a migration is held.
func (g *Gate) Await() {
	g.world.T.Helper()
	Receive(g.world.T, "a "+g.cause+" migration to be "+string(g.step), g.reached)
}

// Open lets the migration go on.
func (g *Gate) Open() { close(g.opened) }

// gatedRouter is the real protocol with gates around its calls to holders.
type gatedRouter struct {
	*proc.Process
	vault.Vault
	lock  sync.Mutex
	gates []*Gate
}

func startRouter(w *World) *gatedRouter {
	w.T.Helper()
	config := proc.Config{NatsURL: w.NatsURL, WorldName: w.Name, LogLevel: "error"}
	p, err := proc.Start(w.T.Context(), "migration-router", config, natsstore.Open)
	if err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(p.Close)
	r := &gatedRouter{Process: p, Vault: vault.Vault{Players: p.Store.Players, Migrations: p.Store.Migrations}}
	err = node.Handle(p.Node, "migrate", p.Subjects.Migrate(), func(ctx context.Context, request *pb.Migration) (*emptypb.Empty, error) {
		_, err := r.routerFor(request).Move(ctx, request)
		return nil, err
	})
	if err == nil {
		err = p.Ready(w.T.Context(), "")
	}
	if err != nil {
		w.T.Fatal(err)
	}
	p.Every(time.Second, func(ctx context.Context) {
		sweeper := r.routerFor(nil)
		ids, _ := sweeper.Stale(ctx)
		for _, id := range ids {
			_ = sweeper.Finish(ctx, id)
		}
	})
	return r
}

func (r *gatedRouter) routerFor(request *pb.Migration) *migration.Router {
	return &migration.Router{
		Records: r.Store.Migrations, Holders: gatedHolders{r, request}, Now: r.Clock.Now, NewID: func() string { return r.NewID(20) },
	}
}

// gatedHolders serves one request, or with none a sweep, which no gate stops.
type gatedHolders struct {
	*gatedRouter
	request *pb.Migration
}

func (h gatedHolders) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	before, after := stepsAround(call)
	h.pass(ctx, before)
	subject := h.Subjects.Vault()
	if area := call.Holder.GetArea(); area != "" {
		subject = h.Subjects.Area(area)
	}
	answer := &pb.HolderAnswer{}
	err := bus.Call(ctx, h.Bus, subject, callTimeout, call, answer)
	if err == nil && answer.Refusal == "" {
		h.pass(ctx, after)
	}
	return answer, err
}

func stepsAround(call *pb.HolderCall) (before, after Step) {
	switch m := call.GetSettle(); {
	case call.GetSeat() != nil:
		return Opened, Seated
	case call.GetRelease() != nil:
		return "", Released
	case m.GetStatus() != pb.Migration_COMMITTED:
		return "", ""
	case call.Holder.Area == m.Target.Area && call.Holder.Vault == m.Target.Vault:
		return Committed, Arrived
	}
	return "", Dropped
}

func (h gatedHolders) pass(ctx context.Context, step Step) {
	if g := h.takeGate(step); g != nil {
		close(g.reached)
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
	}
}

func (h gatedHolders) takeGate(step Step) *Gate {
	h.lock.Lock()
	defer h.lock.Unlock()
	for i, g := range h.gates {
		moves := func(source *pb.Source) bool { return slices.Contains(source.Entities, g.entity) }
		if g.step == step && g.cause == h.request.GetCause() && slices.ContainsFunc(h.request.GetSources(), moves) {
			h.gates = slices.Delete(h.gates, i, i+1)
			return g
		}
	}
	return nil
}

func (gatedHolders) Retired(context.Context, *pb.Holder) bool { return false }
