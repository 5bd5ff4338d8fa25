package natsstore

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Silences returns how long the leader of a world's heartbeats has not heard from each other node that keeps them.
// Every node answers each write, so just after one, a long silence is that of a node that is lost. It asks once.
func Silences(ctx context.Context, nc *nats.Conn, world string) ([]time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := nc.RequestWithContext(ctx, "$JS.API.STREAM.INFO.KV_"+world+"_heartbeats", nil)
	if err != nil {
		return nil, classify(err)
	}
	var info struct {
		Error   *jetstream.APIError `json:"error"`
		Time    time.Time           `json:"ts"`
		Cluster struct {
			LeaderSince time.Time            `json:"leader_since"`
			Replicas    []jetstream.PeerInfo `json:"replicas"`
		} `json:"cluster"`
	}
	if err := json.Unmarshal(response.Data, &info); err != nil {
		return nil, fmt.Errorf("the state of the heartbeats' stream: %w", err)
	}
	if info.Error != nil {
		return nil, classify(info.Error)
	}
	var silences []time.Duration
	for _, peer := range info.Cluster.Replicas {
		silence := peer.Active
		// NATS gives 0 for a node that this leader has never heard from.
		if silence == 0 {
			silence = info.Time.Sub(info.Cluster.LeaderSince)
		}
		silences = append(silences, silence)
	}
	return silences, nil
}
