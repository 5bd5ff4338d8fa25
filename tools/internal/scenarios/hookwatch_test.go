package scenarios

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// sightings notes which of a game's functions a watchdog would have blamed, had they hung.
type sightings struct {
	watch area.HookWatch
	rules *entity.Rules
	seen  map[string]bool
}

// note must be called directly by the function of a hook.
func (s *sightings) note() {
	pc, _, _, _ := runtime.Caller(1)
	running := s.watch.Running()
	for _, f := range s.rules.FunctionsOf(entity.HookName{Type: running.Type, Hook: running.Hook, Name: running.Name}) {
		if running.Serial != 0 && f.Symbol == runtime.FuncForPC(pc).Name() {
			s.seen[f.Symbol] = true
		}
	}
}

func declarePlayerHooks(g *game.Game, s *sightings) {
	g.OnJoin(func(*game.Context, map[string]any) error { s.note(); return nil })
	g.OnInput(func(*game.Context, motion.Input) { s.note() })
	g.Player().Step(func(state motion.State, _ motion.Input, _ int, _ *motion.Geometry) motion.State {
		s.note()
		return state
	})
	g.OnDrop(func(*game.Context) { s.note() })
	g.OnResume(func(*game.Context) { s.note() })
	g.OnLogout(func(*game.Context) time.Duration { s.note(); return 0 })
	g.OnLeave(func(*game.Context) { s.note() })
	g.OnAnyRequest(func(*game.Context, game.Request) error { s.note(); return nil })
	g.Player().With(game.NewTrait(g, "motto", "").OwnerWrites(func(*game.Context, string) error { s.note(); return nil }))
	g.Player().With(game.NewTrait(g, "title", "").OwnerAsks(func(*game.Context, string) error { s.note(); return nil }))
	g.OnTravel(func(*game.Context, game.Journey) error { s.note(); return nil })
	g.OnRoomEnter(func(*game.Context) { s.note() })
	g.OnRoomAction(func(*game.Context, game.RoomAction) error { s.note(); return nil })
	g.OnTurnedAway(func(*game.Context, string, string) { s.note() })
	turnedAway := false
	g.OnAdmit(func(c *game.Context, _ []string) error {
		s.note()
		if c.Scene() == "hall" && !turnedAway {
			turnedAway = true
			return game.Refuse("closed", "come back later")
		}
		return nil
	})
}

// declareThings returns the type of a thing that the request "stir" makes, and that sets off all other hooks.
func declareThings(g *game.Game, s *sightings) *game.Type {
	arrow := g.Type("arrow").Size(motion.Vec{X: 1, Y: 1, Z: 1}).OnHit(10, func(c *game.Context, _ game.Hit) { s.note(); c.After("end", time.Second) })
	arrow.OnTimer("end", func(c *game.Context) { s.note(); c.Remove() }).OnRemove(func(*game.Context) { s.note() })
	imp := g.Type("imp").Trigger(motion.Vec{X: 20, Y: 20, Z: 20})
	imp.OnEnter(func(*game.Context, game.Entity) { s.note() }).OnExit(func(*game.Context, game.ID) { s.note() })
	imp.OnTick(func(*game.Context) { s.note() }).OnThink(time.Second, func(*game.Context) { s.note() })
	imp.OnArrive(func(*game.Context) { s.note() }).OnReload(func(*game.Context) { s.note() }).OnDisplace(func(*game.Context) { s.note() })
	game.OnEntityRequest(imp, "poke", func(*game.Context, game.Sender, bool) (bool, error) { s.note(); return true, nil })
	gift := game.NewMessage[int](g, "gift").On(imp, func(*game.Context, game.Sender, int) error { s.note(); return game.Refuse("no", "no") })
	gift.OnReturn(imp, func(*game.Context, game.Sender, int) { s.note() })
	lost := game.NewMessage[int](g, "lost").OnStranded(func(*game.Context, int) { s.note() })
	news := game.NewMessage[int](g, "news").OnArea(func(*game.Context, game.Sender, int) { s.note() })
	plot := game.NewClaim(g, "plot", func(*game.Context, int) { s.note() }, func(*game.Context, int) { s.note() })
	hut := g.Type("hut")
	imp.OnSpawn(func(c *game.Context) {
		s.note()
		c.Spawn(arrow, c.Position().Add(motion.Vec{Y: 3}), game.Launched(motion.Vec{Y: -5}))
		c.WalkTo(c.Position().Add(motion.Vec{Z: 1}), 5)
		gift.SendDurable(c, c.ID(), 1)
		lost.SendDurable(c, c.ID(), 1)
		news.SendToAreas(c, 1)
		site := c.Position().Add(motion.Vec{X: -50})
		for range 2 {
			plot.Spawn(c, motion.Standing(site, motion.Vec{X: 2, Y: 2, Z: 2}), hut, site, func(game.ID) int { return 0 })
		}
	})
	game.OnRequest(g, "stir", func(c *game.Context, _ bool) (game.ID, error) { s.note(); return c.Spawn(imp, c.Position()), nil })
	return imp
}

func TestTheWatchdogCanNameTheFunctionOfEveryKindOfHook(t *testing.T) {
	t.Parallel()
	g := game.New()
	s := &sightings{rules: entity.RulesOf(g), seen: map[string]bool{}}
	declarePlayerHooks(g, s)
	imp := declareThings(g, s)
	w := start(t, setup{
		Game: g, File: fixture.PurseFile, Copies: map[simulator.Service]int{simulator.Host: 1},
		Configure: func(c *simulator.Configs) { c.Host.Watch = &s.watch },
	})
	machine, ctx := w.sim.NewMachine(), w.Context()
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial})
	var made game.ID
	driver.Check(t, ada.Call(ctx, "stir", true, &made))
	driver.Check(t, ada.CallEntity(ctx, uint64(made), "poke", true, nil))
	driver.Check(t, ada.SetTrait(ctx, ada.EntityID, "motto", "ever on"))
	driver.Check(t, ada.SetTrait(ctx, ada.EntityID, "title", "countess"))
	machine.Cut()
	w.sim.Advance(2500 * time.Millisecond)
	machine.Mend()
	_, err := ada.EnterRoom(ctx, client.Destination{Scene: "hall"})
	driver.WantRefusal(t, err, "closed")
	_, err = ada.EnterRoom(ctx, client.Destination{Scene: "hall"})
	driver.Check(t, err)
	driver.Check(t, ada.Invite(ctx, "bob"))
	ada.LogOut()
	driver.Check(t, w.Console.Migrate(ctx, uint64(made), "town"))

	w.stop(w.sim.Processes(simulator.Host)[0])
	imp.Version(1, func(*game.Context, uint32) { s.note() })
	w.launch(simulator.Host)
	// That is the number of calls of note in this file.
	const declared = 35
	w.Await(func() error {
		unseen := slices.DeleteFunc(slices.Clone(s.rules.Functions), func(f entity.Function) bool { return s.seen[f.Symbol] })
		return driver.Unless(len(unseen) == 0 && len(s.seen) == declared, "%d functions were seen under their hooks, but not %+v", len(s.seen), unseen)
	})
}
