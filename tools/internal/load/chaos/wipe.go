package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// handOverPatience bounds the wait for two nodes to hold everything. It covers a few elections.
const handOverPatience = 30 * time.Second

// wipeNode kills a NATS node and starts it again with an empty folder.
//
// A write is acknowledged once two nodes have it, so an empty node may leave a single copy of the latest, and JetStream
// promises nothing if that node then fails too. So the data goes only when both of the others are seen to hold everything.
func (r *run) wipeNode(ctx context.Context, node int) (ongoing, error) {
	victims, release, err := r.supervisor.borrow(cluster.NATS, node)
	if err != nil {
		return ongoing{}, err
	}
	victim := victims[0]
	victim.Kill()
	waiting, cancel := context.WithTimeout(ctx, handOverPatience)
	defer cancel()
	if err := r.await(waiting, func(ctx context.Context) error { return r.checkHeldWithout(ctx, victim.Name) }); err != nil {
		// Two nodes of three have to go on by themselves, so this is more than a fault that was missed.
		return ongoing{undo: release}, fmt.Errorf("the other nodes did not take over, so nothing was wiped: %w", err)
	}
	if err := errors.Join(os.RemoveAll(r.DataDir(victim)), release()); err != nil {
		return ongoing{}, err
	}
	r.progress("%s returns empty", victim.Name)
	// The round's next faults then meet it while it copies the world from the others.
	_, err = r.Members(cluster.NATS)[node].ReadyLine(waiting)
	return ongoing{}, err
}

// checkHeldWithout fails unless both of the nodes that are left hold all of every stream. The named node must be down.
func (r *rig) checkHeldWithout(ctx context.Context, down string) error {
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	for _, name := range r.streams {
		stream, err := js.Stream(ctx, name)
		if err != nil {
			return fmt.Errorf("stream %s: %w", name, err)
		}
		// What a leader says of its followers can be old. A purge that matches nothing changes nothing, but it is
		// answered only when both nodes have it in their logs, and with it all that came before.
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject("areamesh-chaos.nothing")); err != nil {
			return fmt.Errorf("stream %s: %w", name, err)
		}
		info, err := stream.Info(ctx)
		if err != nil {
			return fmt.Errorf("stream %s: %w", name, err)
		}
		group := info.Cluster
		holdsAll := func(peer *jetstream.PeerInfo) bool { return peer.Name != down && isCurrent(peer) }
		if group == nil || group.Leader == "" || group.Leader == down || !slices.ContainsFunc(group.Replicas, holdsAll) {
			return fmt.Errorf("stream %s lacks a current copy on one of the other nodes", name)
		}
	}
	return nil
}
