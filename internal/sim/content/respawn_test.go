package content_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// chestGame has chests that take a deposit, and that count the seconds by themselves.
func chestGame() (*game.Game, *game.Trait[int]) {
	g := game.New()
	gold, age := game.NewTrait(g, "gold", 0), game.NewTrait(g, "age", 0)
	chest := g.Type("chest", gold, age).Size(motion.Vec{X: 1, Y: 1, Z: 1})
	chest.OnThink(time.Second, func(c *game.Context) { age.Set(c, age.Get(c)+1) })
	game.OnEntityRequest(chest, "deposit", func(c *game.Context, _ game.Sender, amount int) (int, error) {
		gold.Set(c, gold.Get(c)+amount)
		return gold.Get(c), nil
	})
	return g, gold
}

func chests(keys string) string { return "spawns: {chests: {type: chest, " + keys + "}}" }

func deposit(t *testing.T, p *gametest.Player, chest game.ID) {
	t.Helper()
	if err := p.CallEntity(chest, "deposit", 100, nil); err != nil {
		t.Fatal(err)
	}
}

func TestEditingASpawnKeepsWhatPlayersChanged(t *testing.T) {
	g, gold := chestGame()
	w := contenttest.Start(t, g, "", chests("at: [-9, 0, 9], count: 1"))
	w.Run(time.Second)
	rich := contenttest.IDs(w, "chest")[0]
	deposit(t, w.Join("Ada"), rich)
	for _, edit := range []struct {
		keys  string
		count int
	}{
		{"at: [-8, 0, 9], count: 1", 1},
		{"at: [-8, 0, 9], count: 2", 2},
		{"at: [40, 0, -40], count: 2, radius: 5", 2},
		{"at: [40, 0, -40], count: 450, radius: 30", 450},
		{"at: [-40, 0, -40], count: 250, radius: 30, respawn: 7", 250},
		{"at: [40, 0, 40], count: 3, traits: {gold: 5}", 3},
		{"at: [40, 0, 40], count: 1", 1},
	} {
		before := contenttest.IDs(w, "chest")
		contenttest.Apply(t, w, "", chests(edit.keys))
		for range 4 {
			w.Step(2)
			w.Crash()
		}
		w.Run(5 * time.Second)
		if e, exists := w.Entity(rich); !exists || gold.Get(e) != 100 || e.Position() != (motion.Vec{X: -9, Z: 9}) {
			t.Fatalf("with %s, the chest with the gold is gone or has changed", edit.keys)
		}
		contenttest.ExpectCount(t, w, "chest", edit.count)
		if slices.ContainsFunc(contenttest.IDs(w, "chest"), func(id game.ID) bool { return id != rich && slices.Contains(before, id) }) {
			t.Fatalf("with %s, a chest that no player changed was not replaced", edit.keys)
		}
	}
}

func TestALowerCountKeepsChangedEntitiesUntilTheyGo(t *testing.T) {
	g, _ := chestGame()
	w := contenttest.Start(t, g, "", chests("at: [9, 0, 9], count: 3, respawn: 1"))
	w.Run(time.Second)
	ada, all := w.Join("Ada"), contenttest.IDs(w, "chest")
	for _, id := range all {
		deposit(t, ada, id)
	}
	contenttest.Apply(t, w, "", chests("at: [9, 0, 9], count: 1, respawn: 1"))
	for i, want := range []int{3, 2, 1, 1} {
		w.Run(3 * time.Second)
		contenttest.ExpectCount(t, w, "chest", want)
		if i < len(all) {
			w.Do(all[i], (*game.Context).Remove)
		}
	}
}

func TestEditingASpawnDoesNotBringBackWhatWasTakenForGood(t *testing.T) {
	g, _ := chestGame()
	w := contenttest.Start(t, g, "", chests("at: [9, 0, 9], count: 2, respawn: 0"))
	w.Run(time.Second)
	w.Do(contenttest.IDs(w, "chest")[0], (*game.Context).Remove)
	w.Run(time.Second)
	for i, edit := range []struct{ count, respawn, want int }{{2, 0, 1}, {3, 0, 2}, {3, 5, 3}} {
		contenttest.Apply(t, w, "", chests(fmt.Sprintf("at: [%d, 0, 9], count: %d, respawn: %d", 10+i, edit.count, edit.respawn)))
		w.Run(7 * time.Second)
		contenttest.ExpectCount(t, w, "chest", edit.want)
	}
}

