package seeded

import (
	"time"

	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// The game is about coins, each of which is one letter. Players and robots drop them in crates, pick
// them up and send them as gifts, and no rule makes or destroys one. They also compete for a few sites
// on the border.

const (
	mainRoom = "main"
	// The main room is a square, which the world file cuts in two at x = border.
	side, border = 120, 60
)

var worldFile = simulator.ParseFile(`
name: seeded
x-clone: &clone
  tick_rate: 10
  areas: {all: {min: [0, -16, 0], max: [120, 16, 120]}}
scenes:
  main:
    tick_rate: 10
    spawn_points: [[50, 0, 60], [70, 0, 60]]
    areas:
      west: {min: [0, -16, 0], max: [60, 16, 120], max_players: 3}
      east: {min: [60, -16, 0], max: [120, 16, 120], max_players: 3}
  hall: {<<: *clone, kind: multi_clone, max_players: 3}
  cell: {<<: *clone, kind: single_clone}
`)

// A player starts with the coins that spell their name.
var (
	playerNames = []string{"ABC", "DEF", "GHI"}
	robotCoins  = []string{"abc", "def", "ghi"}
)

// The names under which the census finds things.
const (
	robotType, crateType, hutType = "robot", "crate", "hut"
	coinsTrait                    = "coins"
	// doneTrait lists the serial numbers of a player's requests, as they take effect.
	doneTrait = "done"
	// goneTrait lists the addressees of gifts that came back as not found.
	goneTrait = "gone"
)

type actionKind int

const (
	jump actionKind = iota
	drop
	collect
	give
	trade
	sendNote
	build
	occupy
	// The rest are only for players.
	enterHall
	enterCell
	leaveRoom
	closeRoom
)

// action is what a player asks for, or a robot does by itself.
type action struct {
	Serial int
	Kind   actionKind
	To     game.ID
	X, Z   float64
	Party  []string
}

type nothing struct{}

// coinGame is the game of one run. Its hooks draw from the run's seed, and tell the run what they have reached.
type coinGame struct {
	*game.Game
	trading
	reporting
	run               *run
	robot, crate, hut *game.Type
	coins             *game.Trait[string]
	done              *game.Trait[[]int]
	gone              *game.Trait[[]game.ID]
	gift              *game.Message[string]
	collect           *game.Message[nothing]
	note              *game.Message[int]
	build             *game.Claim[nothing]
	occupy            *game.Claim[action]
}

func newGame(r *run) *coinGame {
	g := &coinGame{Game: game.New(), run: r}
	g.coins = game.NewTrait(g.Game, coinsTrait, "")
	g.done = game.NewTrait(g.Game, doneTrait, []int{})
	g.gone = game.NewTrait(g.Game, goneTrait, []game.ID{})
	g.Player().With(g.coins, g.done, g.gone).OnSpawn(func(c *game.Context) { g.coins.Set(c, c.Name()) })
	g.robot = g.Type(robotType, g.coins, g.gone)
	g.crate = g.Type(crateType, g.coins)
	g.hut = g.Type(hutType)
	g.declareMessages()
	g.declareClaims()
	g.declareTrading()
	g.declareSocial()
	g.declareReporting()
	g.repeat(g.robot, func(c *game.Context) { g.perform(c, r.drawAction(occupy)) })
	g.repeat(g.hut, g.hop)
	g.OnRoomOpen(func(c *game.Context) {
		if c.Scene() != mainRoom {
			return
		}
		for i, coins := range robotCoins {
			c.Spawn(g.robot, motion.Vec{X: 20 + 40*float64(i), Z: border}, g.coins.Is(coins))
		}
	})
	game.OnRequest(g.Game, "act", func(c *game.Context, a action) (nothing, error) {
		g.done.Set(c, append(g.done.Get(c), a.Serial))
		g.perform(c, a)
		return nothing{}, nil
	})
	game.OnEntityRequest(g.crate, "collect", func(c *game.Context, from game.Sender, _ nothing) (nothing, error) {
		return nothing{}, g.emptyCrate(c, from, nothing{})
	})
	return g
}

// repeat makes a type's entities act about twice a second, until the run's play is over.
func (g *coinGame) repeat(t *game.Type, act func(*game.Context)) {
	wait := func(c *game.Context) { c.After("act", g.run.Between(100*time.Millisecond, time.Second)) }
	t.OnSpawn(wait).OnTimer("act", func(c *game.Context) {
		if !g.run.playIsOver {
			wait(c)
			act(c)
		}
	})
}

func (g *coinGame) declareMessages() {
	g.gift = game.NewMessage[string](g.Game, "gift")
	g.gift.On(g.crate, func(*game.Context, game.Sender, string) error { return game.Refuse("closed", "a crate takes no gifts") })
	for _, t := range []*game.Type{g.Player(), g.robot} {
		g.gift.On(t, func(c *game.Context, _ game.Sender, coin string) error {
			g.coins.Set(c, g.coins.Get(c)+coin)
			g.run.reach("gift taken")
			return nil
		})
		g.gift.OnReturn(t, g.takeGiftBack)
	}
	g.collect = game.NewMessage[nothing](g.Game, "collect").On(g.crate, g.emptyCrate)
	g.note = game.NewMessage[int](g.Game, "note").On(g.robot, func(c *game.Context, from game.Sender, number int) error {
		g.run.notes.received(from.ID, c.ID(), number)
		return nil
	})
}

func (g *coinGame) takeGiftBack(c *game.Context, addressee game.Sender, coin string) {
	g.coins.Set(c, g.coins.Get(c)+coin)
	code := c.ReturnReason().Code
	if code == "not_found" {
		g.gone.Set(c, append(g.gone.Get(c), addressee.ID))
	}
	g.run.reach("gift returned as " + code)
}

// emptyCrate sends a gift that cannot come back, so the coin is lost if its addressee is given up.
func (g *coinGame) emptyCrate(c *game.Context, collector game.Sender, _ nothing) error {
	g.gift.SendDurable(c, collector.ID, g.coins.Get(c))
	c.Remove()
	g.run.reach("pick-up")
	return nil
}

func (g *coinGame) declareClaims() {
	g.build = game.NewClaim(g.Game, "build",
		func(*game.Context, nothing) { g.run.reach("claim won") },
		func(*game.Context, nothing) { g.run.reach("claim lost") })
	g.occupy = game.NewClaim(g.Game, "occupy", func(c *game.Context, a action) {
		c.Teleport(siteNear(a))
		g.run.reach("site occupied")
	}, nil)
}

// hop takes a hut to the other side of the border, where it keeps its volume, or ends it.
func (g *coinGame) hop(c *game.Context) {
	if g.run.Chance(0.15) {
		c.Remove()
		return
	}
	to := motion.Vec{X: border + 7, Z: c.Position().Z}
	if c.Position().X > border {
		to.X = border - 7
	}
	c.Teleport(to)
}

// siteNear returns a point of one of two sites. The volumes around any two points of a site overlap.
func siteNear(a action) motion.Vec {
	site := motion.Vec{X: border - 1 + 2*a.X/side, Z: side / 4}
	if a.Z > side/2 {
		site.Z += side / 2
	}
	return site
}

func volumeAround(at motion.Vec) motion.Box { return motion.Box{Min: at, Max: at}.Grow(2) }

func (g *coinGame) perform(c *game.Context, a action) {
	g.perhapsReport(c)
	coins := g.coins.Get(c)
	// A clone destroys what is left in it.
	inMain := c.Scene() == mainRoom
	switch {
	case a.Kind == jump:
		c.Teleport(motion.Vec{X: a.X, Z: a.Z})
	case a.Kind == drop && coins != "" && inMain:
		g.coins.Set(c, coins[1:])
		c.Spawn(g.crate, motion.Vec{X: a.X, Z: a.Z}, g.coins.Is(coins[:1]))
		g.run.reach("drop")
	case a.Kind == collect:
		g.collect.Send(c, a.To, nothing{})
	case a.Kind == give && coins != "" && a.To != 0:
		g.coins.Set(c, coins[1:])
		g.gift.SendDurable(c, a.To, coins[:1])
	case a.Kind == trade:
		g.startTrade(c, g.pickKeyed())
	case a.Kind == sendNote && c.Self().Is(g.robot) && a.To != 0:
		g.note.Send(c, a.To, g.run.notes.send(c.ID(), a.To))
	case a.Kind == build && inMain:
		g.build.Spawn(c, volumeAround(siteNear(a)), g.hut, siteNear(a), func(game.ID) nothing { return nothing{} })
	case a.Kind == occupy && inMain:
		g.occupy.Take(c, volumeAround(siteNear(a)), a)
	case a.Kind == enterHall:
		c.EnterRoom(game.Destination{Scene: "hall", AnyRoom: a.X < border}, a.Party...)
	case a.Kind == enterCell:
		c.EnterRoom(game.Destination{Scene: "cell"})
	case a.Kind == closeRoom && !inMain:
		c.CloseRoom()
	case a.Kind >= leaveRoom && !inMain:
		c.LeaveRoom(a.Party...)
	}
}

// drawAction draws one of the kinds up to last. Its addressee has been stored, but may be gone by now.
func (r *run) drawAction(last actionKind) action {
	a := action{Kind: actionKind(r.Random.IntN(int(last) + 1)), X: float64(r.Random.IntN(side)), Z: float64(r.Random.IntN(side))}
	if r.favourite <= last && r.Chance(0.5) {
		a.Kind = r.favourite
	}
	switch a.Kind {
	case collect:
		a.To = r.pickEntity(crateType)
	case sendNote:
		a.To = r.pickEntity(robotType)
	case give:
		a.To = r.pickEntity(pick(r, []string{playerType, robotType, crateType}))
	}
	return a
}

// pickEntity returns one of the latest few entities of a type, or 0 if there has been none.
func (r *run) pickEntity(kind string) game.ID {
	seen := r.census.everSeen[kind]
	if len(seen) == 0 {
		return 0
	}
	return game.ID(pick(r, seen[max(0, len(seen)-4):]))
}
