package sceneroom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// listenForOldProcesses gives one that has just lost NATS the time to reconnect and send a heartbeat.
const listenForOldProcesses = 2 * node.BeatInterval

// streams creates and upgrades a world's streams.
type streams struct {
	replicas int
	// outboxKeep is 0 to leave that as it is.
	outboxKeep time.Duration
	// upgradedFrom is 0 unless the world had an older format.
	upgradedFrom int
	// lacked is nil unless a stream's settings had to be put right.
	lacked error
}

// open is a proc.Opener.
func (s *streams) open(ctx context.Context, nc *nats.Conn, world string) (*natsstore.Store, error) {
	if err := natsstore.CheckServers(ctx, nc); err != nil {
		return nil, err
	}
	stored, err := natsstore.Open(ctx, nc, world)
	if errors.Is(err, store.ErrNotProvisioned) {
		if natsbus.FindProcess(ctx, nc, world) == nil {
			return nil, fmt.Errorf("NATS has lost the world %s, whose services are still running: give NATS its data back or "+
				"restore a backup; to make a new world instead, stop those services", world)
		}
		stored, err = natsstore.Provision(ctx, nc, world, s.replicas)
	}
	if err != nil {
		return nil, err
	}
	s.lacked = cmp.Or(s.lacked, stored.CheckSettings())
	if err := stored.RepairSettings(ctx); err != nil {
		return nil, err
	}
	format, _ := stored.Formats()
	if format >= store.Format {
		return stored, nil
	}
	s.upgradedFrom = format
	return stored, stored.Upgrade(ctx, func(ctx context.Context) error { return checkStopped(ctx, nc, world, stored.Heartbeats) })
}

// checkStopped fails if any process is using a world of an older format. Those of this release do not:
// they wait for the upgrade.
func checkStopped(ctx context.Context, nc *nats.Conn, world string, heartbeats store.Beats) error {
	beating, err := listenForHeartbeats(ctx, heartbeats)
	if err != nil {
		return err
	}
	found := strings.Join(beating, ", ")
	if found == "" {
		switch err := natsbus.FindProcess(ctx, nc, world); {
		case errors.Is(err, nats.ErrNoResponders):
			return nil
		case err == nil:
			found = "one answers without sending heartbeats"
		case errors.Is(err, context.DeadlineExceeded):
			found = fmt.Sprintf("something that listens on %s does not answer: a paused process, or a subscriber such as `areamesh watch`",
				bus.Subjects(world).Clock())
		default:
			return err
		}
	}
	return node.Fatal(fmt.Errorf("the world %s cannot be upgraded to format %d while a process of release 0.1 is running (%s); "+
		"stop them all, and start scene-room again", world, store.Format, found))
}

// listenForHeartbeats returns the ids of the processes that send one. That of a killed process stays for
// a while, but is not renewed.
func listenForHeartbeats(ctx context.Context, heartbeats store.Beats) ([]string, error) {
	before, err := heartbeats.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var newest uint64
	for _, beat := range before {
		newest = max(newest, beat.Revision)
	}
	if err := task.Sleep(ctx, listenForOldProcesses); err != nil {
		return nil, err
	}
	after, err := heartbeats.List(ctx, "")
	var ids []string
	for _, beat := range after {
		if beat.Revision > newest {
			ids = append(ids, beat.Key)
		}
	}
	return ids, err
}

// finishOpening does what needs the process's log: it reports an upgrade, starts watching NATS's limits,
// and gives the streams their copies and their age.
func (s *streams) finishOpening(ctx context.Context, p *proc.Process) error {
	if s.upgradedFrom != 0 {
		p.Log.Warn("the world is upgraded, and release 0.1 can no longer open it", "from_format", s.upgradedFrom, "to_format", store.Format)
	}
	if s.lacked != nil {
		p.Log.Warn("the settings of the world's streams are put right", "found", s.lacked)
	}
	if err := p.Await(ctx, "the outbox stream", func() error { return s.keepOutbox(ctx, p) }); err != nil {
		return err
	}
	p.WatchLimits()
	return p.Await(ctx, "copies of the world's streams", func() error {
		had, has, err := p.Streams.Replicate(ctx, s.replicas)
		switch {
		case errors.Is(err, natsstore.ErrTooFewNodes):
			return node.Fatal(fmt.Errorf("the world's streams have %d copies, and %w; add nodes, or accept that with AREAMESH_REPLICAS=%d", had, err, had))
		case err != nil:
			return err
		case has > had:
			p.Log.Warn("the world's streams had too few copies, and NATS is making more", "had", had, "has", has)
		case has < 3 && p.Conn.ConnectedClusterName() != "":
			p.Log.Warn("as AREAMESH_REPLICAS asks, the world has too few copies to run on without one of its nodes", "copies", has)
		}
		return nil
	})
}

func (s *streams) keepOutbox(ctx context.Context, p *proc.Process) error {
	if s.outboxKeep == 0 {
		return nil
	}
	before, err := p.Streams.KeepOutbox(ctx, s.outboxKeep)
	if err == nil && before != s.outboxKeep {
		p.Log.Info("outboxes now keep their items for another time", "was", before, "is", s.outboxKeep)
	}
	return err
}
