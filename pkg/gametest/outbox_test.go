package gametest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// diary is a game whose entities number what they publish.
type diary struct {
	*game.Game
	lines       *game.Outbox[string]
	written     *game.Trait[int]
	crate, club *game.Type
}

func newDiary() diary {
	g := diary{Game: game.New()}
	g.lines = game.NewOutbox[string](g.Game, "lines")
	g.written = game.NewTrait(g.Game, "written", 0)
	g.crate = g.Type("crate", g.written)
	g.club = g.Type("club", g.written).Keyed()
	for _, kind := range []*game.Type{g.Player().With(g.written), g.crate, g.club} {
		kind.OnRemove(func(c *game.Context) { g.lines.Publish(c, "removed") })
	}
	game.OnCommand(g.Player(), "write", func(c *game.Context, _ none) (none, error) {
		g.write(c)
		return none{}, nil
	})
	return g
}

func (g diary) write(c *game.Context) {
	add(c, g.written, 1)
	g.lines.Publish(c, fmt.Sprint(g.written.Get(c)))
}

func wantLines(t *testing.T, w *gametest.World, lines string) {
	t.Helper()
	want(t, "the outbox", strings.Join(gametest.Outbox[string](w, "lines"), " "), lines)
}

// stallOutbox keeps items on their entities until the returned function is called, which then steps for a while.
func stallOutbox(w *gametest.World) (resume func()) {
	w.Lockstep().Faults.StallOutbox = true
	return func() {
		w.Lockstep().Faults.StallOutbox = false
		w.Run(3 * time.Second)
	}
}

func TestItemsTravelWithTheirEntityAndStayInOrder(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 4)
	crate := w.Spawn("crate", at(-50, -50))
	resume := stallOutbox(w)
	for _, to := range []string{"southeast", "southwest", "southeast"} {
		w.Do(crate, g.write)
		teleport(w, crate, at(-get(t, w, crate).Position().X, -50))
		w.Until(func() bool { return w.AreaOf(crate) == to })
	}
	w.Do(crate, g.write)
	wantLines(t, w, "")
	resume()
	wantLines(t, w, "1 2 3 4")
}

func TestItemsOutliveTheirEntity(t *testing.T) {
	remove := func(c *game.Context) { c.Remove() }
	for name, end := range map[string]func(*gametest.World, diary){
		"a thing is removed": func(w *gametest.World, g diary) {
			crate := w.Spawn("crate", at(5, 5))
			w.Do(crate, g.write)
			w.Do(crate, remove)
		},
		"a keyed entity is emptied": func(w *gametest.World, g diary) {
			w.DoKeyed(g.club.Key("oaks"), g.write)
			w.DoKeyed(g.club.Key("oaks"), remove)
			if err := w.Lockstep().SetIdle(time.Millisecond); err != nil {
				t.Fatal(err)
			}
		},
	} {
		for _, crashes := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", crash: ", crashes), func(t *testing.T) {
				g := newDiary()
				w := open(t, g.Game, 1)
				resume := stallOutbox(w)
				end(w, g)
				w.Run(time.Second)
				if crashes {
					w.Crash()
				}
				resume()
				wantLines(t, w, "1 removed")
				for a := range w.Lockstep().Areas {
					for e := range a.Residents {
						want(t, "is a "+e.Type+" left that is hidden or keyed", e.Hidden() || e.Keyed != nil, false)
					}
				}
			})
		}
	}
}

func TestAnErasedCharactersLastItemsArePublished(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	w.Do(ann.ID(), g.write)
	ann.EraseAccount()
	w.Run(time.Second)
	wantLines(t, w, "1 removed")
}

func TestACharacterGoesToTheVaultWithoutItems(t *testing.T) {
	g := newDiary()
	g.Player().OnTick(g.write)
	g.OnLeave(func(c *game.Context) { g.lines.Publish(c, "left") })
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	w.Step(5)
	ann.Leave()
	want(t, "the room", ann.Room(), "")
	lines := gametest.Outbox[string](w, "lines")
	want(t, "the lines", len(lines), g.written.Get(ann.Entity())+1)
	want(t, "the last line", lines[len(lines)-1], "left")
}

func TestALogoutWaitsForTheOutbox(t *testing.T) {
	g := newDiary()
	g.OnLeave(func(c *game.Context) { g.lines.Publish(c, "left") })
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	resume := stallOutbox(w)
	w.Do(ann.ID(), g.write)
	ann.Drop()
	// Each release is aborted, and the area asks again.
	w.Run(40 * time.Second)
	want(t, "the room while the outbox takes nothing", ann.Room(), "main")
	resume()
	w.Until(func() bool { return ann.Room() == "" })
	wantLines(t, w, "1 left")
}

