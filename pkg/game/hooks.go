package game

import (
	"github.com/areamesh/areamesh/internal/entity"
)

// OnSpawn runs once in an entity's life, when it is made.
func (t *Type) OnSpawn(hook func(c *Context)) *Type {
	t.kind.Spawn = func(turn *entity.Turn) error {
		hook(contextOf(turn))
		return nil
	}
	return t
}

// OnRequest handles a client's request by name, as a hook of the client's character.
// Each request takes effect once, and is answered when that is durable.
func OnRequest[In, Out any](g *Game, name string, hook func(c *Context, in In) (Out, error)) {
	declare("request", name, g.Player().kind.Requests, func(turn *entity.Turn, data []byte) ([]byte, error) {
		in, err := decodeFromClient[In](name, data)
		if err != nil {
			return nil, err
		}
		out, err := hook(contextOf(turn), in)
		if err != nil {
			return nil, err
		}
		return encode(name, out)
	})
}
