package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestCheckRefusesValuesThatWouldBeMisread(t *testing.T) {
	g := game.New()
	game.NewTrait(g, "purse", struct{ Gold int }{})
	for _, test := range []struct{ ofType, ofSpawn, want string }{
		{"serial: 12345678901234567", "", "types.chest.traits.serial: serial: the value is 12345678901234567, which JavaScript cannot hold exactly; send"},
		{"serial: 0x2BDC545D6B4B87", "", "12345678901234567, which JavaScript"},
		{"serial: 0", "serial: -12345678901234567", "scenes.main.spawns.hoard: serial: the value is -12345678901234567, which JavaScript"},
		{"purse: {Coins: 5}", "", "trait purse: Coins is not a known field"},
		{"", "purse: {Gold: 5}", "a chest has no trait purse"},
		{"serial: {default: 12345678901234567, visibility: server}, id: '12345678901234567', far: 1e20", "", "<nil>"},
	} {
		path := filepath.Join(t.TempDir(), "world.yaml")
		text := fmt.Sprintf(`{name: test, start: main, types: {chest: {traits: {%s}}},
  scenes: {main: {spawn_points: [[0, 0, 0]], spawns: {hoard: {type: chest, at: [5, 0, 5], traits: {%s}}}}}}`, test.ofType, test.ofSpawn)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := (app{game: g}).check(path, false); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
		// A world that has such a file stored already must go on starting.
		stored, err := worldfile.Load(path)
		if err == nil {
			_, err = content.Rules(entity.RulesOf(g), stored)
		}
		if err != nil {
			t.Errorf("%+v does not load: %v", test, err)
		}
	}
}
