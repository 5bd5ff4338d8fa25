package gametest_test

import (
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

const plainField = "name: field\nscenes: {field: {spawn_points: [[0, 0, 0]]}}\n"

func answering(g *game.Game, request, answer string) {
	game.OnRequest(g, request, func(*game.Context, struct{}) (string, error) { return answer, nil })
}

// gameWithParts has two optional parts: clubs, with two requests, and songs.
func gameWithParts() *game.Game {
	g := game.New()
	g.Optional(func() {
		g.Type("club", game.NewRecord[int](g, "dues")).Keyed()
		answering(g, "club_join", "part")
		answering(g, "club_leave", "part")
	})
	g.Optional(func() { answering(g, "sing", "part") })
	return g
}

func TestAnOptionalPartGivesWayWhole(t *testing.T) {
	const whole, withdrawn = "part part part", "unknown_request unknown_request part"
	const script = "types:\n  player:\n    script:\n      file: p.star\n      source: |\n        def on_request(ctx, sender, name, data):\n"
	for name, test := range map[string]struct {
		extend     func(*game.Game)
		file, want string
	}{
		"left alone":          {want: whole},
		"a request":           {extend: func(g *game.Game) { answering(g, "club_join", "own") }, want: "own unknown_request part"},
		"a type":              {extend: func(g *game.Game) { g.Type("club") }, want: withdrawn},
		"a record":            {extend: func(g *game.Game) { game.NewRecord[string](g, "dues") }, want: withdrawn},
		"the file's type":     {file: "types: {club: {size: [1, 1, 1]}}", want: withdrawn},
		"the file extends":    {file: "types: {club: {keyed: true, traits: {motto: none}}}", want: whole},
		"a script's request":  {file: script + "            return 'own' if name == 'club_join' else 'other'\n", want: "own other part"},
		"an unrelated script": {file: script + "            return 'own'\n", want: whole},
	} {
		t.Run(name, func(t *testing.T) {
			g := gameWithParts()
			if test.extend != nil {
				test.extend(g)
			}
			ada := gametest.New(t, g, gametest.Options{World: []byte(plainField + test.file)}).Join("Ada")
			var answers []string
			for _, request := range []string{"club_join", "club_leave", "sing"} {
				var answer string
				if err := ada.Call(request, nil, &answer); err != nil {
					answer = gametest.Code(err)
				}
				answers = append(answers, answer)
			}
			if got := strings.Join(answers, " "); got != test.want {
				t.Errorf("the answers are %q, want %q", got, test.want)
			}
		})
	}
}

func TestANameGivesWayOnlyOnce(t *testing.T) {
	g := gameWithParts()
	g.Type("club")
	defer func() {
		if recover() == nil {
			t.Error("a type was declared twice")
		}
	}()
	g.Type("club")
}

func TestReplacingAKeyedTypeInARunningWorldTakesForce(t *testing.T) {
	w := gametest.New(t, gameWithParts(), gametest.Options{World: []byte(plainField)})
	replacing := []byte(plainField + "types: {club: {traits: {motto: none}}}")
	if err := w.Apply(replacing); gametest.Code(err) != "needs_force" {
		t.Fatalf("got %v", err)
	}
	if err := w.ForceApply(replacing); err != nil {
		t.Fatal(err)
	}
	if err := w.Apply([]byte(plainField)); err != nil {
		t.Fatal(err)
	}
	if err := w.Join("Ada").Call("club_join", nil, nil); err != nil {
		t.Errorf("the part did not come back: %v", err)
	}
}
