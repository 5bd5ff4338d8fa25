package worldfile

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func compileSchema(t *testing.T, fragment string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../../schemas/world.schema.json" + fragment)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func asJSON(t *testing.T, text string) any {
	t.Helper()
	var doc any
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(doc)
	if err != nil {
		t.Fatal(err)
	}
	doc, err = jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestSchemaLoaderAndManualHaveTheSameKeys(t *testing.T) {
	manual := readFile(t, "../../../docs/world-file.md")
	// The loader lists its keys when an unknown one resembles none of them.
	const stranger = "zzzzzzzzzzzz: 1"
	for fragment, text := range map[string]string{
		"":                      sample + stranger,
		"#/$defs/scene":         scene(stranger),
		"#/$defs/area":          scene("areas: {a: {" + unitBox + ", " + stranger + "}}"),
		"#/$defs/type":          wolf(stranger),
		"#/$defs/trait":         wolf("traits: {a: {default: 1, " + stranger + "}}"),
		"#/$defs/record":        wolf("records: {a: {" + stranger + "}}"),
		"#/$defs/index":         sample + "indexes: {a: {" + stranger + "}}",
		"#/$defs/ai":            wolf("ai: {" + stranger + "}"),
		"#/$defs/chase":         wolf("ai: {chase: {" + stranger + "}}"),
		"#/$defs/attack":        wolf("ai: {attack: {message: m, " + stranger + "}}"),
		"#/$defs/inlineScript":  wolf("script: {source: a, " + stranger + "}"),
		"#/$defs/obstacle":      scene("obstacles: [{" + unitBox + ", " + stranger + "}]"),
		"#/$defs/terrain":       scene("terrain: {spacing: 1, heights: [[0, 0], [0, 0]], " + stranger + "}"),
		"#/$defs/levelFile":     scene("level: [{file: a.obj, " + stranger + "}]"),
		"#/$defs/importedLevel": scene("level: {files: [], " + stranger + "}"),
		"#/$defs/portal":        scene("portals: {a: {to: back, at: [0, 0, 0], " + stranger + "}}"),
		"#/$defs/spawn":         scene("spawns: {a: {type: t, at: [0, 0, 0], " + stranger + "}}"),
	} {
		keys := slices.Sorted(maps.Keys(compileSchema(t, fragment).Properties))
		_, err := Parse("w.yaml", []byte(text))
		if err == nil || !strings.HasSuffix(err.Error(), "expected one of "+strings.Join(keys, ", ")) {
			t.Errorf("the schema has %v, but the loader says: %v", keys, err)
		}
		for _, key := range keys {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual omits %s", key)
			}
		}
	}
}

func TestSchemaAndLoaderAgreeOnSamples(t *testing.T) {
	schema := compileSchema(t, "")
	_, example, _ := strings.Cut(readFile(t, "../../../docs/world-file.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	for _, text := range []string{
		example,
		furnished,
		// The level has tests of its own, and a text alone cannot name one.
		strings.Replace(readFile(t, "../../../pkg/arena/world.yaml"), "level: manor.obj", "", 1),
		strings.Replace(sample, "ai: no", "ai: false", 1),
		`{"$schema": "world.schema.json", "version": 1, "name": "0", "scenes": {"s": {}}}`,
		scene("tick_rate: 240.0", "send_rate: 240", "view_distance: 1000", "view_limit: 10000", "max_players: 0", "areas: {}", "spawn_points: []"),
		scene("view_distance: 0", "areas: {a: {min: [-1000000, 0, 0], max: [1000000, 0.5, 1]}}"),
	} {
		for _, form := range []string{text, string(mustParse(t, text).JSON())} {
			if err := schema.Validate(asJSON(t, form)); err != nil {
				t.Errorf("the schema refuses %s: %v", form, err)
			}
		}
	}
	for _, m := range mistakes {
		if m.schema && schema.Validate(asJSON(t, m.text)) == nil {
			t.Errorf("the schema accepts %q", m.text)
		}
	}
}
