package balancer

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// Modes of balancing. Dead hosts' areas are placed again in all of them.
const (
	modeOff  = "off"
	modePlan = "plan"
	modeAuto = "auto"
)

func (s *service) timedPass(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, _ = s.pass(ctx, nil)
}

// pass plans from the latest heartbeats and, in auto mode, carries the plan out.
func (s *service) pass(ctx context.Context, _ *emptypb.Empty) (*schemas.BalancePass, error) {
	result := &schemas.BalancePass{Mode: s.config.BalanceMode}
	if result.Mode == modeOff {
		return result, nil
	}
	s.passing.Lock()
	defer s.passing.Unlock()
	now := s.Clock.Now()
	for _, step := range balance.Plan(s.config.policy(), s.atlas.Values(), catalog.Hosts(s.roster, now), now) {
		if result.Mode == modeAuto {
			if err := s.carryOut(ctx, step); err != nil {
				s.Log.Info("a planned step was not taken", "kind", step.Kind, "area", step.Name, "error", err)
				continue
			}
		}
		s.announce(step)
		result.Events = append(result.Events, step)
	}
	return result, nil
}

func (s *service) announce(event *schemas.BalanceEvent) {
	verb := "would " + event.Kind
	if event.Applied {
		verb = event.Kind
		s.Count("balance_"+event.Kind, 1)
		s.Count("balance_events", 1)
	}
	s.Log.Info(verb, "room", event.Room, "area", event.Name, "host", event.Host, "reason", event.Reason)
	bus.Publish(s.Bus, s.Subjects.Event("balance"), event)
}

// carryOut only edits the map. Hosts and entities follow it.
func (s *service) carryOut(ctx context.Context, step *schemas.BalanceEvent) (err error) {
	var revision uint64
	now := s.Clock.Now()
	switch step.Kind {
	case balance.KindSplit:
		revision, err = s.split(ctx, step)
	case balance.KindMerge:
		revision, err = mapedit.Try(ctx, s.Store.Areas, step.Room, func(m *pb.RoomMap) error { return balance.Merge(m, step.Other, now) })
	default:
		revision, err = mapedit.Try(ctx, s.Store.Areas, step.Room, func(m *pb.RoomMap) error { return balance.Move(m, step.Area, step.Host, now) })
	}
	step.Applied = err == nil
	if step.Applied {
		_ = s.atlas.Reach(ctx, revision)
	}
	return err
}

func (s *service) split(ctx context.Context, step *schemas.BalanceEvent) (uint64, error) {
	area := geo.AreaByID(s.atlas.Get(step.Room), step.Area)
	if err := balance.Settled(area); err != nil {
		return 0, err
	}
	load := s.loadOf(area)
	call := &pb.HolderCall{Kind: &pb.HolderCall_MedianOfPlayers{MedianOfPlayers: float64(load.GetPlayers()) > load.GetLoad()*float64(area.MaxPlayers)}}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.Bus, s.Subjects.Area(area.Id), 2*time.Second, call, &answer); err != nil {
		return 0, refusal.New(refusal.AreaOffline, "%s does not answer", area.Name)
	} else if err := migration.RefusalIn(&answer); err != nil {
		return 0, err
	}
	cut, fits := balance.CutAt(geo.Box(area.Box), geo.Vec(answer.Median), s.config.MinAreaSize)
	if !fits {
		return 0, refusal.New(refusal.Invalid, "%s is too small to split into halves of %g m", area.Name, s.config.MinAreaSize)
	}
	step.Other = s.NewID(12)
	return mapedit.Split(ctx, s.Store, &pb.Holder{Area: area.Id, Room: step.Room}, step.Other, step.Host, cut, s.Clock.Now())
}

func (s *service) loadOf(area *pb.MapArea) *pb.AreaLoad {
	loads := s.roster.Get(area.Host).GetAreas()
	if i := slices.IndexFunc(loads, func(l *pb.AreaLoad) bool { return l.Id == area.Id && l.Epoch == area.Epoch }); i >= 0 {
		return loads[i]
	}
	return nil
}
