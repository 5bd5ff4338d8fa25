package match

import (
	"fmt"
	"maps"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestAFullQueueFitsItsEntity(t *testing.T) {
	g := game.New()
	m := Add(g, nil, Options{Queues: []Queue{{Name: "5v5", Scene: "pitch", TeamSize: 5}}})
	w := gametest.New(t, g, gametest.Options{})
	// All happens in one hook, which fails if the entity gets too large. Later the queue would find that these players do not exist.
	w.DoKeyed(m.queue.Key("5v5"), func(c *game.Context) {
		admit := func(size int) string {
			n := m.tally.Get(c).Players
			added := ticket{ID: fmt.Sprintf("%06d-123", n), Since: c.Now().UnixMilli()}
			for i := range size {
				added.Players = append(added.Players, fmt.Sprintf("%020d", n+i))
				added.Ratings = append(added.Ratings, 1500)
			}
			_, err := m.admit(c, game.Sender{}, application{Ticket: added})
			return gametest.Code(err)
		}
		for n := range maxWaiting {
			if n == crowded && admit(2) != "queue_full" {
				t.Error("a crowded queue took a party")
			}
			if code := admit(1); code != "" {
				t.Errorf("player %d was refused with %s", n, code)
			}
		}
		if code := admit(1); code != "queue_full" {
			t.Errorf("one too many gave %q", code)
		}
		if rows := len(maps.Collect(m.tickets.Rows(c))); rows != maxWaiting {
			t.Errorf("the queue has %d tickets", rows)
		}
	})
}
