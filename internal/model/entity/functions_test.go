package entity

import (
	"slices"
	"testing"
)

type hunter struct{ prey int }

func (h *hunter) hunt() { h.prey++ }

func TestWhichHooksShareAFunction(t *testing.T) {
	var calls int
	named := func() { calls++ }
	// The compiler may inline this, and so make a function for each use.
	furnish := func(step int) func() { return func() { calls += step } }
	wrap := func(handler func()) func() { return func() { handler() } }
	h := &hunter{}
	type use struct {
		hook     HookName
		function func()
	}
	for what, c := range map[string]struct {
		first, second use
		shared        bool
	}{
		"one closure in two hooks":         {use{HookName{"wolf", "think", ""}, named}, use{HookName{"bear", "tick", ""}, named}, true},
		"one method in two hooks":          {use{HookName{"wolf", "think", ""}, h.hunt}, use{HookName{"bear", "tick", ""}, h.hunt}, true},
		"one helper's closures, one hook":  {use{HookName{"wolf", "think", ""}, furnish(1)}, use{HookName{"bear", "think", ""}, furnish(2)}, true},
		"one wrapper around two requests":  {use{HookName{"player", "request", "buy"}, wrap(named)}, use{HookName{"player", "request", "sell"}, wrap(h.hunt)}, false},
		"two functions in the same hook":   {use{HookName{"wolf", "think", ""}, named}, use{HookName{"bear", "think", ""}, furnish(1)}, false},
		"a function, and a nil in another": {use{HookName{"wolf", "think", ""}, named}, use{HookName{"bear", "think", ""}, nil}, false},
	} {
		rules := NewRules()
		NoteFunction(rules, c.first.hook, c.first.function)
		NoteFunction(rules, c.second.hook, c.second.function)
		hooks := rules.HooksThatCall(rules.FunctionsOf(c.first.hook)[0])
		if !slices.Contains(hooks, c.first.hook) || slices.Contains(hooks, c.second.hook) != c.shared {
			t.Errorf("%s: the first function is called by %v", what, hooks)
		}
	}
}
