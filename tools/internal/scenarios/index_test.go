package scenarios

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game/index"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func listScores(p *driver.Player) (all []index.Entry[string], total int, err error) {
	for cursor := ""; ; {
		var page index.Page[string]
		err := p.Call(p.Context(), "scores", index.After(fixture.ScoreBoard, cursor, index.MaxLimit), &page)
		all = append(all, page.Entries...)
		cursor = page.Next
		if cursor == "" {
			return all, page.Total, err
		}
	}
}

func sortScores(points map[string]int) (entries []index.Entry[string]) {
	for member, score := range points {
		if score != 0 {
			entries = append(entries, index.Entry[string]{Member: member, Score: float64(score), Data: member})
		}
	}
	slices.SortFunc(entries, func(a, b index.Entry[string]) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.Member, b.Member))
	})
	for i := range entries {
		entries[i].Rank = i + 1
	}
	return entries
}

func TestAnIndexLosesNoUpdateAsItsHostsDie(t *testing.T) {
	t.Parallel()
	s := purses()
	fixture.AddScores(s.Game)
	s.Configure = func(c *simulator.Configs) { c.SceneRoom.KeyedIdle = 500 * time.Millisecond }
	w := start(t, s)
	ada, random, points := w.Join("Ada"), rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	w.sim.Network.Faults = simulator.Faults{Jitter: 5 * time.Millisecond, Delay: 0.001, Repeat: 0.01}
	for round := range 9 {
		changes := make([]fixture.Score, 60)
		for i := range changes {
			// Long names fill the leaves sooner.
			changes[i] = fixture.Score{Member: fmt.Sprintf("%060d", random.IntN(200)), Points: max(0, random.IntN(50)-2*round)}
			points[changes[i].Member] = changes[i].Points
		}
		ada.MustCall("score", changes)
		if round%3 == 1 {
			// The updates are somewhere in the tree by now, and so are the splits that they cause.
			w.sim.Advance(w.sim.Between(0, 100*time.Millisecond))
			shards := w.sim.Map(entity.ShardRoom).Areas
			if host := w.sim.ProcessByID(shards[random.IntN(len(shards))].Host); host != nil {
				host.Kill()
				w.launch(simulator.Host)
			}
		}
	}
	w.sim.Network.Faults = simulator.Faults{}

	want := sortScores(points)
	w.Await(func() error {
		got, total, err := listScores(ada)
		return driver.Unless(slices.Equal(got, want) && total == len(want), "the board has %d of %d entries (%v): %v, want %v", len(got), total, err, got, want)
	})
	var page index.Page[string]
	middle := len(want) / 2
	driver.Check(t, ada.Call(ada.Context(), "scores", index.Around(fixture.ScoreBoard, want[middle].Member, 5), &page))
	if !slices.Equal(page.Entries, want[middle-5:middle+6]) {
		t.Errorf("around rank %d are %v", middle+1, page.Entries)
	}
}
