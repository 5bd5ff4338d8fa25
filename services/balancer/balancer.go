package balancer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
)

const (
	watchEvery  = 250 * time.Millisecond
	pingTimeout = 300 * time.Millisecond
	// gathering is how long the first host waits for others, so that hosts started together share the areas.
	gathering = 500 * time.Millisecond
)

// Run runs the service until ctx ends.
func Run(ctx context.Context, config Config) (err error) {
	if err := config.validate(); err != nil {
		return err
	}
	s := &service{config: config}
	s.Process, err = proc.Start(ctx, "balancer", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	s.world, err = catalog.FollowWorld(ctx, s.Node, nil)
	if err != nil {
		return err
	}
	s.atlas, err = catalog.FollowMaps(ctx, s.Node, func(string) { s.changed.Raise() })
	if err != nil {
		return err
	}
	s.roster, err = catalog.Follow(ctx, s.Node, s.Store.Heartbeats, "", catalog.Decode[pb.Heartbeat], func(string) { s.changed.Raise() })
	if err != nil {
		return err
	}
	s.startMeters()
	err = errors.Join(
		node.Handle(s.Node, "status", s.Subjects.Console("status"), s.status),
		node.Handle(s.Node, "areas", s.Subjects.Console("areas"), s.areas),
		node.Handle(s.Node, "locate", s.Subjects.Console("locate"), s.areaAt),
		node.Handle(s.Node, "pending", s.Subjects.Console("pending"), s.pending),
		s.serveSearches(),
		s.serveCommands(),
		s.Ready(ctx, ""),
	)
	s.Every(config.BalanceInterval, s.timedPass)
	for err == nil && ctx.Err() == nil {
		version := s.atlas.Version()
		s.place(ctx)
		interval, cancel := task.WithTimeout(ctx, watchEvery)
		changed := s.atlas.AwaitChange(interval, version) == nil
		cancel()
		if changed {
			// Rooms that open and close would otherwise keep it planning.
			_ = task.Sleep(ctx, watchEvery/5)
		}
	}
	return err
}

type service struct {
	*proc.Process
	searches *search.Batcher
	config   Config
	passing  sync.Mutex
	world    func() *worldfile.World
	atlas    *catalog.Maps
	roster   *catalog.Heartbeats
	// changed is raised when a map or a heartbeat changes.
	changed task.Signal
	placer  balance.Placer
	// peak is the last that was read, for when storage does not answer.
	peak atomic.Uint32
	// hearingSince is when the balancer's own heartbeats began to come back without a gap.
	hearingSince time.Time
	deaf         bool
	// hostsSince is when the first host was seen ready. Its start may lie long before, if it had to wait.
	hostsSince time.Time
}

func (s *service) place(ctx context.Context) {
	if !s.canJudge() {
		return
	}
	rooms := s.atlas.Values()
	hosts := s.liveHosts(ctx, rooms)
	now := s.Clock.Now()
	if len(hosts) == 0 {
		s.hostsSince = time.Time{}
	} else if s.hostsSince = cmp.Or(s.hostsSince, now); now.Sub(s.hostsSince) < gathering {
		return
	}
	byRoom := map[string][]balance.Assignment{}
	for _, assignment := range s.placer.Plan(rooms, hosts, now) {
		byRoom[assignment.Room] = append(byRoom[assignment.Room], assignment)
	}
	for room, assignments := range byRoom {
		s.assign(ctx, room, assignments)
	}
}

// canJudge is false while the balancer's own heartbeats do not come back, and for a while after:
// what silenced it may have silenced the hosts too.
func (s *service) canJudge() bool {
	now := s.Clock.Now()
	own := s.roster.Get(s.ID)
	if own == nil || now.Sub(time.UnixMilli(own.SentUnixMs)) > 2*node.BeatInterval {
		s.deaf = s.deaf || s.Clock.Uptime() > 2*node.BeatInterval
		return false
	}
	if s.deaf {
		s.deaf = false
		s.hearingSince = now
	}
	return now.Sub(s.hearingSince) >= catalog.SilenceLimit
}

// liveHosts returns the hosts that have a fresh heartbeat, or that hold areas and answer a ping.
func (s *service) liveHosts(ctx context.Context, rooms []*pb.RoomMap) []*pb.Heartbeat {
	hosts := slices.DeleteFunc(catalog.Fresh(s.roster, s.Clock.Now()), func(h *pb.Heartbeat) bool { return h.Service != catalog.HostService })
	asked := map[string]bool{"": true}
	for _, h := range hosts {
		asked[h.Id] = true
	}
	var pings sync.WaitGroup
	var lock sync.Mutex
	for _, room := range rooms {
		for _, area := range room.Areas {
			if asked[area.Host] {
				continue
			}
			asked[area.Host] = true
			pings.Go(func() {
				beat := &pb.Heartbeat{}
				if bus.Call(ctx, s.Bus, s.Subjects.Ping(area.Host), pingTimeout, nil, beat) == nil && !catalog.IsOutdated(beat) {
					lock.Lock()
					defer lock.Unlock()
					hosts = append(hosts, beat)
				}
			})
		}
	}
	pings.Wait()
	return hosts
}

func (s *service) assign(ctx context.Context, room string, assignments []balance.Assignment) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var applied []balance.Assignment
	revision, err := mapedit.Edit(ctx, s.Store.Areas, room, func(m *pb.RoomMap) bool {
		applied = slices.DeleteFunc(slices.Clone(assignments), func(a balance.Assignment) bool { return !a.Apply(m) })
		return len(applied) > 0
	})
	if err != nil {
		s.Log.Warn("a map could not be changed", "room", room, "error", err)
		return
	}
	for _, a := range applied {
		event := &schemas.BalanceEvent{Kind: "place", Room: room, Area: a.Area, Host: a.Host, Reason: a.Reason, Applied: true}
		event.Name = geo.AreaByID(s.atlas.Get(room), a.Area).GetName()
		if a.Host == "" {
			event.Kind = "offline"
		}
		s.announce(event)
		if a.From != "" {
			s.Count("failovers", 1)
			bus.Publish(s.Bus, s.Subjects.Event("failover"), &schemas.FailoverEvent{
				Room: room, Area: a.Area, Name: event.Name, FromHost: a.From, ToHost: a.Host, Reason: a.Reason,
			})
		}
	}
	// The next plan must see this one, or it would count the hosts' areas wrongly.
	_ = s.atlas.Reach(ctx, revision)
}
