package proc

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/node"
)

// countMessages keeps the counter of messages received, at no cost to any one of them.
func (p *Process) countMessages(nc *nats.Conn) {
	var counted uint64
	p.Every(node.BeatInterval, func(context.Context) {
		received := nc.Stats().InMsgs
		p.Count("messages", int(received-counted))
		counted = received
	})
}
