package arena

import (
	"encoding/json"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// field has a wall from z = 30 to 31, and wolves that stand still until they see a player.
const field = `
name: field
types:
  wolf:
    ai:
      speed: 2
      chase: {range: 15, speed: 6, give_up: 60}
      attack: {range: 2, every: 0.2, message: damage, data: {amount: 40}}
scenes:
  field:
    spawn_points: [[-20, 0, -20]]
    obstacles: [{min: [-20, 0, 30], max: [20, 5, 31]}]
`

type rig struct {
	*gametest.World
	*arena
	t *testing.T
}

func open(t *testing.T, cut int) rig { return openFile(t, []byte(field), cut) }

func openFile(t *testing.T, file []byte, cut int) rig {
	a := declare()
	return rig{gametest.New(t, a.game, gametest.Options{World: file, Cut: cut}), a, t}
}

func at(x, z float64) motion.Vec { return motion.Vec{X: x, Z: z} }

// settle lets messages arrive and ghosts catch up.
func (r rig) settle() { r.Run(time.Second / 2) }

func (r rig) player(name string, place motion.Vec) *gametest.Player {
	p := r.Join(name)
	p.Teleport(place)
	r.settle()
	return p
}

func (r rig) want(err error, code string) {
	r.t.Helper()
	if gametest.Code(err) != code || code == "" && err != nil {
		r.t.Fatalf("got %v, want the code %q", err, code)
	}
}

func (r rig) carried(p *gametest.Player) Goods {
	return maps.Collect(r.inventory.carried.Rows(p.Entity()))
}

func (r rig) wantCarried(p *gametest.Player, want Goods) {
	r.t.Helper()
	if got := r.carried(p); !maps.Equal(got, want) {
		r.t.Fatalf("%s carries %v, want %v", p.Entity().Owner(), got, want)
	}
}

func (r rig) grant(p *gametest.Player, goods Goods) {
	r.Do(p.ID(), func(c *game.Context) { r.inventory.give(c, goods) })
}

func (r rig) wantHealth(p *gametest.Player, want int) {
	r.t.Helper()
	if got := r.health.points.Get(p.Entity()); got != want {
		r.t.Fatalf("%s has %d health, want %d", p.Entity().Owner(), got, want)
	}
}

func (r rig) scores() map[string]Score {
	return maps.Collect(r.scoreboard.scores.Rows(r.Entities("scoreboard")[0]))
}

func (r rig) item(place motion.Vec, goods Goods) game.ID {
	return r.Spawn("item", place, r.inventory.contents.Is(goods))
}

// firingAt aims at the chest of someone who stands at a place.
func firingAt(p *gametest.Player, feet motion.Vec) motion.Input {
	way := chest(feet).Sub(eyes(p.Entity().Motion()))
	return motion.Input{Fire: true, Yaw: math.Atan2(way.X, way.Z), Pitch: math.Atan2(way.Y, math.Hypot(way.X, way.Z))}
}

func (r rig) shoot(p *gametest.Player, feet motion.Vec, times int) {
	for range times {
		p.SetInput(firingAt(p, feet))
		r.Step(1)
		p.SetInput(motion.Input{})
		r.settle()
	}
}

func launchAt(p *gametest.Player, feet motion.Vec) Launch {
	from := p.Entity().Position()
	return Launch{chest(from), feet.Sub(from)}
}

func tree(place motion.Vec) Placement {
	return Placement{EntityType: "spruce-tree", X: &place.X, Z: &place.Z}
}

func (r rig) plant(p *gametest.Player, place motion.Vec) game.ID {
	r.t.Helper()
	var made Created
	r.want(p.Call("entity_place", tree(place), &made), "")
	return made.EntityID
}

// offer returns once the other side holds the invitation.
func (r rig) offer(from, to *gametest.Player, give, want Goods) (id TradeID) {
	r.t.Helper()
	r.want(from.Call("trade_offer", Offer{to.ID(), give, want}, &id), "")
	r.Until(func() bool {
		trade, _ := r.trading.invitations.Get(to.Entity(), from.ID().String())
		return trade.TradeID == id
	})
	return id
}

// heard takes a player's events, and returns those of one name.
func heard[T any](r rig, p *gametest.Player, name string) (all []T) {
	for _, event := range p.Events() {
		if event.Name == name {
			var data T
			r.want(json.Unmarshal(event.Data, &data), "")
			all = append(all, data)
		}
	}
	return all
}
