package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

const pingTimeout = 2 * time.Second

// StartWorld starts NATS and one of each service, or as many as copies says, and waits until the
// world is ready. The balancer comes last, so that it spreads the areas over all the hosts.
func (c *Cluster) StartWorld(ctx context.Context, copies map[Service]int) error {
	return c.StartWorldWith(ctx, copies, func(Service) ([]string, error) { return nil, nil })
}

// StartWorldWith also gives each process the NAME=VALUE pairs that env returns for it.
func (c *Cluster) StartWorldWith(ctx context.Context, copies map[Service]int, env func(Service) ([]string, error)) error {
	for _, group := range [][]Service{{NATS}, {SceneRoom, Host, Router, Session, Gateway}, {Balancer}} {
		for _, service := range group {
			for range max(copies[service], 1) {
				own, err := env(service)
				if err == nil {
					_, err = c.Start(service, own...)
				}
				if err != nil {
					return err
				}
			}
		}
		for _, m := range c.Members(group...) {
			if _, err := m.ReadyLine(ctx); err != nil {
				return err
			}
		}
	}
	return c.WaitReady(ctx)
}

// WaitReady waits until every member answers with its heartbeat and every area is online on one of
// them. A member that has ended, and has not been restarted, is an error.
func (c *Cluster) WaitReady(ctx context.Context) error {
	var ids []string
	for _, m := range c.Members(Services...) {
		err := poll(ctx, func() error {
			if err := c.FirstEnded(); err != nil {
				return final{err}
			}
			// Short tries, since what this member waits for may be another that has ended.
			try, cancel := context.WithTimeout(ctx, pingTimeout)
			defer cancel()
			beat, err := c.Heartbeat(try, m)
			if err == nil {
				ids = append(ids, beat.Id)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return poll(ctx, func() error {
		if err := c.FirstEnded(); err != nil {
			return final{err}
		}
		return c.checkAreas(ctx, ids)
	})
}

// FirstEnded describes a member that has ended and has not been restarted, or returns nil.
func (c *Cluster) FirstEnded() error {
	for _, m := range c.Members() {
		if !m.Running() {
			return m.Ended()
		}
	}
	return nil
}

func (c *Cluster) checkAreas(ctx context.Context, hosts []string) error {
	world, _, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	areas, err := world.Areas(ctx)
	if err != nil {
		return err
	}
	shards, err := world.Shards(ctx)
	if err != nil {
		return err
	}
	for _, area := range append(shards, areas...) {
		// A killed host's last heartbeat keeps its areas online for a moment.
		if !area.Online || !slices.Contains(hosts, area.Host) {
			return fmt.Errorf("area %s is not online", area.Name)
		}
	}
	if len(areas) == 0 {
		return errors.New("the world has no areas")
	}
	return nil
}

// Heartbeat waits until a service has started, and asks it for its id, address, counters and areas.
func (c *Cluster) Heartbeat(ctx context.Context, m *Member) (*pb.Heartbeat, error) {
	if m.Service == NATS {
		return nil, errors.New("NATS has no heartbeat")
	}
	ready, err := m.ReadyLine(ctx)
	if err != nil {
		return nil, err
	}
	world, _, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	beat := &pb.Heartbeat{}
	if err := bus.Call(ctx, natsbus.Over(world.Conn), bus.Subjects(world.World).Ping(ready["process"]), pingTimeout, nil, beat); err != nil {
		return nil, fmt.Errorf("%s: %w", m.Name, err)
	}
	return beat, nil
}

// Connect returns the world's console and store, on a connection that the cluster keeps until Close.
// It fails until scene-room has created the world.
func (c *Cluster) Connect(ctx context.Context) (_ console.Client, _ *natsstore.Store, err error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.store != nil {
		return c.console, c.store, nil
	}
	nc, err := natsbus.Access{}.Dial(c.NatsURL, "areamesh cluster", slog.New(slog.DiscardHandler))
	if err != nil {
		return console.Client{}, nil, err
	}
	defer func() {
		if err != nil {
			nc.Close()
		}
	}()
	names, err := natsstore.Worlds(ctx, nc)
	if err != nil {
		return console.Client{}, nil, err
	}
	if len(names) != 1 {
		return console.Client{}, nil, fmt.Errorf("the cluster's NATS holds %d worlds, not one", len(names))
	}
	opened, err := natsstore.Open(ctx, nc, names[0])
	if err != nil {
		return console.Client{}, nil, err
	}
	c.console = console.Client{Conn: nc, World: names[0]}
	c.store = opened
	return c.console, c.store, nil
}

func (c *Cluster) disconnect() {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.store != nil {
		c.console.Conn.Close()
	}
}
