package balancing

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// medianTimeout is how long an area has to say where its load lies.
const medianTimeout = 2 * time.Second

// carryOut only edits the maps, all the steps of a room together. Hosts and entities follow them.
// It returns why each step was not taken, or nil.
func (s *Service) carryOut(ctx context.Context, steps ...*schemas.BalanceEvent) []error {
	edits := make([]*mapedit.Step, len(steps))
	questions := task.Group{Limit: editsAtOnce}
	for i, step := range steps {
		questions.Go(ctx, func() error {
			edits[i] = s.editFor(ctx, step)
			return nil
		})
	}
	_ = questions.Wait(ctx)

	byRoom := map[string][]*mapedit.Step{}
	for i, edit := range edits {
		if edit.Err == nil {
			byRoom[steps[i].Room] = append(byRoom[steps[i].Room], edit)
		}
	}
	writes := task.Group{Limit: editsAtOnce}
	for _, room := range slices.Sorted(maps.Keys(byRoom)) {
		writes.Go(ctx, func() error { return s.maps.Reach(ctx, mapedit.Take(ctx, s.node.Store, room, byRoom[room])) })
	}
	// The steps are taken even if the cache has yet to show them.
	_ = writes.Wait(ctx)

	failures := make([]error, len(steps))
	for i, edit := range edits {
		failures[i] = edit.Err
		steps[i].Applied = edit.Err == nil
	}
	return failures
}

func (s *Service) editFor(ctx context.Context, step *schemas.BalanceEvent) *mapedit.Step {
	now := s.node.Clock.Now
	switch step.Kind {
	case balance.KindMerge:
		return &mapedit.Step{Edit: func(m *pb.RoomMap) error { return balance.Merge(m, step.Other, now()) }}
	case balance.KindMove:
		return &mapedit.Step{Edit: func(m *pb.RoomMap) error { return balance.Move(m, step.Area, step.Host, now()) }}
	}
	cut, err := s.findCut(ctx, step)
	if err != nil {
		return &mapedit.Step{Err: err}
	}
	step.Other = s.node.NewID(12)
	return &mapedit.Step{
		Half:     step.Other,
		OpenHalf: func(m *pb.RoomMap) error { return balance.OpenHalf(m, step.Area, step.Other, cut) },
		Edit:     func(m *pb.RoomMap) error { return balance.Split(m, step.Area, step.Other, step.Host, cut, now()) },
	}
}

// findCut asks the area of a split where its load lies.
func (s *Service) findCut(ctx context.Context, step *schemas.BalanceEvent) (balance.Cut, error) {
	area := geo.AreaByID(s.maps.Get(step.Room), step.Area)
	if err := balance.Settled(area); err != nil {
		return balance.Cut{}, err
	}
	load := s.loadOf(area)
	// The cut shares out whichever is nearer its limit: the players, or the time that ticks take.
	byPlayers := float64(load.GetPlayers()) > load.GetLoad()*float64(area.MaxPlayers)
	call := &pb.HolderCall{Kind: &pb.HolderCall_MedianOfPlayers{MedianOfPlayers: byPlayers}}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(area.Id), medianTimeout, call, &answer); err != nil {
		return balance.Cut{}, refusal.New(refusal.AreaOffline, "%s does not answer", area.Name)
	} else if err := migration.RefusalIn(&answer); err != nil {
		return balance.Cut{}, err
	}
	cut, fits := balance.CutAt(geo.Box(area.Box), geo.Vec(answer.Median), s.config.Policy.MinSize)
	if !fits {
		return cut, refusal.New(refusal.Invalid, "%s is too small to split into halves of %g m", area.Name, s.config.Policy.MinSize)
	}
	return cut, nil
}
