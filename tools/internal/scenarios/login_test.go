package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestConcurrentLoginsFillTheWorldExactly(t *testing.T) {
	t.Parallel()
	const limit, accounts = 5, 20
	for name, loginsEach := range map[string]int{"once each": 1, "several times each": 4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := valley(fixture.Seats{World: limit, Forest: 50, Town: 50, Hills: 50})
			options.Copies = map[simulator.Service]int{simulator.Session: 2}
			w := start(t, options)
			// Requests overtake each other.
			w.sim.Storage.Faults.Jitter = 5 * time.Millisecond
			admitted := map[string]bool{}
			driver.Check(t, driver.Together(w.Context(), accounts*loginsEach, func(i int) error {
				name := fmt.Sprint("P", i/loginsEach)
				_, err := w.tryLogIn(name)
				if err == nil {
					admitted[name] = true
					return nil
				}
				return driver.Unless(refusal.Code(err) == refusal.WorldFull && strings.Contains(err.Error(), fmt.Sprint(limit)), "a refusal does not name the limit: %v", err)
			}))
			if len(admitted) != limit {
				t.Fatalf("%d accounts were admitted to a world of %d", len(admitted), limit)
			}

			var last *driver.Player
			for _, name := range slices.Sorted(maps.Keys(admitted)) {
				last = w.Join(name)
			}
			_, err := w.Connect(client.Options{Name: "Late"})
			driver.WantRefusal(t, err, refusal.WorldFull)
			last.LogOut()
			w.Await(func() error {
				_, err := w.Connect(client.Options{Name: "Late"})
				return err
			})
			w.Audit(limit + 1)
		})
	}
}

func TestFullGatewayStillTakesASecondLogin(t *testing.T) {
	t.Parallel()
	w := start(t, setup{File: string(arena.World()), Game: arena.New(), Configure: func(c *simulator.Configs) { c.Gateway.MaxClients = 1 }})
	first := w.Join("Ada")
	entity := first.Self().Entity
	_, err := w.Connect(client.Options{Name: "Bo"})
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Code != "world_full" {
		t.Fatalf("another account got %v, want world_full", err)
	}
	if got := w.Join("Ada").Self().Entity; got != entity {
		t.Fatalf("the second login has entity %d, want %d", got, entity)
	}
}

func TestAResumeTokenExpiresWithItsLogin(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Seats{World: 1, Forest: 1, Town: 1, Hills: 1})
	options.Grace = time.Second
	w := start(t, options)
	lapsed := w.logIn("Ada")
	w.Await(func() error {
		_, err := w.tryLogIn("Bo")
		return err
	})
	_, err := w.sim.Resume(w.Context(), lapsed.ResumeToken)
	driver.WantRefusal(t, err, refusal.SessionExpired)
}
