package names_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/social/names"
)

func TestFold(t *testing.T) {
	families := [][]string{
		{"Straße", "STRASSE", "STRAẞE"},
		{"İlık", "ILIK", "ilik", "I\u0307lik"},
		{"Ada", "ＡＤＡ", "𝐀𝐝𝐚", "A\u200bd\u00ada\ufe0f", " ada\u3164", "\u202eAda"},
		{"Zoé", "ZOE\u0301", "zoe\u200d\u0301"},
		{"Zoe"},
		{"ΟΔΟΣ", "οδος", "οδοσ"},
		{"می\u200cرود", "میرود"},
		{"ﬁn ™", "FIN\u00a0 tm"},
		{"", "\u200b", "\u0301"},
	}
	seen := map[string]bool{}
	for _, family := range families {
		key := names.Fold(family[0])
		if seen[key] {
			t.Errorf("%q is like an earlier name", family[0])
		}
		seen[key] = true
		for _, name := range append(family, key) {
			if got := names.Fold(name); got != key {
				t.Errorf("%+q folds to %+q, and %+q to %+q", name, got, family[0], key)
			}
		}
	}
	for r := range unicode.MaxRune {
		other := unicode.SimpleFold(r)
		if other != r && names.Fold("a"+string(r)) != names.Fold("a"+string(other)) {
			t.Errorf("%U and %U differ only in case, but are not alike", r, other)
		}
	}
}

type rig struct {
	*gametest.World
	t       *testing.T
	names   *names.Names
	renames []string
}

func newRig(t *testing.T, options names.Options) *rig {
	g := game.New()
	r := &rig{t: t, names: names.Add(g, options)}
	r.names.OnRename(func(c *game.Context, name string) { r.renames = append(r.renames, c.Owner()+" is "+name) })

	greet := game.NewCall[struct{}, string](g, "greet").On(g.Player(), func(c *game.Context, from game.Sender, _ struct{}) (string, error) {
		return from.Owner + " greets " + c.Owner(), nil
	})
	names.Relay(r.names, greet)
	game.OnRequest(g, "greet", func(c *game.Context, name string) (string, error) {
		return greet.Pass(c, r.names.Address(name), struct{}{})
	})
	r.World = gametest.New(t, g, gametest.Options{Cut: 2})
	return r
}

func (r *rig) join(name string) *gametest.Player {
	p := r.Join(name)
	r.Until(func() bool { return r.names.Has(p.Entity()) })
	return p
}

func nameOf(p *gametest.Player) string {
	name, _ := game.StoredTrait[string](p.Entity(), "names.display")
	return name
}

func rename(p *gametest.Player, name string) *gametest.Pending {
	return p.Send(0, "name_set", map[string]string{"name": name})
}

// expectHeld checks that the names which are taken are exactly those that the players show.
func (r *rig) expectHeld(players ...*gametest.Player) {
	r.t.Helper()
	r.Run(3 * time.Second)
	var shown, taken []string
	for _, p := range players {
		shown = append(shown, names.Fold(nameOf(p)))
	}
	for _, name := range r.KeyedEntities("names.name") {
		taken = append(taken, name.Key())
	}
	slices.Sort(shown)
	if !slices.Equal(shown, taken) {
		r.t.Fatalf("the players show %q, but %q are taken", shown, taken)
	}
}

