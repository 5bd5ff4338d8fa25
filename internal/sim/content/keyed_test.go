package content_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAFileCannotGiveAKeyedTypeAPlace(t *testing.T) {
	thinks := contenttest.Script("def on_think(ctx):\n    pass\n")
	for _, c := range []struct{ types, scene, want string }{
		{"lot: {keyed: true, size: [1, 1, 1]}", "", "remove either size or keyed"},
		{"lot: {keyed: true, ai: {wander: 5}}", "", "remove either ai or keyed"},
		{"lot: {keyed: true, " + thinks + "}", "", "test.star:1:1: the type lot is keyed"},
		{"lot: {keyed: true}", "spawns: {a: {type: lot, at: [0, 0, 0]}}", "scenes.field.spawns.a: a lot is keyed"},
		{"guild: {trigger: [1, 1, 1]}", "", "cannot have a trigger"},
		{"guild: {ai: {wander: 5}}", "", "cannot think"},
		{"guild: {" + thinks + "}", "", "on_think would never run"},
		{"player: {keyed: true}", "", "types.player.keyed: the game declares this type"},
		{"a: {records: {r: {visibility: owner}}}, b: {records: {r: {volatile: true}}}", "", "types.b.records.r: the game or another type"},
	} {
		g := game.New()
		g.Type("guild").Keyed()
		w, err := worldfile.Parse("world.yaml", contenttest.File(c.types, c.scene))
		if err == nil {
			_, err = content.Rules(entity.RulesOf(g), w)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %s", c.types, c.scene, err, c.want)
		}
	}
}

func TestGoCannotGiveAKeyedTypeAPlace(t *testing.T) {
	for want, give := range map[string]func(*game.Type) *game.Type{
		"cannot tick":           func(t *game.Type) *game.Type { return t.OnTick(func(*game.Context) {}) },
		"cannot think":          func(t *game.Type) *game.Type { return t.OnThink(time.Second, func(*game.Context) {}) },
		"cannot have a size":    func(t *game.Type) *game.Type { return t.Size(motion.Vec{X: 1, Y: 1, Z: 1}) },
		"cannot have a trigger": func(t *game.Type) *game.Type { return t.OnExit(func(*game.Context, game.ID) {}) },
		"cannot be seen":        (*game.Type).Everywhere,
	} {
		for order, declare := range map[string]func(*game.Type){
			"before": func(t *game.Type) { give(t).Keyed() },
			"after":  func(t *game.Type) { give(t.Keyed()) },
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
						t.Errorf("%s Keyed: got %s, want %s", order, got, want)
					}
				}()
				declare(game.New().Type("guild"))
			}()
		}
	}
}
