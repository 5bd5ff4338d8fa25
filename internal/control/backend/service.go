// Package backend is the way from a game's backend to the world: it takes commands (commands.go) and reads
// outboxes (outboxes.go). It runs in the session service, and keeps nothing, so any copy can take any request.
// Whoever calls it is trusted; proving that is for NATS, or for the HTTP listener.
package backend

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

// DefaultCommandsPerSecond is how many commands one copy takes, repeats included, unless it is set otherwise.
const DefaultCommandsPerSecond = 10_000

// Config is what the service is given besides its node. Shards and IsPlayerID are required.
type Config struct {
	// Shards returns the world's shards, or nil while they are not open.
	Shards func() *pb.Shards
	// IsPlayerID reports whether a text has the form of a player's id.
	IsPlayerID func(text string) bool
	// MaxReceipts is how many commands the world takes in a week. The default is entity.DefaultMaxReceipts.
	MaxReceipts uint64
	// CommandsPerSecond bounds the rate of this copy. The default is DefaultCommandsPerSecond.
	CommandsPerSecond int
	// CommandEnded and ReadEnded hear of each answer, if they are set.
	CommandEnded func(took time.Duration, err error)
	ReadEnded    func(items int, err error)
}

// Service is a running copy of the service. Its methods may be called side by side.
type Service struct {
	node            *node.Node
	config          Config
	commands, reads *limit
	arrivals        arrivals
	// outboxNames is the latest that a host has said.
	outboxNames atomic.Pointer[[]string]
}

// Start serves the backend's subjects until the node stops.
func Start(n *node.Node, config Config) (*Service, error) {
	s := &Service{node: n, config: config}
	s.commands = newLimit("commands", cmp.Or(config.CommandsPerSecond, DefaultCommandsPerSecond), MaxCommands)
	s.reads = newLimit("reads of outboxes", readsPerSecond, MaxReads)
	n.Go(s.listenForItems)
	// These are wider than the service's own bounds, which then give the reason and count the refusal.
	forCommands := node.Bounds{Workers: 2 * MaxCommands, Timeout: 2 * CommandPatience}
	forReads := node.Bounds{Workers: 2 * MaxReads, Timeout: 2 * MaxWait}
	return s, errors.Join(
		node.HandleWithin(n, "command", n.Subjects.BackendCommand(), forCommands, s.Command),
		node.HandleWithin(n, "outbox", n.Subjects.BackendOutbox(), forReads, s.Outbox),
	)
}
