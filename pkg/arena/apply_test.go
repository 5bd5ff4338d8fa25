package arena

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	westArea = "west: {min: [-90, -9, -90], max: [0, 40, 90]}"
	eastArea = "east: {min: [0, -9, -90], max: [%d, 40, 90]}"
	isle     = "isle: {spawn_points: [[0, 0, 0]]}"
)

// estate has a field that ends at x = eastEnd, with more keys, and other scenes.
func estate(eastEnd int, keys, others string) []byte {
	areas := westArea
	if eastEnd > 0 {
		areas += ", " + fmt.Sprintf(eastArea, eastEnd)
	}
	return fmt.Appendf(nil, "name: estate\nstart: field\nscenes:\n  field: {spawn_points: [[-20, 0, 0]], areas: {%s}, %s}\n  %s\n", areas, keys, others)
}

// plantRow plants five trees in a line towards the east, and goes back to where the player stood.
func (r rig) plantRow(p *gametest.Player, x float64) (trees []game.ID) {
	r.t.Helper()
	start := p.Entity().Position()
	r.grant(p, Goods{"wood": 25})
	p.Teleport(at(x, 3))
	r.settle()
	for i := range 5 {
		var made Created
		r.want(p.Call("entity_place", Placement{EntityType: "spruce-tree", X: new(x + 1.5*float64(i)), Z: new(0.0)}, &made), "")
		trees = append(trees, made.EntityID)
	}
	p.Teleport(start)
	r.settle()
	return trees
}

// wantStanding requires that the trees stand apart, inside a box, where their traits say.
func (r rig) wantStanding(trees []game.ID, within motion.Box) {
	r.t.Helper()
	var taken []motion.Box
	for _, id := range trees {
		tree, exists := r.Entity(id)
		if !exists || !within.Contains(tree.Position()) || r.building.position.Get(tree) != tree.Position() {
			r.t.Fatalf("tree %s stands at %v, and its trait says %v", id, tree.Position(), r.building.position.Get(tree))
		}
		volume := motion.Standing(tree.Position(), r.building.placeables["spruce-tree"].size)
		for _, other := range taken {
			if other.Overlaps(volume) {
				r.t.Fatalf("tree %s at %v overlaps another", id, tree.Position())
			}
		}
		taken = append(taken, volume)
	}
}

func TestShrinkingUnderTreesTakesForceAndSpreadsThem(t *testing.T) {
	for _, c := range []struct {
		plantedAt float64
		eastEnd   int
	}{{60, 20}, {21, 20}, {60, 0}, {1, 0}} {
		r := openFile(t, estate(90, "", ""), 0)
		trees := r.plantRow(r.Join("Ada"), c.plantedAt)
		shrunk := estate(c.eastEnd, "", "")
		err := r.Apply(shrunk)
		r.want(err, "needs_force")
		if !strings.Contains(err.Error(), "spruce-tree "+trees[0].String()) || !strings.Contains(err.Error(), "2 more") {
			t.Fatalf("the refusal does not list the trees: %v", err)
		}
		r.want(r.ForceApply(shrunk), "")
		r.Run(2 * time.Second)
		r.Crash()
		r.wantStanding(trees, motion.Spanning(motion.Vec{X: -90, Y: -1, Z: -90}, motion.Vec{X: float64(c.eastEnd), Y: 1, Z: 90}))
	}
}

func TestGeometryThatReachesATreeTakesForce(t *testing.T) {
	for _, keys := range []string{
		"obstacles: [{min: [55, 0, -2], max: [75, 9, 2]}]",
		"terrain: {origin: [-90, -90], spacing: 180, heights: [[5, 5], [5, 5]]}",
	} {
		r := openFile(t, estate(90, "", ""), 0)
		trees := r.plantRow(r.Join("Ada"), 60)
		r.want(r.Apply(estate(80, "obstacles: [{min: [30, 0, -2], max: [40, 9, 2]}]", "")), "")
		r.want(r.Apply(estate(80, keys, "")), "needs_force")
		r.want(r.ForceApply(estate(80, keys, "")), "")
		r.Run(time.Second)
		r.wantStanding(trees, motion.Spanning(motion.Vec{Y: -1, Z: -90}, motion.Vec{X: 80, Y: 10, Z: 90}))
		for _, id := range trees {
			r.Do(id, func(c *game.Context) {
				at := c.Position()
				if c.Geometry().Blocked(motion.Standing(at, motion.Vec{X: 1, Y: 4, Z: 1})) {
					t.Errorf("with %s, a tree is left at %v", keys, at)
				}
			})
		}
	}
}

func TestRemovingASceneSendsItsPlayersBackAndFreesTheirQuota(t *testing.T) {
	const others = isle + "\n  den: {kind: multi_clone, spawn_points: [[0, 0, 0]]}\n  cave: {spawn_points: [[0, 0, 0]]}"
	const caveOnly = "cave: {spawn_points: [[0, 0, 0]]}"
	r := openFile(t, estate(90, "", others), 0)
	ada, bob, cy, dee := r.Join("Ada"), r.Join("Bob"), r.Join("Cy"), r.Join("Dee")
	for _, p := range []*gametest.Player{ada, bob, cy, dee} {
		r.want(p.EnterRoom(game.Destination{Scene: "isle"}), "")
	}
	r.plantRow(ada, 30)
	bob.Leave()
	r.want(cy.EnterRoom(game.Destination{Scene: "den"}), "")
	r.want(dee.EnterRoom(game.Destination{Scene: "cave"}), "")

	r.want(r.Apply(estate(90, "", caveOnly)), "needs_force")
	r.want(r.ForceApply(estate(90, "", caveOnly)), "")
	r.Until(func() bool { return len(r.Rooms("")) == 2 && r.building.standing.Get(ada.Entity()) == 0 })
	r.want(dee.LeaveRoom(), "")
	for _, p := range []*gametest.Player{ada, r.Join("Bob"), cy, dee} {
		if p.Room() != "field" {
			t.Errorf("%s is in %q", p.Entity().Owner(), p.Room())
		}
	}
}

func TestASceneIsRemovedOnceItHoldsNothingOfAPlayers(t *testing.T) {
	r := openFile(t, estate(90, "", isle), 0)
	ada := r.Join("Ada")
	r.want(ada.EnterRoom(game.Destination{Scene: "isle"}), "")
	r.want(r.Apply(estate(90, "", "")), "needs_force")
	ada.Leave()
	r.want(r.Apply(estate(90, "", "")), "needs_force")
	r.want(r.Join("Ada").LeaveRoom(), "")
	r.want(r.Apply(estate(90, "", "")), "")
	r.Until(func() bool { return len(r.Rooms("isle")) == 0 })
}
