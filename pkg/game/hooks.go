package game

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// noteHook says which function of the game a type's hook calls, so that one which hangs can be quarantined
// wherever it is used. hook and name must be those under which an area runs it.
func noteHook[F any](t *Type, hook, name string, function F) {
	entity.NoteFunction(t.rules, entity.HookName{Type: t.kind.Name, Hook: hook, Name: name}, function)
}

// noteSharedHook is noteHook for a hook that any type may run.
func noteSharedHook[F any](g *Game, hook, name string, function F) {
	entity.NoteFunction(g.rules(), entity.HookName{Hook: hook, Name: name}, function)
}

// on notes and adds a hook that has no name or argument.
func (t *Type) on(when string, slot *entity.Hook, hook func(*Context)) *Type {
	noteHook(t, when, "", hook)
	return t.addHook(slot, hook).checkParts()
}

// addHook makes a hook run after those that are in the slot already, in the same turn.
func (t *Type) addHook(slot *entity.Hook, hook func(*Context)) *Type {
	before := *slot
	*slot = func(turn *entity.Turn) error {
		if before != nil {
			if err := before(turn); err != nil {
				return err
			}
		}
		hook(contextOf(turn))
		return nil
	}
	return t
}

// addHookWith is addHook for hooks that take an argument and may fail.
func addHookWith[A any](slot *func(*entity.Turn, A) error, hook func(*Context, A) error) {
	before := *slot
	*slot = func(turn *entity.Turn, argument A) error {
		if before != nil {
			if err := before(turn, argument); err != nil {
				return err
			}
		}
		return hook(contextOf(turn), argument)
	}
}

// OnSpawn runs once in an entity's life, when it is made. Like most hooks it may be given more
// than once, and all run in order.
func (t *Type) OnSpawn(hook func(c *Context)) *Type { return t.on("spawn", &t.kind.Spawn, hook) }

// OnRemove runs just before an entity's life ends. For a player that is when the character is erased, in no room.
func (t *Type) OnRemove(hook func(c *Context)) *Type { return t.on("remove", &t.kind.Remove, hook) }

// OnReload runs when the world file has changed, and when the entity's area starts on a host.
func (t *Type) OnReload(hook func(c *Context)) *Type { return t.on("reload", &t.kind.Reload, hook) }

// OnTick runs on every tick. Timers and OnThink cost less.
func (t *Type) OnTick(hook func(c *Context)) *Type { return t.on("tick", &t.kind.Tick, hook) }

// OnThink runs at an interval, spread evenly over the ticks, wherever AI is switched on.
// A type has one interval: the shortest that it was given.
func (t *Type) OnThink(every time.Duration, hook func(c *Context)) *Type {
	if t.kind.Think == nil || every.Seconds() < t.kind.ThinkSeconds {
		t.kind.ThinkSeconds = max(0, every.Seconds())
	}
	return t.on("think", &t.kind.Think, hook)
}

// OnArrive runs when a walk ends, at its goal or because no way leads there. [Context.FallsShort] tells which.
func (t *Type) OnArrive(hook func(c *Context)) *Type { return t.on("arrive", &t.kind.Arrive, hook) }

// OnTimer runs when a timer of that name rings. See [Context.After].
func (t *Type) OnTimer(name string, hook func(c *Context)) *Type {
	noteHook(t, "timer", name, hook)
	var slot entity.Hook
	t.addHook(&slot, hook)
	declare("timer", name, t.kind.Timers, slot)
	return t
}

// OnHit makes the type a projectile. It flies at the velocity that it is [Launched] with, pulled
// down by gravity in m/s², and stops at the first obstacle or sized entity other than its origin.
func (t *Type) OnHit(gravity float64, hook func(c *Context, hit Hit)) *Type {
	t.kind.Gravity = gravity
	noteHook(t, "hit", "", hook)
	addHookWith(&t.kind.Hit, func(c *Context, hit entity.Hit) error {
		hook(c, hitOf(hit))
		return nil
	})
	return t.checkParts()
}

// OnEnter runs when an entity that has a size comes into the type's [Type.Trigger].
func (t *Type) OnEnter(hook func(c *Context, other Entity)) *Type {
	noteHook(t, "enter", "", hook)
	addHookWith(&t.kind.Enter, func(c *Context, other *entity.Entity) error {
		hook(c, viewOf(other))
		return nil
	})
	return t.checkParts()
}

// OnExit runs when such an entity has left it, or is gone.
func (t *Type) OnExit(hook func(c *Context, other ID)) *Type {
	noteHook(t, "exit", "", hook)
	addHookWith(&t.kind.Exit, func(c *Context, other uint64) error {
		hook(c, ID(other))
		return nil
	})
	return t.checkParts()
}

// OnDisplace runs when something other than the game has moved an entity that is no player's
// character: a change of the world file, or an operator's `area migrate`. It is the place to bring
// a stored copy of the position up to date.
func (t *Type) OnDisplace(hook func(c *Context)) *Type {
	return t.on("displace", &t.kind.Displaced, hook)
}
