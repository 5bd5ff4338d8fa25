package game

import (
	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// OnCommand lets the game's backend ask something of entities of a type. No client can send a command, and a backend
// can send nothing else. It takes effect once for each idempotency key, and wakes the character of a player who is
// logged out, as a [Call] does. An error undoes the hook and refuses the command. The hook may [Call.Pass] it on.
//
// Data that does not fit In is refused with "invalid", as is a value for a field that In lacks.
func OnCommand[In, Out any](t *Type, name string, hook func(c *Context, in In) (Out, error)) {
	noteHook(t, "command", name, hook)
	declare("command", name, t.kind.Commands, func(turn *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) {
		in, err := decodeFromOutside(name, data, jsonvalue.DecodeWhole[In])
		if err != nil {
			return nil, err
		}
		out, err := hook(contextOf(turn), in)
		if err != nil {
			return nil, err
		}
		return encodeBounded(name, out)
	})
}
