package gatewaycore

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

const (
	keyLife             = time.Hour
	maxRotationRequests = 16
)

// tokenKeys holds the key that seals connect tokens. It never leaves this run of the gateway, so a
// token opens only the gateway that remembers whether it has been used.
type tokenKeys struct {
	current atomic.Pointer[netcode.Key]
	// madeAt is when the current key was made, in uptime.
	madeAt time.Duration
	// requests holds the operators' requests for a new key. Nobody waits on it.
	requests chan bus.Message
}

func newKey(random io.Reader) (*netcode.Key, error) {
	key := new(netcode.Key)
	_, err := io.ReadFull(random, key[:])
	return key, err
}

// listenForRotations joins no queue group, because every gateway must act.
func (g *Gateway) listenForRotations() error {
	g.keys.requests = make(chan bus.Message, maxRotationRequests)
	_, err := g.node.Bus.Subscribe(g.node.Subjects.Console("rotate_keys"), "", func(request bus.Message) {
		select {
		case g.keys.requests <- request:
		default:
		}
	})
	return err
}

func (g *Gateway) rotateKeyIfDue() {
	select {
	case request := <-g.keys.requests:
		if g.rotateKey() {
			bus.Respond(g.node.Bus, request.Reply, nil, nil)
		}
	default:
		if g.node.Clock.Uptime()-g.keys.madeAt >= keyLife {
			g.rotateKey()
		}
	}
}

// rotateKey reports whether a new key is in force. The old one opens the tokens that it sealed until they expire.
func (g *Gateway) rotateKey() bool {
	g.keys.madeAt = g.node.Clock.Uptime()
	key, err := newKey(g.config.Random)
	if err == nil {
		err = g.server.Rotate(*key, g.now.Add(tokenLife))
	}
	if err != nil {
		g.node.Log.Error("cannot rotate the token key", "error", err)
		return false
	}
	g.keys.current.Store(key)
	g.node.Count("key_rotations", 1)
	g.node.Log.Info("rotated the token key")
	return true
}
