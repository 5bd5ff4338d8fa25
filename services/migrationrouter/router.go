package migrationrouter

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// callTimeout is how long a holder has to answer. It is less than a holder's own patience.
const callTimeout = 750 * time.Millisecond

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
}

// Run runs the service until ctx ends.
func Run(ctx context.Context, config Config) error {
	p, err := proc.Start(ctx, "migration-router", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	s := &service{Process: p, Vault: vault.Vault{Players: p.Store.Players, Migrations: p.Store.Migrations}}
	s.meters = newMeters(p)
	s.router = migration.Router{Records: p.Store.Migrations, Holders: s, Now: p.Clock.Now, NewID: func() string { return s.NewID(20) }}
	if err := s.followHolds(); err != nil {
		return err
	}
	if err := node.Handle(p.Node, "migrate", p.Subjects.Migrate(), s.migrate); err != nil {
		return err
	}
	p.Every(time.Second, s.sweep)
	if err := p.Ready(ctx, ""); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

type service struct {
	*proc.Process
	vault.Vault
	router migration.Router
	hold   hold
	meters *meters
}

// Call implements migration.Holders.
func (s *service) Call(ctx context.Context, call *pb.HolderCall) (*pb.HolderAnswer, error) {
	subject := s.Subjects.Vault()
	if area := call.Holder.GetArea(); area != "" {
		subject = s.Subjects.Area(area)
	}
	answer := &pb.HolderAnswer{}
	return answer, bus.Call(ctx, s.Bus, subject, callTimeout, call, answer)
}

// Retired implements migration.Holders.
func (s *service) Retired(ctx context.Context, area *pb.Holder) bool {
	return catalog.IsRetired(ctx, s.Store.Areas, area)
}

func (s *service) migrate(ctx context.Context, request *pb.Migration) (*emptypb.Empty, error) {
	if err := s.hold.wait(ctx); err != nil {
		return nil, err
	}
	ctx, span := s.Telemetry.Trace(ctx, "migration")
	request.Trace = tracing.Parent(ctx)
	outcome, err := s.router.Move(ctx, request)
	m := outcome.Record
	describe(span, m)
	tracing.End(span, err)
	s.meters.decided(request.Cause, outcome, err)
	bus.Publish(s.Bus, s.Subjects.Event("migration"), eventFor(request, outcome, err))
	s.count(request.Cause, m, err)
	if err != nil {
		s.Log.Debug("a migration failed", "id", m.Id, "cause", request.Cause, "error", err)
	}
	return nil, err
}

func (s *service) count(cause string, m *pb.Migration, err error) {
	if err != nil {
		s.Count("migrations_failed", 1)
		if cause == migration.CauseTransfer {
			s.Count("transfers_failed", 1)
		}
		return
	}
	players, entities := 0, 0
	for _, source := range m.Sources {
		players, entities = players+len(source.Release.GetTravellers()), entities+len(source.Release.GetState())
	}
	s.Count("migrations", 1)
	s.Count("entities_migrated", entities)
	if cause != migration.CauseLogin && cause != migration.CauseLogout {
		s.Count("handoffs", players)
	}
	if cause == migration.CauseTransfer {
		s.Count("transfers", 1)
	}
}

func (s *service) finish(ctx context.Context, m *pb.Migration) error {
	ctx, span := s.Telemetry.Continue(ctx, m.Trace, "sweep")
	describe(span, m)
	err := s.router.Finish(ctx, m.Id)
	tracing.End(span, err)
	return err
}

func (s *service) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	stale, pending, err := s.router.Survey(ctx)
	if err == nil {
		s.meters.pending.Store(int64(pending))
		s.meters.overdue.Store(int64(len(stale)))
	}
	var sweepers errgroup.Group
	sweepers.SetLimit(64)
	for _, m := range stale {
		sweepers.Go(func() error { return s.finish(ctx, m) })
	}
	if err == nil {
		err = sweepers.Wait()
	}
	if err != nil {
		s.Log.Debug("a sweep was cut short", "error", err)
	}
}
