package content_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestAGamesTraitKeepsItsDeclaration(t *testing.T) {
	g := game.New()
	g.Type("rat", game.NewTrait(g, "n", 1, game.ServerOnly))
	before := *entity.RulesOf(g).Traits["n"]
	rules, err := contenttest.Rules(t, g, "rat: {traits: {n: 5}}", "")
	if err != nil {
		t.Fatal(err)
	}
	rat := &entity.Entity{Type: "rat"}
	rules.Adopt(rat)
	if string(rat.Trait("n").Value) != "5" || rat.Trait("n").Visibility != before.Visibility {
		t.Fatalf("%+v", rat.Trait("n"))
	}
	if first := entity.RulesOf(g).Types["rat"].Traits[0].Default; string(first) != "1" {
		t.Fatalf("the game's own rules now say %s", first)
	}
}