func TestLosingAChangedEntityTakesForce(t *testing.T) {
	const types, crate = "crate: {traits: {gold: 0}}", "spawns: {chests: {type: crate, at: [9, 0, 9]}}"
	for name, spawns := range map[string]string{"removing the spawn": "", "changing its type": crate} {
		g, _ := chestGame()
		w := contenttest.Start(t, g, types, chests("at: [9, 0, 9], count: 2"))
		w.Run(3 * time.Second)
		contenttest.Apply(t, w, types, spawns)
		contenttest.Apply(t, w, types, chests("at: [9, 0, 9], count: 2"))
		w.Run(3 * time.Second)
		rich := contenttest.IDs(w, "chest")[0]
		deposit(t, w.Join("Ada"), rich)
		err := w.Apply(contenttest.File(types, spawns))
		if gametest.Code(err) != "needs_force" || strings.Count(err.Error(), "would be removed") != 1 || !strings.Contains(err.Error(), "chest "+rich.String()) {
			t.Fatalf("%s gives %v, want a refusal that names only chest %s", name, err, rich)
		}
		if err := w.ForceApply(contenttest.File(types, spawns)); err != nil {
			t.Fatal(err)
		}
		w.Run(3 * time.Second)
		contenttest.ExpectCount(t, w, "chest", 0)
	}
}

func TestRemovingTheTypeOfAPlayersThingTakesForce(t *testing.T) {
	w := contenttest.Start(t, game.New(), "hut: {}", "")
	w.Spawn("hut", motion.Vec{X: 9}, game.OwnedBy(w.Join("Ada").Entity().Owner()))
	if err := w.Apply(contenttest.File("", "")); gametest.Code(err) != "needs_force" || !strings.Contains(err.Error(), "types.hut is removed") {
		t.Fatalf("got %v", err)
	}
}

// forgetUse makes every chest what it would be had format 1 stored it.
func forgetUse(w *gametest.World) {
	for _, id := range contenttest.IDs(w, "chest") {
		w.Do(id, func(c *game.Context) { (*entity.Turn)(c).Self().Use = pb.Entity_UNKNOWN })
	}
}

func TestEntitiesOfFormatOneAreJudgedByTheirValues(t *testing.T) {
	const types = "chest: {traits: {gold: 0}, ai: {wander: 1}}"
	g := game.New()
	gold := game.NewTrait(g, "gold", 0)
	w := contenttest.Start(t, g, types, chests("at: [9, 0, 9], count: 2, traits: {gold: 50}"))
	w.Run(time.Second)
	before := contenttest.IDs(w, "chest")
	w.Do(before[0], func(c *game.Context) { gold.Set(c, 0) })
	forgetUse(w)
	if err := w.Apply(contenttest.File(types, "")); gametest.Code(err) != "needs_force" || strings.Count(err.Error(), "would be removed") != 1 {
		t.Fatalf("removing the spawn gives %v, want a refusal for the emptied chest alone", err)
	}
	contenttest.Apply(t, w, types, chests("at: [10, 0, 9], count: 2, traits: {gold: 50}"))
	w.Run(time.Second)
	if after := contenttest.IDs(w, "chest"); len(after) != 2 || after[0] != before[0] || after[1] == before[1] {
		t.Fatalf("the chests were %v, and are %v; only the first should stay", before, after)
	}
}

func TestAUsedUpSpawnOfFormatOneStaysSoAtItsFirstEdit(t *testing.T) {
	g, _ := chestGame()
	w := contenttest.Start(t, g, "", chests("at: [9, 0, 9], count: 2, respawn: 0"))
	w.Run(time.Second)
	for _, id := range contenttest.IDs(w, "chest") {
		w.Do(id, (*game.Context).Remove)
	}
	w.Run(time.Second)
	// Format 1 did not count what was gone for good.
	w.Do(contenttest.IDs(w, "areamesh.spawner")[0], func(c *game.Context) {
		duty := (*entity.Turn)(c).Self().Trait("areamesh.duty")
		duty.Value = bytes.Replace(duty.Value, []byte(`,"spent":2`), nil, 1)
	})
	for i, edit := range []struct{ count, want int }{{2, 0}, {3, 1}} {
		contenttest.Apply(t, w, "", chests(fmt.Sprintf("at: [%d, 0, 9], count: %d, respawn: 0", 10+i, edit.count)))
		w.Run(3 * time.Second)
		contenttest.ExpectCount(t, w, "chest", edit.want)
	}
}
