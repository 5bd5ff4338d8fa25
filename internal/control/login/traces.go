package login

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// A journal keeps a character's old states until its next checkpoint, which a quiet area may never need. So an erasure asks for those.

// maxCheckpoints bounds those that one erasure has under way on a host.
const maxCheckpoints = 8

var checkpointCall = &pb.HolderCall{Kind: &pb.HolderCall_Checkpoint{Checkpoint: true}}

// checkpointJournals goes on until every host says that none of its journals can hold the characters.
func (s *Service) checkpointJournals(ctx context.Context, all []*doomed) error {
	query := &pb.TraceQuery{}
	for _, d := range all {
		if d.record.Entity != 0 {
			query.Entities = append(query.Entities, d.record.Entity)
		}
	}
	if len(query.Entities) == 0 {
		return nil
	}
	return persist(ctx, func(ctx context.Context) error {
		hosts, err := s.hostsOfAreas()
		if err != nil {
			return err
		}
		var rounds task.Group
		for _, host := range hosts {
			rounds.Go(ctx, func() error { return s.checkpointOnHost(ctx, host, query) })
		}
		return rounds.Wait(ctx)
	})
}

// hostsOfAreas refuses while an area is between two hosts. It does not wait for one that is held back, which may take days.
func (s *Service) hostsOfAreas() ([]string, error) {
	hosts := map[string]bool{}
	for _, room := range s.maps.Values() {
		for _, a := range room.Areas {
			switch {
			case a.State != pb.MapArea_ACTIVE && a.State != pb.MapArea_DRAINING:
			case a.Host != "":
				hosts[a.Host] = true
			case !balance.IsHeldBack(a, s.node.Clock.Now()):
				return nil, refusal.New(refusal.AreaOffline, "area %s has no host", a.Id)
			}
		}
	}
	return slices.Sorted(maps.Keys(hosts)), nil
}

// checkpointOnHost returns nil only if there was nothing to do, since a purge follows its checkpoint in the background.
func (s *Service) checkpointOnHost(ctx context.Context, host string, query *pb.TraceQuery) error {
	var answer pb.TraceAnswer
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Traces(host), holderTimeout, query, &answer); err != nil {
		return refusal.New(refusal.Unavailable, "host %s does not answer", host)
	}
	if len(answer.Areas) == 0 && !answer.Starting {
		return nil
	}
	checkpoints := task.Group{Limit: maxCheckpoints}
	for _, area := range answer.Areas {
		checkpoints.Go(ctx, func() error {
			_, err := s.askHolder(ctx, area, checkpointCall)
			return err
		})
	}
	return cmp.Or(checkpoints.Wait(ctx), error(refusal.New(refusal.Busy, "journals on host %s still hold the character", host)))
}

// dropOldCopies replaces what the shelf and its shard's journal have of an account with the account as it is.
func (s *Service) dropOldCopies(ctx context.Context, account string) error {
	if _, err := s.callAccount(ctx, account, &pb.AccountCall{Kind: pb.AccountCall_SHELVE}); err != nil {
		return err
	}
	shard, err := s.shardOf(entity.AccountAddress(account))
	if err != nil {
		return err
	}
	err = persist(ctx, func(ctx context.Context) error {
		_, err := s.askHolder(ctx, shard.Area, checkpointCall)
		return err
	})
	if err != nil {
		return err
	}
	// With no characters to look for, a host names only the areas that owe a purge.
	return persist(ctx, func(ctx context.Context) error {
		host := geo.AreaByID(s.maps.Get(shard.Room), shard.Area).GetHost()
		if host == "" {
			return refusal.New(refusal.AreaOffline, "%s has no host", shard.Area)
		}
		return s.checkpointOnHost(ctx, host, &pb.TraceQuery{})
	})
}
