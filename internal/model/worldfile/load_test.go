package worldfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

const sample = `name: vale
scenes:
  land:
    title: "Café / 🌲"
    ai: no
    areas:
      west: &west {min: [-50, -5, -50], max: [0, 40, 50], max_players: 9}
      east:
        <<: [{ai: true, max_players: 7}, *west]
        min: [0, -5, -50]
        max: [60, 30, 50]
  home: {kind: single_clone}
  cave: {kind: multi_clone, tick_rate: 50}
`

func mustParse(t *testing.T, text string) *World {
	t.Helper()
	w, err := Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// scene makes a world file whose one scene has the given lines, from line 4.
func scene(lines ...string) string {
	return "name: w\nscenes:\n  s:\n    " + strings.Join(lines, "\n    ") + "\n"
}

func toUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestDefaultsAndMerges(t *testing.T) {
	main := func(players int) map[string]*Area {
		return map[string]*Area{"main": {Point{-500, -500, -500}, Point{500, 500, 500}, players, true, true, true}}
	}
	origin := []Point{{}}
	want := &World{1, "vale", 1000, "land", nil, nil, nil, map[string]*Scene{
		"land": {"land", Normal, "Café / 🌲", 0, 60, 20, 100, 0, 100, 0, nil, false, origin, true, false, true, map[string]*Area{
			"west": {Point{-50, -5, -50}, Point{0, 40, 50}, 9, true, false, true},
			"east": {Point{0, -5, -50}, Point{60, 30, 50}, 7, true, true, true},
		}, nil, nil, nil, nil, nil, nil},
		"home": {"home", SingleClone, "home", 1, 60, 20, 0, 0, 100, 0, nil, false, origin, true, true, true, main(1), nil, nil, nil, nil, nil, nil},
		"cave": {"cave", MultiClone, "cave", 64, 50, 10, 0, 0, 100, 0, nil, false, origin, true, true, true, main(64), nil, nil, nil, nil, nil, nil},
	}, nil, nil}
	got := mustParse(t, sample)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %s\nwant %s", got.JSON(), want.JSON())
	}
	if lo, hi := got.Scenes["land"].Bounds(); lo != (Point{-50, -5, -50}) || hi != (Point{60, 40, 50}) {
		t.Errorf("bounds are %v to %v", lo, hi)
	}
	if names := fmt.Sprint(got.SceneNames(), got.Scenes["land"].AreaNames()); names != "[cave home land] [east west]" {
		t.Errorf("names are %s", names)
	}
}

func TestDefaultSpawnPoint(t *testing.T) {
	for box, want := range map[string]Point{
		"min: [10, -5, 20], max: [20, 5, 40]": {15, 0, 30},
		"min: [10, 3, 20], max: [20, 5, 40]":  {15, 3, 30},
		"min: [-2, -5, -2], max: [2, 0, 2]":   {0, -0.01, 0},
	} {
		w := mustParse(t, scene("areas:", "  b: {min: [90, 0, 90], max: [99, 9, 99]}", "  a: {"+box+"}"))
		if got := w.Scenes["s"].SpawnPoints; len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %v, want %v", box, got, want)
		}
	}
}

func TestEverySavedFormGivesTheSameWorld(t *testing.T) {
	want := mustParse(t, sample)
	stored := string(want.JSON())
	for name, text := range map[string]string{
		"BOM":          "\ufeff" + sample,
		"CRLF":         strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(sample, "\n", "\r"),
		"blank tabs":   strings.ReplaceAll(sample, "\n", "\n\t\n  \t \n") + "\t",
		"comment tabs": "\t# top\n" + strings.ReplaceAll(sample, "\n", "\n\t# a |\n    \t# b\n"),
		"x- anchors":   "x-home: &home {kind: single_clone}\n" + strings.Replace(sample, "{kind: single_clone}", "*home", 1),
		"UTF-16LE BOM": toUTF16("\ufeff"+sample, binary.LittleEndian),
		"UTF-16BE BOM": toUTF16("\ufeff"+sample, binary.BigEndian),
		"markers":      "%YAML 1.2\n---\n" + sample + "---\n",
		"JSON":         stored,
		"JSON tabs":    "\t" + strings.NewReplacer(",", ",\n\t", ":", "\n\t:\t").Replace(stored),
		"JSON escapes": strings.NewReplacer("/", `\/`, "🌲", `\ud83c\udf32`).Replace(stored),
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %s", got.JSON())
			}
		})
	}
}

