// Package memnode makes nodes that run on a virtual clock, with a bus and a store in memory.
// It is to simulations what package proc is to real processes.
package memnode

import (
	"log/slog"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/membus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Cluster is what the nodes of one world share. Its fields may be replaced before the first node is made.
type Cluster struct {
	Scheduler *virtual.Scheduler
	Network   *membus.Network
	Store     *store.Store
	Subjects  bus.Subjects
	Log       *slog.Logger
}

// NewCluster returns a cluster with an empty store, in which nothing takes time or fails, and logs are discarded.
func NewCluster(scheduler *virtual.Scheduler, world string) *Cluster {
	return &Cluster{
		Scheduler: scheduler,
		Network:   &membus.Network{},
		Store:     memstore.New(scheduler.After),
		Subjects:  bus.Subjects(world),
		Log:       slog.New(slog.DiscardHandler),
	}
}

// NewNode returns a node in a new process. Its connection leads to that process, whose Context is the one to run the service under.
func (c *Cluster) NewNode(service string) (*node.Node, *membus.Conn) {
	process := c.Scheduler.NewProcess()
	n := node.New(process.Context(), service)
	conn := c.Network.Connect(n.ID, process)
	n.Log = c.Log.With("service", service, "id", n.ID)
	n.Subjects = c.Subjects
	n.Bus = conn
	n.Store = c.Store
	n.Clock = c.Scheduler
	n.Platform = node.Bare{Node: n}
	return n, conn
}
