package login

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// maxSought bounds one lookup. Holders ask for fewer.
	maxSought = 1024
	// lookupTimeout is less than a host waits, so that one slow read does not cost it the other answers.
	lookupTimeout = time.Second
)

// lookUp tells a holder where the characters are that its parcels are for.
func (s *Service) lookUp(ctx context.Context, lookup *pb.Lookup) (*pb.LookupResult, error) {
	if len(lookup.Sought) > maxSought {
		return nil, refusal.New(refusal.TooLarge, "a lookup names at most %d characters", maxSought)
	}
	bounded, cancel := task.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	result := &pb.LookupResult{Sightings: make([]*pb.Sighting, len(lookup.Sought))}
	reads := task.Group{Limit: maxReaders}
	for i, sought := range lookup.Sought {
		reads.Go(ctx, func() error {
			result.Sightings[i] = s.sight(bounded, sought)
			return nil
		})
	}
	return result, reads.Wait(ctx)
}

func (s *Service) sight(ctx context.Context, sought *pb.Sought) *pb.Sighting {
	if sought.Player != "" && !s.config.IsID(sought.Player) {
		return &pb.Sighting{State: pb.Sighting_NO_CHARACTER}
	}
	sighting, err := s.vault.LookUp(ctx, sought, s.node.Clock.Now())
	if err != nil {
		// The holder asks again.
		return &pb.Sighting{State: pb.Sighting_UNKNOWN}
	}
	return sighting
}

// awaitWoken is for whoever wants a resting character, and has found it busy. It keeps calls from waking it yet again.
func (s *Service) awaitWoken(ctx context.Context, player string, character *pb.Character) {
	if len(character.Resting) > 0 {
		// If this fails, the next try repeats it.
		_ = s.vault.Await(ctx, player, s.node.Clock.Now())
	}
}
