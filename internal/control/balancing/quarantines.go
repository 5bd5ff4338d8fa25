package balancing

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/schemas"
)

// serveQuarantines follows the list of quarantined hooks, and lets operators read and clear it.
func (s *Service) serveQuarantines(ctx context.Context) (err error) {
	s.quarantine, err = quarantine.Follow(ctx, s.node, nil)
	if err != nil {
		return err
	}
	console := s.node.Subjects.Console
	return errors.Join(
		node.Handle(s.node, "quarantines", console("quarantines"), s.listQuarantines),
		node.Handle(s.node, "clear_quarantine", console("clear_quarantine"), s.clearQuarantine),
	)
}

// isInForce reports whether a live host runs a quarantine's build. While there is none at all, the next is taken to.
func (s *Service) isInForce(q *schemas.Quarantine) bool {
	var builds []string
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		if beat.Service == catalog.HostService {
			builds = append(builds, beat.Build)
		}
	}
	return len(builds) == 0 || slices.Contains(builds, q.Build)
}

// QuarantinesInForce counts those that keep a hook from running.
func (s *Service) QuarantinesInForce() (count int) {
	for _, q := range s.quarantine.List() {
		if s.isInForce(q) {
			count++
		}
	}
	return count
}

func (s *Service) listQuarantines(context.Context, *emptypb.Empty) (*schemas.QuarantineList, error) {
	list := &schemas.QuarantineList{}
	for _, stored := range s.quarantine.List() {
		q := proto.CloneOf(stored)
		q.InForce = s.isInForce(q)
		list.Quarantines = append(list.Quarantines, q)
	}
	return list, nil
}

func (s *Service) clearQuarantine(ctx context.Context, request *schemas.ClearQuarantine) (*schemas.QuarantineList, error) {
	if request.All == (request.Id != 0) {
		return nil, refusal.New(refusal.Invalid, "give either the id of a quarantine, or all")
	}
	cleared, err := s.quarantine.Clear(ctx, func(q *schemas.Quarantine) bool { return request.All || q.Id == request.Id })
	if err != nil {
		return nil, err
	}
	if len(cleared) == 0 && !request.All {
		return nil, refusal.New(refusal.NotFound, "there is no quarantine %d", request.Id)
	}
	for _, q := range cleared {
		s.node.Log.Info("an operator has cleared a quarantine", "id", q.Id, "function", q.Function)
		bus.Publish(s.node.Bus, s.node.Subjects.Event("quarantine"), &schemas.QuarantineEvent{Kind: "clear", Quarantine: q})
	}
	return &schemas.QuarantineList{Quarantines: cleared}, nil
}
