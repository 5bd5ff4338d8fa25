// Package balancing is the logic of the balancer service. It keeps every area on a live host, carries out
// the moves, splits and merges that package balance plans, plans which gateway serves whom, searches for entities, and describes the world to
// the console. It only edits maps; hosts and entities follow them.
package balancing

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
)

// Modes of balancing. Dead hosts' areas are placed again in all of them.
const (
	ModeOff  = "off"
	ModePlan = "plan"
	ModeAuto = "auto"
)

// Config is what the balancer is given besides its node.
type Config struct {
	Mode string
	// Interval is the time between passes.
	Interval time.Duration
	Policy   balance.Policy
	// Regions is for the plan of which gateway serves whom, which is made in every mode. The default is regions.DefaultPolicy.
	Regions regions.Policy
	// NATS may be nil in a simulation.
	NATS NATS
}

// Service is a running copy of the balancer.
type Service struct {
	node   *node.Node
	config Config
	world  func() *worldfile.World
	maps   *catalog.Maps
	beats  *catalog.Heartbeats
	loads  *loads.Follower
	// placements joins the maps and the loads.
	placements *placements
	suspects   suspects
	// changed is raised when a map, a heartbeat or a load changes.
	changed task.Signal
	// passing is held for the whole of a pass.
	passing    task.Lock
	searches   *search.Batcher
	quarantine *quarantine.Follower
	regions    *regionPlanning
	// peak is the last that was read, for when storage does not answer.
	peak atomic.Uint32
}

// Start is New and then StartUpkeep.
func Start(ctx context.Context, n *node.Node, config Config) (*Service, error) {
	s, err := New(ctx, n, config)
	if err == nil {
		s.StartUpkeep()
	}
	return s, err
}

// New waits for the world file, and then serves searches and the console until the node stops.
func New(ctx context.Context, n *node.Node, config Config) (_ *Service, err error) {
	s := &Service{node: n, config: config}
	s.world, err = catalog.FollowWorld(ctx, n, nil)
	if err != nil {
		return nil, err
	}
	raiseChanged := func(string) { s.changed.Raise() }
	s.maps, err = catalog.FollowMaps(ctx, n, raiseChanged)
	if err != nil {
		return nil, err
	}
	s.beats, err = catalog.FollowHeartbeats(ctx, n)
	if err != nil {
		return nil, err
	}
	s.beats.Observe(func(string, *pb.Heartbeat) { s.changed.Raise() })
	s.loads = loads.NewFollower(n, s.noteLoad)
	s.placements = newPlacements(s.loads.Of)
	s.maps.Observe(s.placements.setMap)
	s.maps.Observe(s.suspects.setMap)
	s.loads.Start(ctx, s.beats)
	if err := s.serveQuarantines(ctx); err != nil {
		return nil, err
	}
	s.regions, err = newRegionPlanning(s)
	if err != nil {
		return nil, err
	}
	console := n.Subjects.Console
	return s, errors.Join(
		node.Handle(n, "status", console("status"), s.status),
		node.Handle(n, "areas", console("areas"), s.listAreas),
		node.Handle(n, "locate", console("locate"), s.areaAt),
		node.Handle(n, "pending", console("pending"), s.pending),
		s.serveSearches(),
		node.Handle(n, "balance", console("balance"), s.pass),
		node.Handle(n, "split", console("split"), s.command(s.planSplit)),
		node.Handle(n, "merge", console("merge"), s.command(s.planMerge)),
		node.Handle(n, "move", console("move"), s.command(s.planMove)),
		node.Handle(n, "retry", console("retry"), s.retry),
		node.Handle(n, "migrate", console("migrate"), s.migrate),
		node.Handle(n, "hosts", console("hosts"), s.hosts),
		node.Handle(n, "drain", console("drain"), s.drain),
	)
}

func (s *Service) noteLoad(load *pb.AreaLoad) {
	s.placements.refreshLoad(load.Id)
	s.changed.Raise()
}

// StartUpkeep places areas and runs passes until the node stops. Nothing is placed until the node's heartbeat has started.
func (s *Service) StartUpkeep() {
	s.node.Every(s.config.Interval, s.timedPass)
	s.node.Go(newPlacing(s).run)
	s.node.Go(s.regions.run)
}

// World returns the world file in force.
func (s *Service) World() *worldfile.World { return s.world() }

// Maps returns the rooms' maps, as the balancer follows them.
func (s *Service) Maps() *catalog.Maps { return s.maps }

// Heartbeats returns the heartbeats, as the balancer follows them.
func (s *Service) Heartbeats() *catalog.Heartbeats { return s.beats }

// Loads returns the areas' loads, as the balancer follows them.
func (s *Service) Loads() *loads.Follower { return s.loads }
