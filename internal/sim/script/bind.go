package script

import (
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

const (
	thinkEvery = 250 * time.Millisecond
	// timerPostponement is how long a timer is put off if it rings where scripting is off, so that it is not lost.
	timerPostponement = time.Second
)

// Bind adds the scripts' hooks to the rules, which must already hold the world file's types.
func (all Set) Bind(rules *entity.Rules) error {
	for _, name := range sortedKeys(all.types) {
		s := all.types[name]
		// Loading could not know which types the game has made keyed.
		if err := s.checkForType(name, rules.Types[name].Keyed); err != nil {
			return err
		}
		own := binding{[]*script{s}, func(*entity.Turn) *script { return s }}
		if err := own.attach(rules, name); err != nil {
			return err
		}
	}
	scenes := binding{pick: func(turn *entity.Turn) *script { return all.scenes[turn.World().Scene().Name] }}
	for _, name := range sortedKeys(all.scenes) {
		scenes.scripts = append(scenes.scripts, all.scenes[name])
	}
	all.bindStranded(rules)
	return scenes.attach(rules, entity.SceneType)
}

// binding joins a type to its scripts. Only the scene type has several: one for each scene.
type binding struct {
	scripts []*script
	// pick returns the script for a running hook, or nil.
	pick func(*entity.Turn) *script
}

// defines reports whether any of the scripts has a hook. One that none has is not bound, and so costs nothing.
func (b binding) defines(hook string) bool {
	for _, s := range b.scripts {
		if s.hooks[hook] != nil {
			return true
		}
	}
	return false
}

// scripting is a switch of scenes and areas, so it is always on for an entity that is in no room.
func scripting(turn *entity.Turn) bool {
	return !turn.World().InRoom() || turn.World().Settings().Scripting
}

// run calls a hook that may be skipped. It returns the hook's result, or None if there is none.
func (b binding) run(c *game.Context, hook string, arguments ...starlark.Value) starlark.Value {
	turn := untyped.TurnOf(c)
	s := b.pick(turn)
	if s == nil || s.hooks[hook] == nil || !scripting(turn) || turn.Failure() != nil {
		return starlark.None
	}
	result, err := s.call(turn, hook, arguments...)
	if err != nil {
		c.Fail(err)
		return starlark.None
	}
	return result
}

// handle calls a hook for a request, a message, a call or a command. If there is none to run, that is a refusal.
func (b binding) handle(turn *entity.Turn, hook string, from *pb.Sender, data []byte) (starlark.Value, error) {
	s := b.pick(turn)
	if s == nil || s.hooks[hook] == nil {
		return nil, refusal.New(refusal.UnknownRequest, "nothing handles %q", turn.Name())
	}
	if !scripting(turn) {
		return nil, errScriptingOff
	}
	value, err := fromJSON(data)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%s: %v", turn.Name(), err)
	}
	arguments := []starlark.Value{starlark.String(turn.Name()), value}
	if hook != "on_command" {
		arguments = append([]starlark.Value{senderValue(from)}, arguments...)
	}
	if hook == "on_return" && s.hooks[hook].NumParams() > returnParameters {
		arguments = append(arguments, reasonValue(turn))
	}
	return s.call(turn, hook, arguments...)
}

// attach gives a type the hooks that its scripts define. A handler under the name "" takes every name that has no other.
func (b binding) attach(rules *entity.Rules, name string) error {
	t, kind := untyped.GameOf(rules).Lookup(name), rules.Types[name]
	kind.Scripted = len(b.scripts) > 0
	for hook, on := range map[string]func(func(*game.Context)) *game.Type{
		"on_spawn": t.OnSpawn, "on_remove": t.OnRemove, "on_reload": t.OnReload, "on_displace": t.OnDisplace, "on_arrive": t.OnArrive,
		"on_think": func(think func(*game.Context)) *game.Type { return t.OnThink(thinkEvery, think) },
	} {
		if b.defines(hook) {
			on(func(c *game.Context) { b.run(c, hook) })
		}
	}
	if b.defines("on_enter") {
		t.OnEnter(func(c *game.Context, other game.Entity) {
			if e := untyped.TurnOf(c).World().Find(uint64(other.ID())); e != nil {
				b.run(c, "on_enter", entityValue{e})
			}
		})
	}
	if b.defines("on_exit") {
		t.OnExit(func(c *game.Context, other game.ID) { b.run(c, "on_exit", starlark.String(other.String())) })
	}
	b.attachToPlayer(untyped.GameOf(rules))
	b.attachCalls(kind)
	b.attachCommands(kind)
	b.attachRoomOutcomes(t, kind)
	if b.defines("on_timer") {
		kind.Timers[""] = b.onTimer
	}
	if b.defines("on_request") {
		kind.Requests[""] = b.onRequest
	}
	for hook, handlers := range map[string]map[string]entity.Handler{"on_message": kind.Messages, "on_return": kind.Returned} {
		if b.defines(hook) {
			handlers[""] = func(turn *entity.Turn, from *pb.Sender, data []byte) error {
				_, err := b.handle(turn, hook, from, data)
				return err
			}
		}
	}
	for _, s := range b.scripts {
		rules.Printed = append(rules.Printed, s.printed[:min(len(s.printed), maxLoadPrints-len(rules.Printed))]...)
	}
	return b.attachUpgrade(kind)
}

func (b binding) onTimer(turn *entity.Turn) error {
	if scripting(turn) {
		b.run(untyped.ContextOf(turn), "on_timer", starlark.String(turn.Name()))
	} else {
		untyped.ContextOf(turn).After(turn.Name(), timerPostponement)
	}
	return nil
}

func (b binding) onRequest(turn *entity.Turn, from *pb.Sender, data []byte) ([]byte, error) {
	if self := turn.Self(); self.Player != nil && from.GetId() != self.ID {
		return nil, game.Refuse("forbidden", "%q is a request for your own character", turn.Name())
	}
	return b.answer(turn, "on_request", from, data)
}

// answer is handle for a hook whose result is the answer.
func (b binding) answer(turn *entity.Turn, hook string, from *pb.Sender, data []byte) ([]byte, error) {
	result, err := b.handle(turn, hook, from, data)
	if err != nil {
		return nil, err
	}
	answer, err := toJSON(result)
	if err != nil {
		return nil, fmt.Errorf("%s: the answer to %q: %w", b.pick(turn).hooks[hook].Position(), turn.Name(), err)
	}
	return answer, nil
}
