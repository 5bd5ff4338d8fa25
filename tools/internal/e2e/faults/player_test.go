package faults

import (
	"cmp"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// player stays on one connection unless its options allow retries, so a fault that ends the connection fails the test.
type player struct {
	*client.Client
	t testing.TB
	// held is why the player was last held at a border.
	held atomic.Pointer[client.Error]
}

// connect may be called from any goroutine.
func connect(t testing.TB, options client.Options) (*player, error) {
	p := &player{t: t}
	options.Name = cmp.Or(options.Name, "Guest")
	options.RequestTimeout = worldtest.Patience
	options.Reconnect.Off = options.Reconnect.Tries == 0
	options.Reconnect.Silence = worldtest.Patience
	options.On.Held = p.held.Store
	var err error
	p.Client, err = client.Connect(worldtest.Patiently(t), options)
	if err != nil {
		return nil, err
	}
	t.Cleanup(p.Close)
	return p, nil
}

// join is connect for a login that must succeed at the first try.
func join(t testing.TB, options client.Options) *player {
	t.Helper()
	p, err := connect(t, options)
	worldtest.Check(t, err)
	return p
}

// at returns where the server last said that the player is.
func (p *player) at() motion.Vec { return p.Self().Confirmed.Position }

// until waits for a condition, during which the player must stay connected.
func (p *player) until(what string, holds func() bool) {
	p.t.Helper()
	worldtest.Await(p.t, func() error {
		worldtest.Check(p.t, p.Err())
		return worldtest.Unless(holds(), "gave up waiting until %s; the player is at %v", what, p.at())
	})
}

func (p *player) walkNorth(metres float64) {
	p.t.Helper()
	goal := p.at().Z + metres
	worldtest.Check(p.t, p.SetInput(fixture.North))
	p.until("the player has walked north", func() bool { return p.at().Z >= goal })
}