func TestTabsInABlockOfTextAreKept(t *testing.T) {
	const source = "def f():\n\t# why\n\t\n\n\tpass\n"
	block := "        " + strings.ReplaceAll(source, "\n\t", "\n        \t")
	w := mustParse(t, scene("script:", "  source: | # inline")+block+"\t\n\t# after\n    ai: false\n")
	if got := w.Scenes["s"].Script.Source; got != source {
		t.Errorf("the script reads as %q", got)
	}
}

func aliasBomb() string {
	text := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := 1; i < 20; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

const unitBox = "min: [0, 0, 0], max: [1, 1, 1]"

// Each file has one mistake. The schema can see those marked true.
var mistakes = []struct {
	text, want string
	schema     bool
}{
	{"", "1: the file is empty", false},
	{"# nothing\n---\n", "1: the file is empty", false},
	{"- a\n", "1: expected a mapping", true},
	{"scenes: {s: {}}", "1: name: missing", true},
	{"name: w", "1: scenes: a world needs at least one", true},
	{"name: w\nscenes: {}", "2: scenes: a world needs at least one", true},
	{"name: a.b\nscenes: {s: {}}", `1: name: "a.b" is not a valid name`, true},
	{"name: 7\nscenes: {s: {}}", "1: name: expected text (put it in quotes)", true},
	{"name: w\nscenes: {_s: {}}", `2: scenes._s: "_s" is not a valid name`, true},
	{"name: w\nscenes: {\"a\\nb\": {}}", `2: scenes."a\nb": "a\nb" is not`, true},
	{"name: " + strings.Repeat("a", 49) + "\nscenes: {s: {}}", "1: name: ", true},
	{"future: 1\nversion: 2", "2: version: the file has format 2", true},
	{"name: w\nmax_players: 0\nscenes: {s: {}}", "2: max_players: expected a whole number from 1", true},
	{"name: w\nscenes: {a: {}, b: {}}", "1: start: missing", false},
	{"name: w\nstart: twn\nscenes: {town: {}}", `2: start: there is no scene "twn"; did you mean "town"?`, false},
	{"name: w\nstart: b\nscenes: {a: {}, b: {kind: multi_clone}}", `2: start: scene "b" is multi_clone`, false},
	{scene("kind: multi_clone"), "1: start: players must start in a normal scene", false},
	{scene("kind: Normal"), `4: scenes.s.kind: unknown value "Normal"; did you mean "normal"?`, true},
	{scene("tickRate: 30"), `4: scenes.s.tickRate: unknown key; did you mean "tick_rate"?`, true},
	{scene("tick_rate: 241"), "4: scenes.s.tick_rate: expected a whole number from 1 to 240, found 241", true},
	{scene("tick_rate: 0", "send_rate: 7"), "4: scenes.s.tick_rate: expected", true},
	{scene("tick_rate: 1.5"), "4: scenes.s.tick_rate: expected a whole", true},
	{scene(`tick_rate: "60"`), `4: scenes.s.tick_rate: expected a whole number from 1 to 240, found the text "60"`, true},
	{scene("tick_rate: 060"), "4: scenes.s.tick_rate: 060 is octal", false},
	{scene("send_rate: 25"), "4: scenes.s.send_rate: tick_rate (60) must be a multiple", false},
	{scene("view_distance: 1001"), "4: scenes.s.view_distance: expected a number from 0 to 1000", true},
	{scene("view_limit: 99"), "4: scenes.s.view_limit: expected a whole number from 100 to 10000", true},
	{scene("view_distance: .nan"), "4: scenes.s.view_distance: expected", false},
	{scene("title: " + strings.Repeat("é", 201)), "4: scenes.s.title: is longer", true},
	{scene("physics:"), "4: scenes.s.physics: expected true or false, found no value", true},
	{scene("ai: maybe"), "4: scenes.s.ai: expected true or false", true},
	{scene("{}") + "  t: {kind: single_clone, max_players: 2}", "5: scenes.t.max_players: a single_clone", true},
	{scene("{}") + "  t: {kind: multi_clone, max_players: 0}", "5: scenes.t.max_players: expected", true},
	{scene("kept: true"), "4: scenes.s.kept: a normal scene's room always lasts", true},
	{scene("portals: {p: {at: [0, 0, 9], to: t}}") + "  t: {kind: multi_clone, kept: true}", "4: scenes.s.portals.p.to: a room of \"t\" is entered by its key", false},
	{scene("linger: 5"), "4: scenes.s.linger: only a multi_clone room lingers", true},
	{scene("{}") + "  t: {kind: multi_clone, linger: -1}", "5: scenes.t.linger: expected a number", true},
	{scene("{}") + "  t: {kind: multi_clone, areas: {a: {" + unitBox + "}, b: {min: [1, 0, 0], max: [2, 1, 1]}}}", "5: scenes.t.areas: a multi_clone scene has exactly one area", true},
	{scene("{}") + "  t: {kind: single_clone, areas: {a: {" + unitBox + ", max_players: 2}}}", "5: scenes.t.areas.a.max_players: the area is the whole room", false},
	{scene("portals: {p: {at: [0, 0, 0]}}"), "4: scenes.s.portals.p.to: missing", true},
	{scene("portals: {p: {at: [900, 0, 0], to: back}}"), "4: scenes.s.portals.p.at: [900, 0, 0] is outside", false},
	{scene("portals: {p: {at: [0, 0, 0], to: bak}}"), `4: scenes.s.portals.p.to: there is no scene "bak"; did you mean "back"?`, false},
	{scene("portals: {p: {at: [0, 0, 0], to: s}}"), "4: scenes.s.portals.p.to: a portal leads to another room", false},
	{scene("portals: {p: {at: [0, 0, 0], to: back, room: new}}"), "4: scenes.s.portals.p.room: the way back ends", false},
	{scene("portals: {p: {at: [0, 0, 0], to: back}}") + "  back: {kind: single_clone}", "4: scenes.s.portals.p.to: back means", false},
	{scene("portals: {p: {at: [0, 0, 0], to: t, room: old}}") + "  t: {kind: multi_clone}", "4: scenes.s.portals.p.room: unknown value", true},
	{scene("portals: {p: {at: [0, 0, 0], to: t, arrive: [0, 0, 900]}}") + "  t: {kind: multi_clone}", "4: scenes.s.portals.p.arrive: [0, 0, 900] is outside", false},
	{scene("{}") + "  t: {kind: multi_clone, portals: {p: {at: [0, 0, 0], to: s, room: new}}}", `5: scenes.t.portals.p.room: scene "s" is normal`, false},
	{scene("spawn_points: [[0, 0]]"), "4: scenes.s.spawn_points.0: expected a point", true},
	{scene("spawn_points:", "- [0, 0, 0]", "- [500, 0, 0]"), "6: scenes.s.spawn_points.1: [500, 0, 0] is outside", false},
	{scene("areas: {a: {min: [0, 0, 0]}}", "spawn_points: [[900, 0, 0]]"), "4: scenes.s.areas.a.max: missing", true},
	{scene("areas: {a: {min: [0, 0, 0], max: [1, 1, 1000001]}}"), "4: scenes.s.areas.a.max.2: expected", true},
	{scene("areas: {a: {min: [0, 1, 0], max: [1, 1, 1]}}"), "4: scenes.s.areas.a.max: must be greater", false},
	{scene("areas: {a: {" + unitBox + ", colour: red}}"), "4: scenes.s.areas.a.colour: unknown key; expected one of ai,", true},
	{scene("areas:", "  a: {"+unitBox+"}", "  b: {"+unitBox+"}"), `6: scenes.s.areas.b: overlaps area "a" (line 5)`, false},
	{scene("ai: true", "ai: false"), "5: scenes.s.ai: duplicate key; it is already on line 4", false},
	{scene("<<: 3"), "4: scenes.s.<<: expected a mapping to merge", false},
	{scene("[a]: 3"), "4: scenes.s: a key must be text", false},
	{scene("ai: true") + "---\nname: x\n", "5: a second document", false},
	{scene("ai: true") + "\tphysics: true\n", "5: the line is indented with a tab", false},
	{scene("ai: true", "title: 'a'") + "   physics: true\n\nstart: s\n", "6: invalid YAML", false},
	{scene("ai: true", "spawn_points: [[0, 0, 0]", "physics: true"), "5: invalid YAML", false},
	{"name: \"w\nscenes: {}\n", "1: invalid YAML", false},
	{scene("ai: true", "title: *gone", "physics: true"), "5: invalid YAML: unknown anchor", false},
	{"name: w\nscenes: &s {a: *s}", `2: alias "s" refers to a value that contains it`, false},
	{"```yaml\n" + sample + "```\n", "1: the line is a Markdown code fence", false},
	{"// mine\n{\n\"name\": \"w\"\n}", "1: JSON has no comments", false},
	{"name:\u00a0w\nscenes: {s: {}}", "1: the line has a no-break space", false},
	{aliasBomb(), "6: with its aliases expanded", false},
	{strings.Repeat("[", 99) + strings.Repeat("]", 99), "1: values are nested deeper", false},
	{"name: w\r\n# caf\xe9\r\n", "2: invalid UTF-8", false},
	{"\ufeffname: w\n" + strings.Repeat("# filler\n", 2000) + "# caf\xe9\n", "2002: invalid UTF-8", false},
	{"name: w\nscenes: {s: {x-mine: 1}}", "2: scenes.s.x-mine: unknown key", true},
	{"name: w\n\x00", "2: control character U+0000", false},
	{toUTF16(sample, binary.LittleEndian), "1: control character U+0000 is not allowed; the file must be plain text, in UTF-8, or in UTF-16 with a byte order mark", false},
	{toUTF16(sample, binary.BigEndian), "1: control character U+0000", false},
	{"\xff\xfe\x00\x00n\x00\x00\x00", "1: control character U+0000", false},
	{"{\n\"name\": \"w\"\n\"scenes\": {}}", "3: invalid JSON", false},
	{"{\"name\": \"w\",\n\"scenes\": {\"s\": {}},\n\"name\": \"w\"}", "3: name: duplicate key", false},
}

func TestEachMistakeIsReportedOnce(t *testing.T) {
	for _, m := range mistakes {
		_, err := Parse("w.yaml", []byte(m.text))
		if ps, _ := errors.AsType[Problems](err); len(ps) != 1 || !strings.HasPrefix(err.Error(), "w.yaml:"+m.want) {
			t.Errorf("%.200q:\ngot  %v\nwant w.yaml:%s", m.text, err, m.want)
		}
	}
}

func TestMistakesComeTogetherInLineOrder(t *testing.T) {
	_, err := Parse("w.yaml", []byte("typo: 1\nscenes:\n  s:\n    ai: 1\n    kind: x\nname: a b\n"))
	ps, _ := errors.AsType[Problems](err)
	var got []string
	for _, p := range ps {
		got = append(got, fmt.Sprint(p.Line, " ", p.Key))
	}
	if want := []string{"1 typo", "4 scenes.s.ai", "5 scenes.s.kind", "6 name"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	for want, text := range map[string]string{
		"larger than the limit of 16 MiB": sample + strings.Repeat(" ", MaxFileBytes),
		"the limit is 4096":               scene("spawn_points: [" + strings.Repeat("[0, 0, 0],", maxSpawnPoints+1) + "]"),
		"5 more mistakes are not listed":  sample + strings.Repeat("name: w\n", maxProblems+5),
	} {
		if _, err := Parse("w.yaml", []byte(text)); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.yaml")
	if _, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte(scene("ai: 1")), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+":4: ") {
		t.Errorf("invalid file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(scene(`title: "\x7f\x85\u2028\0"`, "spawn_points: [[-0.0, 1e-320, 0x10]]")))
	for _, m := range mistakes {
		f.Add([]byte(m.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := Parse("w.yaml", data)
		if err != nil {
			ps, _ := errors.AsType[Problems](err)
			if len(ps) == 0 || ps[0].Line < 1 || lastLine(err.Error()) != len(ps) {
				t.Fatalf("malformed error %q", err)
			}
			return
		}
		again := mustParse(t, string(w.JSON()))
		if !reflect.DeepEqual(w, again) || !bytes.Equal(w.JSON(), again.JSON()) {
			t.Fatalf("%s\nreads back as\n%s", w.JSON(), again.JSON())
		}
	})
}