func TestLoginsThatAreAlikeGetNearNames(t *testing.T) {
	r := newRig(t, names.Options{Check: func(_ *game.Context, name string) error {
		if names.Fold(name) == "admin" {
			return game.Refuse("reserved", "that name is reserved")
		}
		return nil
	}})
	bob := r.join("Bob")
	others := []*gametest.Player{r.Join("BOB"), r.Join("bob"), r.Join("ADMIN")}
	r.expectHeld(append(others, bob)...)
	for i, stem := range []string{"BOB", "bob", "Player"} {
		if name := nameOf(others[i]); name == stem || strings.TrimRight(name, "0123456789") != stem {
			t.Errorf("got %q, want %s and a number", name, stem)
		}
	}
	for name, want := range map[string]string{
		"Ａdmin": "reserved", "\u200b": "invalid", "a＃b": "invalid", strings.Repeat("x", 33): "invalid", "ﷺﷺﷺﷺﷺ": "invalid", nameOf(others[0]): "name_taken",
	} {
		if err := rename(bob, name).Wait(nil); gametest.Code(err) != want {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
	if nameOf(bob) != "Bob" {
		t.Errorf("Bob is called %q", nameOf(bob))
	}
}

func TestRenamingFreesTheOldNameAndHasARate(t *testing.T) {
	r := newRig(t, names.Options{RenameEvery: 5 * time.Second})
	ada, bob := r.join("Ada"), r.join("Bob")
	if err := rename(ada, " Eve ").Wait(nil); err != nil {
		t.Fatal(err)
	}
	ada.Leave()
	ada = r.Join("Ada")
	if err := rename(ada, "EVE").Wait(nil); gametest.Code(err) != "too_soon" {
		t.Fatalf("a second change at once: %v", err)
	}
	r.Run(5 * time.Second)
	for _, change := range []*gametest.Pending{rename(ada, "EVE"), rename(bob, "ada")} {
		if err := change.Wait(nil); err != nil {
			t.Fatal(err)
		}
	}
	r.expectHeld(ada, bob)
	if want := []string{"Ada is Ada", "Bob is Bob", "Ada is Eve", "Ada is EVE", "Bob is ada"}; !slices.Equal(r.renames, want) {
		t.Errorf("the hook heard %q, want %q", r.renames, want)
	}
}

func TestCallsReachANamesHolder(t *testing.T) {
	r := newRig(t, names.Options{})
	ada := r.join("Ada")
	r.join("Bob").Leave()
	var greeting string
	if err := ada.Call("greet", "ＢＯＢ", &greeting); err != nil || greeting != "Ada greets Bob" {
		t.Errorf("got %q, %v", greeting, err)
	}
	for _, name := range []string{"Cy", "", strings.Repeat("x", 200), strings.Repeat("x", 900)} {
		if err := ada.Call("greet", name, nil); gametest.Code(err) != "not_found" {
			t.Errorf("%.10q: got %v", name, err)
		}
	}
	for _, request := range []string{"name_find", "name_of"} {
		var found names.Player
		err := ada.Call(request, map[string]string{"name": "bob", "player": "Bob"}, &found)
		if err != nil || found != (names.Player{ID: "Bob", Name: "Bob"}) {
			t.Errorf("%s: got %v, %v", request, found, err)
		}
	}
}

func TestEveryoneHoldsOneNameWhateverInterruptsARace(t *testing.T) {
	for _, fault := range []string{"crash", "logout", "erasure"} {
		for ticks := range 8 {
			t.Run(fmt.Sprint(fault, ticks), func(t *testing.T) {
				r := newRig(t, names.Options{})
				ada, bob := r.join("Ada"), r.join("Bob")
				rename(ada, "Eve")
				rename(bob, "EVE")
				r.Step(ticks)
				switch fault {
				case "crash":
					r.Crash()
				case "logout":
					ada.Leave()
					bob.Leave()
				case "erasure":
					ada.EraseAccount()
					r.Step(1)
					bob.EraseAccount()
					r.expectHeld(r.Join("Ada"))
					return
				}
				r.expectHeld(ada, bob)
			})
		}
	}
}

func TestNobodyPosesWithLettersOfAnotherScript(t *testing.T) {
	r := newRig(t, names.Options{})
	ada, poser := r.join("Ada"), r.join("\u0410da")
	if name := nameOf(poser); strings.TrimRight(name, "0123456789") == name {
		t.Errorf("the poser is called %+q", name)
	}
	for _, name := range []string{"\u0391da", "Ad\u0430", "\u0410\u0501\u0430"} {
		if err := rename(poser, name).Wait(nil); gametest.Code(err) != "name_taken" {
			t.Errorf("%+q: got %v", name, err)
		}
	}
	if err := rename(ada, "\u0410da").Wait(nil); err != nil {
		t.Errorf("Ada cannot spell her own name so: %v", err)
	}
	for _, alphabet := range []string{"абвгдеёжзийклмнопрстуфхцчшщъыьэюяіјѕ", "αβγδεζηθικλμνξοπρστυφχψω"} {
		seen := map[game.Address]bool{}
		for _, letter := range alphabet {
			address := r.names.Address(string(letter))
			if seen[address] {
				t.Errorf("%c is like another letter of its alphabet", letter)
			}
			seen[address] = true
		}
	}
}
