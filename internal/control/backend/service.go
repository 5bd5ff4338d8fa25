// Package backend is the way from a game's backend to the world: it takes commands (commands.go) and reads
// outboxes (outboxes.go). It runs in the session service, and keeps nothing, so any copy can take any request.
// Whoever calls it is trusted; proving that is for NATS, or for the HTTP listener.
package backend

import (
	"cmp"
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
	// CommandEnded hears of each command's outcome, if it is set.
	CommandEnded func(took time.Duration, err error)
}

// Service is a running copy of the service. Its methods may be called side by side.
type Service struct {
	node     *node.Node
	config   Config
	commands *limit
}

// Start serves the backend's subjects until the node stops.
func Start(n *node.Node, config Config) (*Service, error) {
	s := &Service{node: n, config: config}
	s.commands = newLimit("commands", cmp.Or(config.CommandsPerSecond, DefaultCommandsPerSecond), MaxCommands)
	bounds := node.Bounds{Workers: MaxCommands, Timeout: 2 * CommandPatience}
	return s, node.HandleWithin(n, "command", n.Subjects.BackendCommand(), bounds, s.Command)
}
