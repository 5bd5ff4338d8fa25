package gametest_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// clingy is a game that delays every logout by 7 s at a time, for as long as it may.
type clingy struct {
	*game.Game
	leaves int
}

func newClingy() *clingy {
	g := &clingy{Game: game.New()}
	g.OnLogout(func(*game.Context) time.Duration { return 7 * time.Second })
	g.OnLogout(func(*game.Context) time.Duration { return 0 })
	g.OnLeave(func(*game.Context) { g.leaves++ })
	return g
}

func wantOutAfter(t *testing.T, w *gametest.World, p *gametest.Player, wait time.Duration) {
	t.Helper()
	w.Run(wait - time.Second)
	if p.Room() == "" {
		t.Fatalf("the player is out before %v have passed", wait)
	}
	w.Run(2 * time.Second)
	want(t, "the room afterwards", p.Room(), "")
}

func TestADelayedLogoutIsBoundedAndOutlastsMigrationsAndCrashes(t *testing.T) {
	g := newClingy()
	w := openRooms(t, g.Game)
	ada := w.Join("ada")
	area := w.AreaOf(ada.ID())
	ada.Leave()
	want(t, "resuming", code(ada.Resume()), "session_expired")
	w.Crash()
	w.Run(10 * time.Second)
	ada.Teleport(at(-50, -50))
	w.Run(10 * time.Second)
	if w.AreaOf(ada.ID()) == area {
		t.Fatal("the player has not migrated")
	}
	w.Do(ada.ID(), func(c *game.Context) { c.EnterRoom(home) })
	w.Run(10 * time.Second)
	w.Crash()
	want(t, "leave hooks during the delay", g.leaves, 0)
	wantOutAfter(t, w, ada, game.MaxLogoutDelay-30*time.Second)
	want(t, "leave hooks", g.leaves, 1)
}

func TestALoginDuringADelayedLogoutTakesUpTheSameEntity(t *testing.T) {
	g := newClingy()
	w := openRooms(t, g.Game)
	ada := w.Join("ada")
	must(t, ada.EnterRoom(home))
	room := ada.Room()
	ada.Leave()
	w.Run(5 * time.Second)
	w.Join("ada")
	w.Run(2 * game.MaxLogoutDelay)
	ada.WalkTo(at(3, 1))
	want(t, "room and leave hooks", []any{ada.Room(), g.leaves}, []any{room, 0})
	ada.Leave()
	wantOutAfter(t, w, ada, game.MaxLogoutDelay)
}

func TestTheEndOfTheGraceIsDelayedTooButAKickIsNot(t *testing.T) {
	g := newClingy()
	w := openRooms(t, g.Game)
	ada, bob, cy := w.Join("ada"), w.Join("bob"), w.Join("cy")
	bob.Kick()
	cy.Leave()
	cy.Kick()
	want(t, "rooms and leave hooks", []any{bob.Room(), cy.Room(), g.leaves}, []any{"", "", 2})
	want(t, "reason", code(bob.Disconnected()), "kicked")
	ada.Drop()
	wantOutAfter(t, w, ada, 30*time.Second+game.MaxLogoutDelay)
}

func TestALogoutHookThatFailsKeepsNobody(t *testing.T) {
	g := newClingy()
	g.OnLogout(func(*game.Context) time.Duration { panic("oops") })
	w := openRooms(t, g.Game)
	ada := w.Join("ada")
	ada.Leave()
	want(t, "room", ada.Room(), "")
	wantFailure(t, w, "oops")
}

func TestARefusedLoginIsNoWayOutOfADelay(t *testing.T) {
	g := newClingy()
	g.OnJoin(func(_ *game.Context, claims map[string]any) error {
		if claims["clientVersion"] == "old" {
			return game.Refuse("outdated", "update the game")
		}
		return nil
	})
	w := openRooms(t, g.Game)
	ada, bob := w.Join("ada"), w.Join("bob")
	_, err := w.JoinWith("ada", map[string]any{"clientVersion": "old"})
	want(t, "refusal", code(err), "outdated")
	w.Do(bob.ID(), func(c *game.Context) { want(t, "those whom Bob finds", len(c.Nearby(5)), 1) })
	wantOutAfter(t, w, ada, game.MaxLogoutDelay)

	// From the vault, a refused player was never in play.
	_, err = w.JoinWith("ada", map[string]any{"clientVersion": "old"})
	want(t, "refusal and room", []string{code(err), ada.Room()}, []string{"outdated", ""})
}

func TestADisconnectGivesItsReasonAndTakesNothingMore(t *testing.T) {
	g := game.New()
	curses := 0
	game.OnRequest(g, "curse", func(c *game.Context, _ none) (string, error) {
		curses++
		c.Disconnect("rude", "mind your language, %s", c.Name())
		return "heard", nil
	})
	w := openRooms(t, g)
	ada := w.Join("ada")
	first := ada.Send(0, "curse", nil)
	ada.Send(0, "curse", nil)
	var answer string
	must(t, first.Wait(&answer))
	ada.SetInput(motion.Input{Forward: 1})
	w.Crash()
	w.Until(func() bool { return ada.Room() == "" })
	why := ada.Disconnected()
	want(t, "reason", []string{code(why), why.Error()}, []string{"rude", "mind your language, ada"})
	want(t, "what she did", []any{answer, curses, ada.Entity().Position()}, []any{"heard", 1, at(10, 10)})
	want(t, "resuming", code(ada.Resume()), "session_expired")
}

func TestADisconnectReachesAClientThatResumesAndNeedsNone(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob := w.Join("ada"), w.Join("bob")
	for _, p := range []*gametest.Player{ada, bob} {
		p.Drop()
		w.Do(p.ID(), func(c *game.Context) { c.Disconnect("idle", "you were idle") })
	}
	w.Run(time.Second)
	must(t, ada.Resume())
	wantOutAfter(t, w, bob, 1500*time.Millisecond)
	want(t, "reason and room", []string{code(ada.Disconnected()), ada.Room()}, []string{"idle", ""})

	w.Join("ada")
	w.Run(5 * time.Second)
	ada.WalkTo(at(12, 10))
	want(t, "the next login's reason", ada.Disconnected(), nil)
}

func TestADisconnectThatClientsWouldMisreadFails(t *testing.T) {
	g := game.New()
	g.Type("rock")
	w := openRooms(t, g)
	ada := w.Join("ada")
	for code, problem := range map[string]string{"restarting": "resume", "connection_lost": "resume", "": "is not a letter"} {
		w.Do(ada.ID(), func(c *game.Context) { c.Disconnect(code, "goodbye") })
		wantFailure(t, w, problem)
	}
	w.Do(w.Spawn("rock", at(1, 1)), func(c *game.Context) { c.Disconnect("bye", "goodbye") })
	wantFailure(t, w, "only a player")
	w.Run(time.Second)
	want(t, "reason", ada.Disconnected(), nil)
}
