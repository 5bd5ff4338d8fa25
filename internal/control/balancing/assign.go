package balancing

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const (
	assignTimeout = 2 * time.Second
	// roomsPerRound bounds the work between two plans, since another host may die meanwhile.
	roomsPerRound = 1024
	// editsAtOnce is how many maps are changed side by side.
	editsAtOnce = 64
)

// assign writes the assignments of a plan's first rooms. It reports whether it has left some, and all went well.
func (s *Service) assign(ctx context.Context, plan []balance.Assignment) (more bool) {
	if len(plan) == 0 {
		return false
	}
	ctx, cancel := task.WithTimeout(ctx, assignTimeout)
	defer cancel()
	edits := task.Group{Limit: editsAtOnce}
	revisions := make([]uint64, min(len(plan), roomsPerRound))
	for i := 0; i < roomsPerRound && len(plan) > 0 && ctx.Err() == nil; i++ {
		count := slices.IndexFunc(plan, func(a balance.Assignment) bool { return a.Room != plan[0].Room })
		if count < 0 {
			count = len(plan)
		}
		ofOneRoom := plan[:count]
		plan = plan[count:]
		edits.Go(ctx, func() (err error) {
			revisions[i], err = s.assignInRoom(ctx, ofOneRoom)
			return err
		})
	}
	err := edits.Wait(ctx)
	if err != nil {
		s.node.Log.Warn("a map could not be changed", "error", err)
	}
	// The next plan must see this one, or it would count the hosts' areas wrongly.
	_ = s.maps.Reach(ctx, slices.Max(revisions))
	return err == nil && len(plan) > 0
}

// assignInRoom writes the assignments of one room into its map, less those whose areas have changed since they were planned.
func (s *Service) assignInRoom(ctx context.Context, assignments []balance.Assignment) (revision uint64, err error) {
	var applied []balance.Assignment
	var areas map[string]*pb.MapArea
	revision, err = mapedit.Edit(ctx, s.node.Store.Areas, assignments[0].Room, func(m *pb.RoomMap) bool {
		areas = make(map[string]*pb.MapArea, len(m.Areas))
		for _, area := range m.Areas {
			areas[area.Id] = area
		}
		applied = slices.DeleteFunc(slices.Clone(assignments), func(a balance.Assignment) bool { return !a.ApplyTo(areas[a.Area]) })
		return len(applied) > 0
	})
	if err != nil {
		return 0, err
	}
	for _, a := range applied {
		s.announceAssignment(a, areas[a.Area].Name)
	}
	return revision, nil
}

func (s *Service) announceAssignment(a balance.Assignment, name string) {
	event := &schemas.BalanceEvent{Kind: "place", Room: a.Room, Area: a.Area, Name: name, Host: a.Host, Reason: a.Reason, Applied: true}
	if a.HoldsBack() {
		event.Kind = "hold"
	} else if a.Host == "" {
		event.Kind = "offline"
	}
	s.announce(event)
	switch {
	case a.From == "":
	case a.Room == entity.ShardRoom:
		s.node.Count("shard_failovers", 1)
	default:
		s.node.Count("failovers", 1)
		bus.Publish(s.node.Bus, s.node.Subjects.Event("failover"), &schemas.FailoverEvent{
			Room: a.Room, Area: a.Area, Name: name, FromHost: a.From, ToHost: a.Host, Reason: a.Reason,
		})
	}
}
