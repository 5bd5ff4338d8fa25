package store

import (
	"context"

	"github.com/nats-io/nats.go"
)

// Replicas returns how many copies NATS keeps of the world's least copied stream.
func Replicas(ctx context.Context, nc *nats.Conn, world string) (int, error) {
	_, parts, err := layout(nc, world)
	if err != nil {
		return 0, err
	}
	fewest := maxReplicas
	for _, p := range parts {
		info, err := p.info(ctx)
		if err != nil {
			return 0, err
		}
		fewest = min(fewest, info.Config.Replicas)
	}
	return fewest, nil
}
