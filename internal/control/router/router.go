// Package router is the logic of the migration-router service. It takes requests for migrations, and
// finishes those that a dead router left. Package migration has the steps of one migration.
package router

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

// Config is what a router may be given besides its node. The zero value is ready to use.
type Config struct {
	// NewID, if set, names migrations in place of random ids. It must never repeat itself.
	NewID func() string
	// Observer may be nil.
	Observer Observer
}

// Observer hears what a router does, on any goroutine.
type Observer interface {
	// Decided hears of each migration that was asked for. err is nil if it was committed.
	Decided(cause string, outcome migration.Outcome, err error)
	// Surveyed hears how many migrations the whole world has under way, and how many of them are to be swept.
	Surveyed(pending, overdue int)
}

// Service is a running router.
type Service struct {
	node     *node.Node
	observer Observer
	router   migration.Router
	hold     hold
}

// Start is New and then StartUpkeep.
func Start(n *node.Node, config Config) (*Service, error) {
	s, err := New(n, config)
	if err == nil {
		s.StartUpkeep()
	}
	return s, err
}

// New serves requests for migrations until the node stops.
func New(n *node.Node, config Config) (*Service, error) {
	if config.NewID == nil {
		config.NewID = func() string { return n.NewID(20) }
	}
	s := &Service{
		node:     n,
		observer: config.Observer,
		router:   migration.Router{Records: n.Store.Migrations, Holders: newHolders(n), Now: n.Clock.Now, NewID: config.NewID},
		hold:     hold{clock: n.Clock},
	}
	if err := s.followHolds(); err != nil {
		return nil, err
	}
	return s, node.Handle(n, "migrate", n.Subjects.Migrate(), s.migrate)
}

// StartUpkeep sweeps once a second until the node stops.
func (s *Service) StartUpkeep() { s.node.Every(time.Second, s.Sweep) }

func (s *Service) migrate(ctx context.Context, request *pb.Migration) (*emptypb.Empty, error) {
	if err := s.hold.wait(ctx); err != nil {
		return nil, err
	}
	ctx, span := s.node.Platform.Trace(ctx, "migration")
	request.Trace = tracing.Parent(ctx)
	outcome, err := s.router.Move(ctx, request)
	describe(span, outcome.Record)
	tracing.End(span, err)
	if s.observer != nil {
		s.observer.Decided(request.Cause, outcome, err)
	}
	bus.Publish(s.node.Bus, s.node.Subjects.Event("migration"), eventFor(request, outcome, err))
	s.count(request.Cause, outcome.Record, err)
	if err != nil {
		s.node.Log.Debug("a migration failed", "id", outcome.Record.Id, "cause", request.Cause, "error", err)
	}
	return nil, err
}

// count adds a migration to the counters that the console shows.
func (s *Service) count(cause string, m *pb.Migration, err error) {
	if err != nil {
		s.node.Count("migrations_failed", 1)
		if cause == migration.CauseTransfer {
			s.node.Count("transfers_failed", 1)
		}
		return
	}
	players, entities := 0, 0
	for _, source := range m.Sources {
		players += len(source.Release.GetTravellers())
		entities += len(source.Release.GetState())
	}
	s.node.Count("migrations", 1)
	s.node.Count("entities_migrated", entities)
	if cause != migration.CauseLogin && cause != migration.CauseLogout && cause != migration.CauseRest {
		s.node.Count("handoffs", players)
	}
	if cause == migration.CauseTransfer {
		s.node.Count("transfers", 1)
	}
}

func describe(span trace.Span, m *pb.Migration) {
	if !span.IsRecording() {
		return
	}
	var sources []string
	for _, source := range m.Sources {
		sources = append(sources, migration.HolderName(source.GetHolder()))
	}
	span.SetAttributes(attribute.String("areamesh.migration", m.Id), attribute.String("areamesh.cause", m.Cause),
		attribute.StringSlice("areamesh.sources", sources), attribute.String("areamesh.target", migration.HolderName(m.Target)))
}
