package game

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// then makes a hook run after those that are in the slot already, in the same turn.
func (t *Type) then(slot *entity.Hook, hook func(*Context)) *Type {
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

// thenWith is then for hooks with an argument.
func thenWith[A any](slot *func(*entity.Turn, A) error, hook func(*Context, A) error) {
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
func (t *Type) OnSpawn(hook func(c *Context)) *Type { return t.then(&t.kind.Spawn, hook) }

// OnRemove runs just before an entity's life ends.
func (t *Type) OnRemove(hook func(c *Context)) *Type { return t.then(&t.kind.Remove, hook) }

// OnReload runs when the world file has changed, and when the entity's area starts on a host.
func (t *Type) OnReload(hook func(c *Context)) *Type { return t.then(&t.kind.Reload, hook) }

// OnTick runs on every tick. Timers and OnThink cost less.
func (t *Type) OnTick(hook func(c *Context)) *Type { return t.then(&t.kind.Tick, hook) }

// OnThink runs at an interval, spread evenly over the ticks, wherever AI is switched on.
// A type has one interval: the shortest that it was given.
func (t *Type) OnThink(every time.Duration, hook func(c *Context)) *Type {
	if t.kind.Think == nil || every.Seconds() < t.kind.ThinkSeconds {
		t.kind.ThinkSeconds = max(0, every.Seconds())
	}
	return t.then(&t.kind.Think, hook)
}

// OnArrive runs when a walk ends, at its destination or because the way is blocked.
func (t *Type) OnArrive(hook func(c *Context)) *Type { return t.then(&t.kind.Arrive, hook) }

// OnTimer runs when a timer of that name rings. See [Context.After].
func (t *Type) OnTimer(name string, hook func(c *Context)) *Type {
	var slot entity.Hook
	t.then(&slot, hook)
	declare("timer", name, t.kind.Timers, slot)
	return t
}

// OnHit makes the type a projectile. It flies at the velocity that it is [Launched] with, pulled
// down by gravity in m/s², and stops at the first obstacle or sized entity other than its origin.
func (t *Type) OnHit(gravity float64, hook func(c *Context, hit Hit)) *Type {
	t.kind.Gravity = gravity
	thenWith(&t.kind.Hit, func(c *Context, hit entity.Hit) error {
		hook(c, hitOf(hit))
		return nil
	})
	return t
}

// OnEnter runs when an entity that has a size comes into the type's [Type.Trigger].
func (t *Type) OnEnter(hook func(c *Context, other Entity)) *Type {
	thenWith(&t.kind.Enter, func(c *Context, other *entity.Entity) error {
		hook(c, Entity{other})
		return nil
	})
	return t
}

// OnExit runs when such an entity has left it, or is gone.
func (t *Type) OnExit(hook func(c *Context, other ID)) *Type {
	thenWith(&t.kind.Exit, func(c *Context, other uint64) error {
		hook(c, ID(other))
		return nil
	})
	return t
}

// Version numbers the type's stored form. upgrade runs once on each entity that was saved under
// a lower one, and reads old values with [StoredTrait] and [StoredRows]. Adding a trait, or a field of
// a struct, needs no new version. An entity whose upgrade fails, or that was saved under a higher
// version, is kept as it is, and none of its hooks runs.
func (t *Type) Version(version uint32, upgrade func(c *Context, from uint32)) *Type {
	t.kind.Version, t.kind.Upgrade = version, func(turn *entity.Turn, from uint32) error {
		upgrade(contextOf(turn), from)
		return nil
	}
	return t
}

// OnInput runs on a player after each of their inputs has moved them.
func (g *Game) OnInput(hook func(c *Context, in motion.Input)) {
	thenWith(&g.Player().kind.Input, func(c *Context, in *motion.Input) error {
		hook(c, *in)
		return nil
	})
}

// OnJoin runs on a player at each login, before anyone sees them. It may teleport them, or turn
// them away with [Refuse]. claims is what the login proved. An integer in it that a float64 would
// round, such as a Steam id, is a string of its digits.
func (g *Game) OnJoin(hook func(c *Context, claims map[string]any) error) {
	thenWith(&g.Player().kind.Join, func(c *Context, encoded []byte) error {
		claims := map[string]any{}
		if err := json.Unmarshal(jsonvalue.QuoteInexact(encoded), &claims); err != nil && len(encoded) > 0 {
			return fmt.Errorf("the login's claims: %w", err)
		}
		return hook(c, claims)
	})
}

// OnDrop runs on a player whose client has been silent for 2 s. They stay for the grace.
func (g *Game) OnDrop(hook func(c *Context)) { g.Player().then(&g.Player().kind.Drop, hook) }

// OnResume runs on a player whose client is heard again, or has connected again.
func (g *Game) OnResume(hook func(c *Context)) { g.Player().then(&g.Player().kind.Resume, hook) }

// OnLeave runs on a player just before they go to the vault.
func (g *Game) OnLeave(hook func(c *Context)) { g.Player().then(&g.Player().kind.Leave, hook) }

// OnRequest handles a client's request by name, as a hook of the client's own character.
// Each request takes effect once, and is answered when that is durable.
func OnRequest[In, Out any](g *Game, name string, hook func(c *Context, in In) (Out, error)) {
	OnEntityRequest(g.Player(), name, func(c *Context, from Sender, in In) (out Out, err error) {
		if from.ID != c.ID() {
			return out, Refuse("forbidden", "%s is a request for your own character", name)
		}
		return hook(c, in)
	})
}

// OnEntityRequest handles a request that a client addresses to an entity of a type, wherever that
// is. Any player may send one, so the hook should check from's position or owner.
func OnEntityRequest[In, Out any](t *Type, name string, hook func(c *Context, from Sender, in In) (Out, error)) {
	declare("request", name, t.kind.Requests, func(turn *entity.Turn, from *pb.Sender, data []byte) ([]byte, error) {
		in, err := decodeFromClient[In](name, data)
		if err != nil {
			return nil, err
		}
		out, err := hook(contextOf(turn), senderOf(from), in)
		if err != nil {
			return nil, err
		}
		return encode(name, out)
	})
}
