package script_test

import (
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestWhatFunctionsHoldOrReturnIsWeighed(t *testing.T) {
	const huge = "def huge():\n t = ()\n for i in range(60): t = (t, t)\n return t\n"
	for source, want := range map[string]string{
		"def make():\n def again(n): return again\n return again\nhelper = make()": "contains itself",
		"def f(a, *, b, t=huge(), **named): pass":                                  "too large",
		"def make(t): return lambda: t\nf = make(huge())":                          "too large",
		"f = [huge()].append":                                                      "too large",
		"max([1, 2], key=lambda _: huge())":                                        "budget",
		"min(1, 2, key=lambda _: huge())":                                          "budget",
		"sorted([1, 2], key=lambda _: huge())":                                     "budget",
		"sorted([1, 2], lambda _: huge())":                                         "budget",
		"max([2000000000], key=range)":                                             "budget",
		"def make(n): return lambda x, y=[1]: x + n\nf = make(1)\nmax([1], key=f)": "",
	} {
		_, err := contenttest.Rules(t, game.New(), "", contenttest.Script(huge+source))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
