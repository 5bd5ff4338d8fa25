// Package script runs a world file's Starlark scripts as hooks, each within a budget of steps.
package script

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// maxPrintLength bounds the characters of a printed line, and maxLoadPrints the lines kept while scripts load.
	maxPrintLength = 1024
	maxLoadPrints  = 64
	// rulesKey is where a hook's thread keeps the game's rules.
	rulesKey = "rules"
)

// parameters gives each hook's parameters.
var parameters = map[string]string{
	"on_spawn": "ctx", "on_remove": "ctx", "on_reload": "ctx", "on_displace": "ctx", "on_think": "ctx", "on_arrive": "ctx",
	"on_upgrade": "ctx, old_version", "on_timer": "ctx, name", "on_enter": "ctx, other", "on_exit": "ctx, id",
	"on_request": "ctx, sender, name, data", "on_message": "ctx, sender, name, data",
	"on_return": "ctx, addressee, name, data, reason", "on_stranded": "ctx, name, data, reason",
	"on_call": "ctx, sender, name, data", "on_answer": "ctx, addressee, name, data, answer",
	"on_refused": "ctx, addressee, name, data, reason", "on_stranded_call": "ctx, name, data, answer, reason",
	"on_command":     "ctx, name, data",
	"on_room_opened": "ctx, room", "on_room_not_opened": "ctx, room, reason", "on_player_missed": "ctx, player, reason",
	"on_any_request": "ctx, request", "on_travel": "ctx, journey", "on_room_action": "ctx, action, player", "on_logout": "ctx",
}

var predeclared = func() starlark.StringDict {
	names := maps.Clone(meters)
	names["math"] = math.Module
	names["clean_text"] = cleanText
	names["address"] = newAddress
	names.Freeze()
	return names
}()

// script is a loaded file. It is frozen, so any number of areas may run it at once.
type script struct {
	file  string
	hooks map[string]*starlark.Function
	// version is 0 unless the script has an on_upgrade hook.
	version uint32
	// printed is what it printed as it loaded.
	printed []entity.Printed
	// loadSteps is what its top level took to run and to freeze.
	loadSteps uint64
}

// Set holds a world's scripts, by the name of their type or scene.
type Set struct{ types, scenes map[string]*script }

// Load compiles and runs every script of a world file. It needs no game.
func Load(w *worldfile.World) (Set, error) { return loadAll(w, load) }

func loadAll(w *worldfile.World, load func(*worldfile.Script) (*script, error)) (all Set, err error) {
	all = Set{types: map[string]*script{}, scenes: map[string]*script{}}
	for _, name := range sortedKeys(w.Types) {
		if source := w.Types[name].Script; source != nil {
			if name == entity.SceneType {
				return all, errors.New("types.scene.script: a scene's script belongs under that scene")
			}
			all.types[name], err = load(source)
			if err != nil {
				return all, err
			}
			if err := all.types[name].checkForType(name, w.Types[name].Keyed); err != nil {
				return all, err
			}
		}
	}
	for _, name := range w.SceneNames() {
		if source := w.Scenes[name].Script; source != nil {
			all.scenes[name], err = load(source)
			if err != nil {
				return all, err
			}
		}
	}
	return all, all.checkPlayerHooks()
}

// checkForType refuses the hooks that would never run on a type's entities.
func (s *script) checkForType(kind string, keyed bool) error {
	for _, name := range []string{"on_stranded", "on_stranded_call"} {
		if hook := s.hooks[name]; hook != nil {
			return fmt.Errorf("%s: %s belongs in a scene's script, since its message has no entity left", hook.Position(), name)
		}
	}
	if keyed {
		return s.checkKeyed(kind)
	}
	return nil
}

func load(source *worldfile.Script) (*script, error) {
	file, err := parse(source)
	if err != nil {
		return nil, err
	}
	return loadParsed(file)
}

func parse(source *worldfile.Script) (*syntax.File, error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true}
	return options.Parse(source.File, source.Source, 0)
}

func loadParsed(file *syntax.File) (*script, error) {
	for _, statement := range file.Stmts {
		if _, loads := statement.(*syntax.LoadStmt); loads {
			return nil, fmt.Errorf("%s: a script cannot load another", syntax.Start(statement))
		}
	}
	instrument(file)
	program, err := compile(file)
	if err != nil {
		return nil, err
	}
	s := &script{file: file.Path, hooks: map[string]*starlark.Function{}}
	thread := newThread(func(line entity.Printed) {
		if len(s.printed) < maxLoadPrints {
			s.printed = append(s.printed, line)
		}
	})
	globals, err := program.Init(thread, predeclared)
	if err != nil {
		return nil, s.locate(err)
	}
	s.loadSteps = thread.ExecutionSteps()
	for _, name := range globals.Keys() {
		// Freezing walks a value, which sharing can make far larger than it was to build.
		weight := weighFreezing(globals[name])
		if weight >= stepBudget {
			return nil, fmt.Errorf("%s: global %s is too large, or contains itself", s.file, name)
		}
		s.loadSteps += uint64(weight)
		if strings.HasPrefix(name, "on_") {
			if err := s.addHook(name, globals[name]); err != nil {
				return nil, err
			}
		}
	}
	globals.Freeze()
	return s, s.readVersion(globals)
}

func (s *script) addHook(name string, value starlark.Value) error {
	hook, isFunction := value.(*starlark.Function)
	want, known := parameters[name]
	switch {
	case !isFunction:
		return fmt.Errorf("%s: %s is a %s, but names that start with on_ are for hooks", s.file, name, value.Type())
	case !known:
		return fmt.Errorf("%s: there is no hook %s; there are %s", hook.Position(), name, strings.Join(sortedKeys(parameters), ", "))
	case name == "on_return" && hook.NumParams() == returnParameters:
		// It may leave the reason out.
	case hook.NumParams() != strings.Count(want, ",")+1:
		return fmt.Errorf("%s: %s takes (%s)", hook.Position(), name, want)
	}
	s.hooks[name] = hook
	return nil
}

func newThread(output func(entity.Printed)) *starlark.Thread {
	thread := &starlark.Thread{
		OnMaxSteps: func(t *starlark.Thread) { t.Cancel(errBudget.Error()) },
		Print: func(t *starlark.Thread, text string) {
			output(entity.Printed{At: t.CallFrame(1).Pos.String(), Text: fmt.Sprintf("%.*s", maxPrintLength, text)})
		},
	}
	thread.SetMaxExecutionSteps(stepBudget)
	return thread
}

// locate puts the innermost line of the script in front of an error.
func (s *script) locate(err error) error {
	if failed, ok := errors.AsType[*starlark.EvalError](err); ok {
		for i := range failed.CallStack {
			if at := failed.CallStack.At(i).Pos; at.Filename() == s.file && at.Line > 0 {
				return fmt.Errorf("%s: %w", at, err)
			}
		}
	}
	return fmt.Errorf("%s: %w", s.file, err)
}

// call runs a hook, and returns its result.
func (s *script) call(turn *entity.Turn, hook string, arguments ...starlark.Value) (starlark.Value, error) {
	thread := newThread(turn.World().Print)
	thread.SetLocal(rulesKey, turn.World().Rules())
	result, err := starlark.Call(thread, s.hooks[hook], append(starlark.Tuple{scriptContext{turn}}, arguments...), nil)
	// An operation that was refused for its price has been charged, but not done.
	turn.AddSteps(min(thread.ExecutionSteps(), stepBudget))
	if err != nil {
		err = s.locate(err)
		turn.Explain(err)
	}
	return result, err
}
