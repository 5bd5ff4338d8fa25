package worldfile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// outline writes what readers can see of a node.
func outline(n *yaml.Node) string {
	children := slices.All(n.Content)
	if n.Kind == yaml.SequenceNode {
		children = eachItem(n)
	}
	// Readers take the two kinds of number alike.
	text := fmt.Sprintf("%s %q @%d (", strings.Replace(n.ShortTag(), "int", "float", 1), n.Value, n.Line)
	for _, child := range children {
		text += outline(child)
	}
	return text + ")"
}

func TestFoldingRunsChangesNothingThatIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	places := []string{
		"a: [%s]", "a: [[%s], 2]", `a: "[%s]"`, "a: '[%s]'", "a: b [%s]", "a: |\n  x = [%s]\n", "a: >\n  [%s]\n",
		"a: 1 # [%s]", "a: {%s}", "a: [{%s}]", "a: [b %s: c]", `{"a": [%s], "b": 1}`, `{"a": "[%s]"}`,
	}
	folded := 0
	for range 3000 {
		var list strings.Builder
		for range 10 + random.IntN(30) {
			number := pick("0", "-0", "7", "-12.50", "0.001")
			if random.IntN(20) == 0 {
				number = pick("007", "1e3", "1.", ".5", "-", "1 2", "x", "", "\n  3", "4\n  ", "5 # 6", "+1", "[8]")
			}
			list.WriteString(number + pick(",", ", ", " ,  "))
		}
		text := fmt.Sprintf(pick(places...), list.String()+"9")
		want, err := parseJSON(text)
		if err != nil {
			want = nil
			if docs, err := parseYAML(strings.NewReader(text)); err == nil {
				want = docs[0].Content[0]
			}
		}
		got := parseDocument(&report{}, text)
		if (got == nil) != (want == nil) || got != nil && outline(got) != outline(want) {
			t.Fatalf("%s\nis read otherwise than by the parser alone", text)
		}
		if got != nil && len(foldRuns(text, false).runs) > 0 {
			folded++
		}
	}
	if folded < 1000 {
		t.Fatalf("only %d of the texts had a run", folded)
	}
}

func TestAMistakeInARunNamesItsPlace(t *testing.T) {
	row := strings.Repeat("1,\n", 15) + "2000000,\n" + strings.Repeat("1,\n", 15) + "1"
	_, err := Parse("w.json", fmt.Appendf(nil, `{"name": "w", "scenes": {"s": {"terrain": {"spacing": 1, "heights": [[%s], [%[1]s]]}}}}`, row))
	if want := "w.json:16: scenes.s.terrain.heights.0.15: expected a number from"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Fatalf("got %v, want %s", err, want)
	}
}
