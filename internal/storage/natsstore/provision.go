package natsstore

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// instanceKey is in a stream's metadata, with a random value that tells it from another stream of its name.
	instanceKey = "areamesh.instance"

	journalSuffix = "_journal"
	journalInfix  = ".v1.journal."

	maxReplicas = 5
	// Long enough for a cluster that starts together with the services to form.
	provisionPatience = time.Minute
)

// Provision creates whichever of a new world's streams are missing and leaves the
// others as they are. Any number of processes may call it at once. With 0
// replicas it takes 3 in a cluster and 1 otherwise.
func Provision(ctx context.Context, nc *nats.Conn, world string, replicas int) (*Store, error) {
	if err := checkReplicas(replicas); err != nil {
		return nil, err
	}
	s, err := layout(nc, world)
	if err != nil {
		return nil, err
	}
	if err := CheckServers(ctx, nc); err != nil {
		return nil, err
	}
	err = retry(ctx, provisionPatience, func(ctx context.Context) error {
		// Every stream is checked before any is made, so that none is added to a later release's world.
		found, err := s.survey(ctx)
		if err != nil {
			return err
		}
		for _, p := range found.missing {
			// Three streams may be made again in a world that is in use: heartbeats expire anyway, readers can tell
			// a new outbox stream by their cursors, and an area waits for a level that is missing.
			if found.inUse && p.role == stateRole {
				// It may have been made since the survey began, by the process that is using the world.
				if _, err := p.describe(ctx); err != nil {
					return fmt.Errorf("%w; an empty stream in its place would hide a loss, so give NATS its data back, "+
						"or delete the world's other streams and restore a backup", err)
				}
			}
			if err := p.create(ctx, replicas); err != nil {
				return err
			}
		}
		return s.bind(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("world %q: %w", world, err)
	}
	return s, nil
}
