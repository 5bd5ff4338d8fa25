package scenarios

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// wolfFile has a wolf in the forest, 14 m south of the origin. The town begins at x = -2, which is inside the house if there is one.
func wolfFile(sceneKeys string) string {
	return `
name: hunt
types:
  wolf:
    ai:
      chase: {range: 9, speed: 2, give_up: 60}
      attack: {range: 2, every: 1, message: damage, data: {amount: 1}}
scenes:
  hunt:
    spawn_points: [[-8, 0, -30]]
    areas:
      forest: {min: [-100, -10, -100], max: [-2, 50, 100]}
      town: {min: [-2, -10, -100], max: [100, 50, 100]}
    spawns:
      den: {type: wolf, at: [-8, 0, -14], respawn: 0}
    ` + sceneKeys
}

func houseHunt() setup {
	house := leveltest.Folder(map[string][]byte{"house.obj": leveltest.House().OBJ()})
	return setup{File: wolfFile("level: house.obj"), Folder: house, Game: arena.New()}
}

// untilBitten returns the wolf's places, as a player saw them, until it next bites her.
func untilBitten(w *world, p *driver.Player) (places []motion.Vec) {
	w.T.Helper()
	wolf, health := sight(w, p, "wolf").ID, number(own(p).Traits["health"])
	bitten := w.sim.Until(time.Minute, func() bool {
		if e, seen := p.Entity(wolf); seen {
			places = append(places, e.Latest.Position)
		}
		return number(own(p).Traits["health"]) < health
	})
	if !bitten {
		w.T.Fatalf("the player is at %v, and the wolf at %v", p.Position(), places[len(places)-1])
	}
	return places
}

func TestAWolfFollowsAPlayerUpstairsAndAcrossABorder(t *testing.T) {
	t.Parallel()
	w := start(t, houseHunt())
	ada := w.Join("Ada")
	sight(w, ada, "wolf")
	// She passes the wolf, goes in at the door, up the stairs and over the landing.
	for _, place := range []motion.Vec{{Z: -12}, {Z: -4.5}, {X: 4.7, Z: -4.5}, {X: 4.7, Y: 3, Z: 4.7}, {X: -1, Y: 3, Z: 4.7}, {X: -1, Y: 3, Z: -3}} {
		ada.WalkTo(place)
	}
	ada.AwaitArea("town")
	places := untilBitten(w, ada)
	if first, last := places[0], places[len(places)-1]; first.Y > 1 || math.Abs(last.Y-3) > 0.05 {
		t.Errorf("the wolf went from %v to %v, and bit", first, last)
	}
	_, err := w.Console.EntityIn(w.Context(), w.Area("town").Id, sight(w, ada, "wolf").ID)
	driver.Check(t, err)
}

func TestAWolfGoesRoundAWallThatIsBuiltInItsWay(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{"with a level": houseHunt(), "without": {File: wolfFile(""), Game: arena.New()}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, s)
			ada := w.Join("Ada")
			wolf := sight(w, ada, "wolf").ID
			stands := ada.WalkTo(motion.Vec{X: -8, Z: -22.3})
			w.until("the wolf has set off", func() bool {
				e, _ := ada.Entity(wolf)
				return e.Latest.Position.Z < -14.2
			})
			wall := motion.Vec{X: -8, Z: stands.Z + 1.2}
			driver.Check(t, ada.Call(w.Context(), "entity_place", arena.Placement{EntityType: "wall", X: &wall.X, Z: &wall.Z}, nil))
			// The wall is 2 m wide, and a bite through it would be in range.
			detour := 0.0
			for _, place := range untilBitten(w, ada) {
				detour = max(detour, math.Abs(place.X-wall.X))
			}
			if detour < 1.3 {
				t.Errorf("the wolf bit after a detour of %.2f m", detour)
			}
		})
	}
}