func TestAWokenCharacterStaysUntilItsItemsAreOut(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	ann.Leave()
	resume := stallOutbox(w)
	for range 2 {
		want(t, "a command", w.Command(ann.Address(), "write", none{}, nil), nil)
		w.Run(2 * time.Second)
		w.Crash()
	}
	resume()
	wantLines(t, w, "1 2")
	want(t, "what the character has written", g.written.Get(w.Join("ann").Entity()), 2)
}

func TestAnItemThatACrashUndoesNeverAppears(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 1)
	crate := w.Spawn("crate", at(5, 5))
	w.Lockstep().Faults.StallJournal = func(string) bool { return true }
	w.Do(crate, func(c *game.Context) { g.lines.Publish(c, "undone") })
	w.Run(time.Second)
	w.Crash()
	w.Lockstep().Faults.StallJournal = nil
	w.Do(crate, g.write)
	w.Run(time.Second)
	wantLines(t, w, "1")
}

func TestAnItemThatIsPublishedAgainKeepsItsID(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 1)
	crate := w.Spawn("crate", at(5, 5))
	w.Step(1)
	w.Do(crate, g.write)
	// That the item is out has not been saved yet.
	w.Crash()
	w.Run(2 * time.Second)
	w.Crash()
	w.Step(1)
	stored, err := w.Lockstep().Outbox("lines")
	if err != nil || len(stored) != 2 || stored[0].Id != stored[1].Id || stored[0].UnixMs != stored[1].UnixMs {
		t.Fatalf("the outbox holds %v: %v", stored, err)
	}
	wantLines(t, w, "1")
}

func TestAHookOfNoEntityPublishes(t *testing.T) {
	g := newDiary()
	w := open(t, g.Game, 1)
	resume := stallOutbox(w)
	err := w.Lockstep().DoIn("main", at(5, 5), func(turn *entity.Turn) error {
		g.lines.Publish((*game.Context)(turn), "a")
		g.lines.Publish((*game.Context)(turn), "b")
		return nil
	})
	want(t, "the hook", err, nil)
	w.Crash()
	resume()
	want(t, "the lines", slices.Sorted(slices.Values(gametest.Outbox[string](w, "lines"))), []string{"a", "b"})
}

func TestARoomStaysUntilItsItemsAreOut(t *testing.T) {
	const file = `{version: 1, name: test, start: main, scenes: {main: {}, cell: {kind: single_clone}, home: {kind: single_clone, kept: true}}}`
	for _, scene := range []string{"cell", "home"} {
		t.Run(scene, func(t *testing.T) {
			g := newDiary()
			w := gametest.New(t, g.Game, gametest.Options{World: []byte(file)})
			ann := w.Join("ann")
			want(t, "the journey", ann.EnterRoom(game.Destination{Scene: scene}), nil)
			crate := w.SpawnIn(ann.Room(), "crate", at(5, 5))
			resume := stallOutbox(w)
			w.Do(crate, g.write)
			w.Do(ann.ID(), func(c *game.Context) { c.LeaveRoom() })
			w.Run(30 * time.Second)
			wantLines(t, w, "")
			resume()
			wantLines(t, w, "1")
			for a := range w.Lockstep().Areas {
				want(t, "does the room still run", a.Scene.Name == scene, false)
			}
			want(t, "the audit", w.Lockstep().Audit(), nil)
		})
	}
}

func TestWhatWaitsForTheOutboxIsBounded(t *testing.T) {
	g := newDiary()
	publish := func(count, size int) func(*game.Context) {
		return func(c *game.Context) {
			for range count {
				g.lines.Publish(c, strings.Repeat("x", size))
			}
		}
	}
	gift := game.NewMessage[none](g.Game, "gift").On(g.Player(), func(c *game.Context, _ game.Sender, _ none) error {
		g.write(c)
		return nil
	})
	g.Player().OnTimer("write", g.write)
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	for _, tooMuch := range []func(*game.Context){publish(1025, 1), publish(17, 8000)} {
		w.Do(ann.ID(), tooMuch)
		wantFailure(t, w, "one hook may publish at most 1024 items and 128 KiB")
	}
	w.Do(ann.ID(), publish(1, 9000))
	wantFailure(t, w, "a value holds at most 8192")
	wantLines(t, w, "")

	resume := stallOutbox(w)
	w.Do(ann.ID(), publish(1024, 1))
	want(t, "a command past the limit", code(w.Command(ann.Address(), "write", none{}, nil)), "busy")
	w.Do(ann.ID(), func(c *game.Context) {
		gift.SendDurable(c, c.ID(), none{})
		c.After("write", time.Millisecond)
	})
	w.Run(time.Second)
	for _, failure := range w.Failures() {
		want(t, failure.Error(), strings.Contains(failure.Error(), "may wait on a player for the outbox"), true)
	}
	resume()
	// The message and the timer have waited.
	w.Until(func() bool { return g.written.Get(ann.Entity()) == 2 })
	want(t, "the lines", len(gametest.Outbox[string](w, "lines")), 1026)
}
