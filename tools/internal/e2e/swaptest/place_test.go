package swaptest

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAPlacementIsAnsweredBeforeItIsAnnounced(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{File: worldFile, Game: arena.New()})
	p := join(t, w, "builder", links["lossy"])
	for _, x := range []int{-6, -3, 3, 6} {
		from := len(p.messages())
		if err := p.Call(t.Context(), "entity_place", map[string]any{"entityType": "spruce-tree", "x": x, "z": 3}, nil); err != nil {
			t.Fatal(err)
		}
		var before []*schemas.ServerMessage
		w.Await(func() error {
			log := p.messages()[from:]
			i := slices.IndexFunc(log, func(m *schemas.ServerMessage) bool { return m.GetEvent().GetName() == "entity_placed" })
			before = log[:max(i, 0)]
			return worldtest.Unless(i >= 0, "no entity_placed came")
		})
		if !slices.ContainsFunc(before, func(m *schemas.ServerMessage) bool { return len(m.GetResponse().GetData()) > 0 }) {
			t.Errorf("entity_placed came before the answer, after %v", before)
		}
	}
}
