package balancing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// placeEvery is the longest time between two looks at the maps, and placePause the shortest.
	placeEvery    = 250 * time.Millisecond
	placePause    = 50 * time.Millisecond
	pingTimeout   = 300 * time.Millisecond
	assignTimeout = 2 * time.Second
	// gathering is how long the first host waits for others, so that hosts started together share the areas.
	gathering = 500 * time.Millisecond
	// ownBeatLimit is how old the balancer's own heartbeat may be before it counts itself as cut off.
	ownBeatLimit = 2 * node.BeatInterval
)

// placing is the task that keeps every area on a live host.
type placing struct {
	*Service
	placer balance.Placer
	// cutOff is set while the balancer's own heartbeats do not come back, and reconnectedAt is when they last did again.
	cutOff        bool
	reconnectedAt time.Time
	// hostsSince is when the first host was seen ready. Its start may lie long before, if it had to wait.
	hostsSince time.Time
}

func (s *placing) run(ctx context.Context) {
	// A balancer that has waited long for its world must not take its first heartbeat for a late one.
	first, cancel := task.WithTimeout(ctx, ownBeatLimit)
	_ = s.beats.Until(first, func() bool { return s.beats.Get(s.node.ID) != nil })
	cancel()
	for ctx.Err() == nil {
		version := s.maps.Version()
		s.place(ctx)
		interval, cancel := task.WithTimeout(ctx, placeEvery)
		changed := s.maps.AwaitChange(interval, version) == nil
		cancel()
		if changed {
			// Rooms that open and close would otherwise keep it planning.
			_ = task.Sleep(ctx, placePause)
		}
	}
}

func (s *placing) place(ctx context.Context) {
	if !s.canJudge() {
		return
	}
	rooms := s.maps.Values()
	hosts := s.liveHosts(ctx, rooms)
	now := s.node.Clock.Now()
	if len(hosts) == 0 {
		s.hostsSince = time.Time{}
	} else {
		s.hostsSince = cmp.Or(s.hostsSince, now)
		if now.Sub(s.hostsSince) < gathering {
			return
		}
	}
	byRoom := map[string][]balance.Assignment{}
	for _, assignment := range s.placer.Plan(rooms, hosts, now) {
		byRoom[assignment.Room] = append(byRoom[assignment.Room], assignment)
	}
	for _, room := range slices.Sorted(maps.Keys(byRoom)) {
		s.assign(ctx, room, byRoom[room])
	}
}

// canJudge reports whether a host's silence means that it is dead. That is not so while the balancer's own
// heartbeats do not come back, or for a while after: what silenced it may have silenced the hosts too.
func (s *placing) canJudge() bool {
	now := s.node.Clock.Now()
	own := s.beats.Get(s.node.ID)
	if own == nil || now.Sub(time.UnixMilli(own.SentUnixMs)) > ownBeatLimit {
		s.cutOff = s.cutOff || s.node.Clock.Uptime() > ownBeatLimit
		return false
	}
	if s.cutOff {
		s.cutOff = false
		s.reconnectedAt = now
	}
	return now.Sub(s.reconnectedAt) >= catalog.SilenceLimit
}

// liveHosts returns the hosts that have a fresh heartbeat, or that hold areas and answer a ping.
func (s *Service) liveHosts(ctx context.Context, rooms []*pb.RoomMap) []*pb.Heartbeat {
	hosts := slices.DeleteFunc(catalog.Fresh(s.beats, s.node.Clock.Now()), func(h *pb.Heartbeat) bool { return h.Service != catalog.HostService })
	silent := slices.DeleteFunc(hostsOf(rooms), func(id string) bool {
		return slices.ContainsFunc(hosts, func(h *pb.Heartbeat) bool { return h.Id == id })
	})
	answers := make([]*pb.Heartbeat, len(silent))
	var pings task.Group
	for i, id := range silent {
		pings.Go(ctx, func() error {
			beat := &pb.Heartbeat{}
			if bus.Call(ctx, s.node.Bus, s.node.Subjects.Ping(id), pingTimeout, nil, beat) == nil && !catalog.IsOutdated(beat) {
				answers[i] = beat
			}
			return nil
		})
	}
	_ = pings.Wait(ctx)
	return append(hosts, slices.DeleteFunc(answers, func(beat *pb.Heartbeat) bool { return beat == nil })...)
}

// hostsOf returns the hosts that the maps name, in order.
func hostsOf(rooms []*pb.RoomMap) []string {
	hosts := map[string]bool{}
	for _, room := range rooms {
		for _, area := range room.Areas {
			hosts[area.Host] = true
		}
	}
	delete(hosts, "")
	return slices.Sorted(maps.Keys(hosts))
}

// assign writes the assignments of one room into its map, less those whose areas have changed since they were planned.
func (s *Service) assign(ctx context.Context, room string, assignments []balance.Assignment) {
	ctx, cancel := task.WithTimeout(ctx, assignTimeout)
	defer cancel()
	var applied []balance.Assignment
	revision, err := mapedit.Edit(ctx, s.node.Store.Areas, room, func(m *pb.RoomMap) bool {
		applied = slices.DeleteFunc(slices.Clone(assignments), func(a balance.Assignment) bool { return !a.Apply(m) })
		return len(applied) > 0
	})
	if err != nil {
		s.node.Log.Warn("a map could not be changed", "room", room, "error", err)
		return
	}
	for _, a := range applied {
		event := &schemas.BalanceEvent{Kind: "place", Room: room, Area: a.Area, Host: a.Host, Reason: a.Reason, Applied: true}
		event.Name = geo.AreaByID(s.maps.Get(room), a.Area).GetName()
		if a.Host == "" {
			event.Kind = "offline"
		}
		s.announce(event)
		if a.From != "" {
			s.node.Count("failovers", 1)
			bus.Publish(s.node.Bus, s.node.Subjects.Event("failover"), &schemas.FailoverEvent{
				Room: room, Area: a.Area, Name: event.Name, FromHost: a.From, ToHost: a.Host, Reason: a.Reason,
			})
		}
	}
	// The next plan must see this one, or it would count the hosts' areas wrongly.
	_ = s.maps.Reach(ctx, revision)
}
