package natsstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// ErrTooFewNodes means that NATS cannot keep as many copies of a stream as were asked for.
var ErrTooFewNodes = errors.New("NATS has too few nodes with room")

// Replicate raises every stream that has fewer to the given number of copies, which is as for Provision.
// It returns how many the least copied stream had before, and how many it has now.
func (s *Store) Replicate(ctx context.Context, replicas int) (had, has int, err error) {
	had = maxReplicas
	for _, p := range s.specs {
		info, err := p.describe(ctx)
		if err != nil {
			return 0, 0, err
		}
		had = min(had, info.Config.Replicas)
	}
	wanted, err := s.specs[0].replicas(replicas)
	if err != nil || had >= wanted {
		return had, had, err
	}
	for _, p := range s.specs {
		err := p.reconfigure(ctx, func(config *jetstream.StreamConfig) { config.Replicas = max(config.Replicas, wanted) })
		if hasCode(err, codeReplicasNeedCluster) || hasCode(err, codeNoPeers) || hasCode(err, codeServerFull) {
			return had, had, fmt.Errorf("%w for %d", ErrTooFewNodes, wanted)
		}
		if err != nil {
			return had, had, err
		}
	}
	return had, wanted, nil
}

// replicas turns 0 into 3 in a cluster, and into 1 otherwise.
func (p streamSpec) replicas(wanted int) (int, error) {
	if wanted != 0 {
		return wanted, nil
	}
	if p.conn.ConnectedClusterName() != "" {
		return 3, nil
	}
	// A connection that is down names no cluster, which must not mean one replica.
	if !p.conn.IsConnected() {
		return 0, fmt.Errorf("%w: not connected", store.ErrBusy)
	}
	return 1, nil
}

func checkReplicas(replicas int) error {
	if replicas < 0 || replicas > maxReplicas {
		return fmt.Errorf("%d replicas: NATS allows 1 to %d", replicas, maxReplicas)
	}
	return nil
}
