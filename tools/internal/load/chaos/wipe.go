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

// handOverPatience bounds the wait for two nodes to hold everything. It covers several elections.
const handOverPatience = time.Minute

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
	for _, stream := range r.streams {
		err := r.await(waiting, func(ctx context.Context) error { return r.checkHeldWithout(ctx, stream, victim.Name) })
		if err != nil {
			// Two nodes of three have to go on by themselves, so this is more than a fault that was missed.
			return ongoing{undo: release}, fmt.Errorf("the other nodes did not take stream %s over, so nothing was wiped: %w", stream, err)
		}
	}
	if err := errors.Join(os.RemoveAll(r.DataDir(victim)), release()); err != nil {
		return ongoing{}, err
	}
	r.progress("%s returns empty", victim.Name)
	// The round's next faults then meet it while it copies the world from the others.
	_, err = r.Members(cluster.NATS)[node].ReadyLine(waiting)
	return ongoing{}, err
}

// checkHeldWithout fails unless both of the nodes that are left hold all of a stream. The named node must be down.
func (r *rig) checkHeldWithout(ctx context.Context, name, down string) error {
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return err
	}
	// What a leader says of its followers can be old. A purge that matches nothing changes nothing, but it is
	// answered only when both nodes have it in their logs, and with it all that came before.
	if err := stream.Purge(ctx, jetstream.WithPurgeSubject("areamesh-chaos.nothing")); err != nil {
		return err
	}
	// A node whose log begins with a snapshot may still be fetching the messages of that.
	info, err := stream.Info(ctx)
	if err != nil {
		return err
	}
	group := info.Cluster
	holdsAll := func(peer *jetstream.PeerInfo) bool { return peer.Name != down && isCurrent(peer) }
	if group == nil || group.Leader == "" || group.Leader == down || !slices.ContainsFunc(group.Replicas, holdsAll) {
		return errors.New("one of them lacks a current copy")
	}
	return nil
}
