package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// candle is what the request light takes.
type candle struct {
	X     float64
	Burns time.Duration
}

// candleGame's candles publish when they are lit, and when they have burnt down and are removed.
func candleGame() *game.Game {
	g := game.New()
	news := game.NewOutbox[string](g, "news")
	burns := game.NewTrait(g, "burns", time.Duration(0))
	kind := g.Type("candle", burns).OnTimer("out", func(c *game.Context) { c.Remove() })
	kind.OnSpawn(func(c *game.Context) {
		news.Publish(c, fmt.Sprint(c.Position().X, " lit"))
		c.After("out", burns.Get(c))
	})
	kind.OnRemove(func(c *game.Context) { news.Publish(c, fmt.Sprint(c.Position().X, " out")) })
	game.OnRequest(g, "light", func(c *game.Context, wanted candle) (game.ID, error) {
		return c.Spawn(kind, motion.Vec{X: wanted.X}, burns.Is(wanted.Burns)), nil
	})
	return g
}

var candleSquare = fixture.Strip("square", 0, 200, "max_players: 50")

// stallOutbox leaves every write of the outbox unanswered, until resume.
func (w *world) stallOutbox() (resume func()) {
	return w.sim.Storage.Intercept(func(request *simulator.Request, serve func()) {
		request.Unanswered = request.Stream == simulator.Outbox && request.Operation == simulator.Write
		if !request.Unanswered {
			serve()
		}
	})
}

// awaitNews waits until the outbox holds just these items, in order for each candle. wanted is in order of x.
func (w *world) awaitNews(wanted ...string) {
	w.T.Helper()
	w.Await(func() error {
		page, err := w.readOutbox("news", "", 0)
		var got []string
		for _, item := range page.Items {
			if text := strings.Trim(string(item.Data), `"`); !slices.Contains(got, text) {
				got = append(got, text)
			}
		}
		slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:3], b[:3]) })
		return driver.Unless(err == nil && slices.Equal(got, wanted), "the outbox holds %q: %v", got, err)
	})
}

func TestItemsThatWaitSurviveWhatOperatorsDoToTheirArea(t *testing.T) {
	t.Parallel()
	w := startRoad(t, candleGame(), "off", candleSquare)
	ada := w.Join("Ada")
	_, err := w.Console.Split(w.Context(), "square")
	driver.Check(t, err)
	resume := w.stallOutbox()
	for _, lit := range []candle{{10, time.Second}, {20, time.Hour}, {180, time.Second}, {190, time.Hour}} {
		ada.MustCall("light", lit)
	}
	w.sim.Advance(5 * time.Second)

	_, err = w.Console.Merge(w.Context(), "square")
	driver.Check(t, err)
	_, err = w.Console.Apply(w.Context(), simulator.ParseFile(fixture.Road(fixture.Strip("square", 0, 200, "max_players: 40"))))
	driver.Check(t, err)
	w.stop(w.sim.HostOf("square"))
	w.Await(w.sim.AreasAtRest)
	w.awaitNews()
	resume()
	w.awaitNews("10 lit", "10 out", "180 lit", "180 out", "190 lit", "20 lit")
	w.Audit(3)
	stalls, lines := w.Counter("outbox_stalls"), len(w.sim.Logs.Containing("items cannot be published"))
	if stalls == 0 || lines == 0 {
		t.Errorf("%d stalls are counted, and %d logged", stalls, lines)
	}
}

func TestAnAreaStaysAwakeWhileItsItemsWaitForRoom(t *testing.T) {
	t.Parallel()
	w := startRoad(t, candleGame(), "off", candleSquare)
	isAsleep := func() bool {
		status, err := w.Console.AreaStatus(w.Context(), "square")
		driver.Check(t, err)
		return status.Asleep
	}
	awaitSleep := func() { w.Await(func() error { return driver.Unless(isAsleep(), "the area is awake") }) }
	ada := w.Join("Ada")
	ada.MustCall("light", candle{10, time.Minute})
	ada.LogOut()
	awaitSleep()

	resume := w.stallOutbox()
	w.sim.Advance(time.Minute)
	w.sim.Storage.Report(store.Condition{State: store.Scarce})
	w.sim.Advance(3 * time.Second)
	resume()
	w.sim.Advance(10 * time.Second)
	if held, err := w.Store.Outbox.Extent(w.Context()); err != nil || held.Last != 1 || isAsleep() {
		t.Fatalf("while room is scarce, the outbox has come to %d (%v), and the area sleeps: %t", held.Last, err, isAsleep())
	}
	w.sim.Storage.Report(store.Condition{})
	w.awaitNews("10 lit", "10 out")
	awaitSleep()
}
