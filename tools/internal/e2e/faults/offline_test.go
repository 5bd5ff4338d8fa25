package faults

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// withPokes lets a player poke another by id, and hear how often that one has been poked.
func withPokes(g *game.Game) *game.Game {
	pokes := game.NewTrait(g, "pokes", 0)
	poke := game.NewCall[int64, int](g, "poke").On(g.Player().With(pokes), func(c *game.Context, _ game.Sender, _ int64) (int, error) {
		pokes.Set(c, pokes.Get(c)+1)
		return pokes.Get(c), nil
	})
	game.OnRequest(g, "poke", func(c *game.Context, player string) (int, error) {
		return poke.Pass(c, g.Player().Key(player), time.Now().UnixMicro())
	})
	timeLastCall(g, poke, "last_poke_ms")
	return g
}

func TestOnNATSAnOfflinePlayerIsWokenAndAStrangerIsProvenMissing(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: fixture.Valley(fixture.Roomy), Game: withPokes(game.New())})
	ada, bob := w.Join("Ada"), w.Join("Bob")
	bob.LogOut()
	ada.MustCall("poke", bob.ID)
	driver.WantRefusal(t, ada.Call(t.Context(), "poke", "aaaaaaaaaaaaaaaaaaaa", nil), "not_found")
	w.Join("Bob").AwaitTrait(bob.EntityID, "pokes", "1")
	w.Audit(2)
}

// BenchmarkCallToPlayer is BenchmarkQuietCall for a player in another area, or logged out.
func BenchmarkCallToPlayer(b *testing.B) {
	const calls = 100
	withEachSync(b, nil, func(b *testing.B, w *coinWorld) {
		ada, bob := w.join(client.Options{Name: "Ada"}), w.join(client.Options{Name: "Bob"})
		id := bob.Self().Player
		timePokes := func(name string) {
			ofHooks, ofClient := make([]float64, calls), make([]float64, calls)
			for i := range calls {
				// This leaves time to go back to the vault, and sets out at any point of a tick.
				time.Sleep(time.Duration(30+i*7%17) * time.Millisecond)
				began := time.Now()
				worldtest.Check(b, ada.Call(b.Context(), "poke", id, nil))
				ofClient[i] = time.Since(began).Seconds() * 1000
				worldtest.Check(b, ada.Call(b.Context(), "last_poke_ms", struct{}{}, &ofHooks[i]))
			}
			reportTimes(b, name+"_hook", ofHooks)
			reportTimes(b, name+"_client", ofClient)
		}
		for name, area := range map[string]string{"Ada": "forest", "Bob": "town"} {
			w.Await(func() error {
				_, err := w.Console.Transfer(b.Context(), name, area)
				return err
			})
		}
		timePokes("online")
		bob.Close()
		w.Await(func() error { return worldtest.Unless(w.Players()[id] == nil, "Bob is still in the world") })
		timePokes("offline")
	})
}
