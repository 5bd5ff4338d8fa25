package worldfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const furnished = `name: w
types:
  wolf:
    size: [1, 2, 3]
    traits:
      fur: "<grey>"
      den: {x: 1.50, id: 18446744073709551615, seen: [true, null, -0.0, 0x10]}
      hunger: {default: {default: 1}, visibility: server, priority: low, batched: true}
    ai: {speed: 3, patrol: [[1, 0, 0]], chase: {range: 4}, attack: {message: bite, data: {damage: 2}}}
    script: {file: wolf.star, source: "a = 1\r\n"}
  stone: {traits: {}}
scenes:
  s:
    view_distance: 40
    obstacles: [{min: [0, 0, 0], max: [1, 1, 1]}]
    terrain: {origin: [-1, 2], spacing: 4, heights: [[0, 1, 2], [3, 4, 5]]}
    spawns:
      pack: {type: wolf, at: [1, 0, 2], respawn: 1.5, traits: {fur: white}}
    portals: {down: {at: [5, 0, 5], to: pit, room: new, arrive: [1, 0, 1]}}
  pit: {kind: multi_clone, max_players: 100, linger: 2.5, portals: {up: {at: [0, 0, 9], size: [1, 1, 1], to: back}}}
`

// wolf makes a world file whose one type has the given line as line 5.
func wolf(line string) string { return "name: w\nscenes: {s: {}}\ntypes:\n  wolf:\n    " + line + "\n" }

func TestContentIsNormalisedAndReadsBack(t *testing.T) {
	w := mustParse(t, furnished)
	s := w.Scenes["s"]
	got, _ := json.Marshal([]any{w.Types, s.GhostRange, s.Obstacles, s.Terrain, s.Spawns})
	const plain = `"visibility":"everyone","priority":"normal","volatile":false,"batched":false}`
	want := `[{"stone":{},"wolf":{"size":[1,2,3],"traits":{` +
		`"den":{"default":{"id":18446744073709551615,"seen":[true,null,0,16],"x":1.5},` + plain +
		`,"fur":{"default":"\u003cgrey\u003e",` + plain +
		`,"hunger":{"default":{"default":1},"visibility":"server","priority":"low","volatile":false,"batched":true}},` +
		`"ai":{"speed":3,"patrol":[[1,0,0]],"chase":{"range":4,"speed":3,"give_up":8},"attack":{"range":2,"every":1,"message":"bite","data":{"damage":2}}},` +
		`"script":{"file":"wolf.star","source":"a = 1\n"}}},40,[{"min":[0,0,0],"max":[1,1,1]}],` +
		`{"origin":[-1,2],"spacing":4,"heights":[[0,1,2],[3,4,5]]},` +
		`{"pack":{"type":"wolf","at":[1,0,2],"count":1,"radius":0,"respawn":1.5,"traits":{"fur":"white"}}}]`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if again := mustParse(t, string(w.JSON())); !reflect.DeepEqual(again, w) {
		t.Errorf("read back as %s", again.JSON())
	}
}

func TestContentMistakes(t *testing.T) {
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + "]" }
	crowd := "spawns: {a: &s {type: t, at: [0, 0, 0], count: 10000}, b: *s, c: *s, d: *s, e: *s, f: *s, g: *s, h: *s, i: *s, j: *s, k: *s}"
	for want, text := range map[string]string{
		"5: types.wolf.size: must be greater than 0":          wolf("size: [1, 0, 1]"),
		`5: types.wolf.traits.1st: "1st" is not a valid name`: wolf("traits: {1st: 1}"),
		"5: types.wolf.traits.a.default: missing":             wolf("traits: {a: {visibility: owner}}"),
		"5: types.wolf.traits.a.0: expected a finite number":  wolf("traits: {a: [.inf]}"),
		"5: types.wolf.traits.a: off is text to some":         wolf("traits: {a: off}"),
		"5: types.wolf.traits.a: 010 is octal":                wolf("traits: {a: 010}"),
		"5: types.wolf.traits.a: takes 8194 bytes":            wolf("traits: {a: " + strings.Repeat("x", 8192) + "}"),
		"5: types.wolf.ai.patrol: an entity cannot both":      wolf("ai: {wander: 1, patrol: [[0, 0, 0]]}"),
		"5: types.wolf.ai.chase.give_up: must be at least":    wolf("ai: {chase: {give_up: 5}}"),
		"5: types.wolf.ai.attack.every: must be greater":      wolf("ai: {attack: {message: m, every: 0}}"),
		"5: types.wolf.script: this world was not read from":  wolf("script: a.star"),
		`5: types.wolf.script: "C:/a.star" is absolute`:       wolf(`script: C:\a.star`),
		"5: types.wolf.script: the script is larger":          wolf("script: {source: " + strings.Repeat("x", maxScriptBytes+1) + "}"),
		"4: scenes.s.obstacles: has 4097 entries":             scene("obstacles: " + many("{}", 4097)),
		"4: scenes.s.terrain.heights: has 258 entries":        scene("terrain: {spacing: 1, heights: " + many("[0, 0]", 258) + "}"),
		"4: scenes.s.terrain.heights.1: has 3 heights":        scene("terrain: {spacing: 1, heights: [[0, 0], [0, 0, 0]]}"),
		"4: scenes.s.spawns.a.at: [600, 0, 0] is outside":     scene("spawns: {a: {type: t, at: [600, 0, 0]}}"),
		"4: scenes.s.spawns: the counts add up to 110000":     scene(crowd),
	} {
		_, err := Parse("w.yaml", []byte(text))
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.HasPrefix(err.Error(), "w.yaml:"+want) {
			t.Errorf("got %v, want only %s", err, want)
		}
	}
}

func TestScriptFiles(t *testing.T) {
	dir := t.TempDir()
	file, script := filepath.Join(dir, "w.yaml"), filepath.Join(dir, "a.star")
	save := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(file, wolf(`script: .\a.star`))
	_, paths, err := LoadWithPaths(file)
	if err == nil || !strings.Contains(err.Error(), `:5: types.wolf.script: cannot read "a.star"`) || !slices.Equal(paths, []string{script}) {
		t.Errorf("a missing script gives %v and the paths %q", err, paths)
	}
	const source = "a = 1\nb = 'é'\n"
	crlf := strings.ReplaceAll(source, "\n", "\r\n")
	for _, saved := range []string{source, "\ufeff" + crlf, toUTF16("\ufeff"+crlf, binary.LittleEndian), toUTF16("\ufeff"+source, binary.BigEndian)} {
		save(script, saved)
		w, err := Load(file)
		if err != nil || *w.Types["wolf"].Script != (Script{"a.star", source}) {
			t.Fatalf("%q gives %v, %v", saved, w, err)
		}
	}
	save(script, "a = 1\nb = '\xe9'\n")
	if _, err := Load(file); err == nil || !strings.Contains(err.Error(), `"a.star", line 2: invalid UTF-8`) {
		t.Errorf("Latin-1 gives %v", err)
	}
}
