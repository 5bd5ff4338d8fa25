package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// replica names one node's copy of a stream.
type replica struct{ stream, node string }

// awaitNATS waits until every stream has a leader, and each of its copies has been seen to be current.
// On a busy machine some copy is a message or two behind at any moment, so they need not all be at once.
func (r *rig) awaitNATS(ctx context.Context) error {
	seenCurrent := map[replica]bool{}
	return r.await(ctx, func(ctx context.Context) error {
		groups, err := r.listStreams(ctx)
		if err != nil {
			return err
		}
		var wrong error
		for _, name := range r.streams {
			if err := checkGroup(name, groups[name], seenCurrent); err != nil {
				wrong = err
			}
		}
		return wrong
	})
}

// listStreams returns what each stream's leader says of its copies, and adds new streams to r.streams.
func (r *rig) listStreams(ctx context.Context) (groups map[string]*jetstream.ClusterInfo, err error) {
	for _, m := range r.Members(cluster.NATS) {
		if _, err := m.ReadyLine(ctx); err != nil {
			return nil, err
		}
	}
	if r.conn == nil {
		r.conn, err = (natsbus.Access{}).Dial(r.NatsURL, "areamesh chaos", slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, err
		}
	}
	js, err := jetstream.New(r.conn)
	if err != nil {
		return nil, err
	}
	// A request made during an election is never answered.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	streams := js.ListStreams(ctx)
	groups = map[string]*jetstream.ClusterInfo{}
	for info := range streams.Info() {
		groups[info.Config.Name] = info.Cluster
		if !slices.Contains(r.streams, info.Config.Name) {
			r.streams = append(r.streams, info.Config.Name)
		}
	}
	if err := streams.Err(); err != nil {
		return nil, fmt.Errorf("NATS does not list its streams: %w", err)
	}
	return groups, nil
}

// checkGroup adds a stream's current copies to seenCurrent, and fails unless it then holds them all.
func checkGroup(stream string, group *jetstream.ClusterInfo, seenCurrent map[replica]bool) (wrong error) {
	if group == nil || group.Leader == "" {
		return fmt.Errorf("stream %s has no leader", stream)
	}
	if held := len(group.Replicas) + 1; held != natsNodes {
		return fmt.Errorf("stream %s has %d copies", stream, held)
	}
	seenCurrent[replica{stream, group.Leader}] = true
	for _, peer := range group.Replicas {
		if isCurrent(peer) {
			seenCurrent[replica{stream, peer.Name}] = true
		}
		if !seenCurrent[replica{stream, peer.Name}] {
			wrong = fmt.Errorf("the copy of stream %s on %s is not current: it lags by %d, and was last heard %s ago",
				stream, peer.Name, peer.Lag, peer.Active.Round(time.Millisecond))
		}
	}
	return wrong
}

func isCurrent(peer *jetstream.PeerInfo) bool { return peer.Current && !peer.Offline }
