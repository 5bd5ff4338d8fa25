package gametest_test

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestSpawnChainEndsWithAFailure(t *testing.T) {
	g := game.New()
	weed := g.Type("weed")
	weed.OnSpawn(func(c *game.Context) { c.Spawn(weed, c.Position()) })
	w := gametest.New(t, g, gametest.Options{})
	w.Spawn("weed", motion.Vec{})
	w.Step(1)
	if weeds, failures := len(w.Entities("weed")), w.Failures(); weeds != 9 || len(failures) != 1 {
		t.Fatalf("%d weeds and failures %v, want 9 and one", weeds, failures)
	}
}

func TestOwnerWritesATraitWhoseDefaultTheFileChanged(t *testing.T) {
	g := game.New()
	motto := game.NewTrait(g, "motto", "").OwnerWrites(func(*game.Context, string) error { return nil })
	g.Player().With(motto)
	w := gametest.New(t, g, gametest.Options{World: []byte("name: w\ntypes: {player: {traits: {motto: Onward}}}\nscenes: {land: {}}\n")})
	ada := w.Join("Ada")
	if err := ada.SetTrait(ada.ID(), "motto", "Upward"); err != nil || motto.Get(ada.Entity()) != "Upward" {
		t.Fatalf("the motto is %q after %v", motto.Get(ada.Entity()), err)
	}
}
