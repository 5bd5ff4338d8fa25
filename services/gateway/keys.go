package gateway

import (
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

const (
	keyLife             = time.Hour
	maxRotationRequests = 16
)

// tokenKeys never leave this run of the gateway, so a token opens only the one that remembers having seen it.
type tokenKeys struct {
	current  atomic.Pointer[netcode.Key]
	made     time.Duration
	requests chan *nats.Msg
}

func newKey() *netcode.Key {
	key := new(netcode.Key)
	_, _ = rand.Read(key[:])
	return key
}

// hearRotations joins no queue group, because every gateway must act.
func (g *gateway) hearRotations() error {
	g.keys.requests = make(chan *nats.Msg, maxRotationRequests)
	_, err := g.Process.Conn.ChanSubscribe(g.Subjects.Console("rotate_keys"), g.keys.requests)
	return err
}

func (g *gateway) rotateKeyIfDue() {
	select {
	case request := <-g.keys.requests:
		if g.rotateKey() {
			_ = request.Respond(nil)
		}
	default:
		if g.Clock.Uptime()-g.keys.made >= keyLife {
			g.rotateKey()
		}
	}
}

func (g *gateway) rotateKey() bool {
	key := newKey()
	g.keys.made = g.Clock.Uptime()
	if err := g.server.Rotate(*key, g.now.Add(tokenLife)); err != nil {
		g.Log.Error("cannot rotate the token key", "error", err)
		return false
	}
	g.keys.current.Store(key)
	g.Count("key_rotations", 1)
	g.Log.Info("rotated the token key")
	return true
}
