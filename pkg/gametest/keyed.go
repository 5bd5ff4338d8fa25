package gametest

import (
	"encoding/json"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
)

func addressOf(a game.Address) *pb.Address { return &pb.Address{Type: a.Type, Key: a.Key} }

// Keyed returns a snapshot of a keyed entity, if it exists. It does not wake it.
func (w *World) Keyed(address game.Address) (game.Entity, bool) {
	w.t.Helper()
	e, err := w.lockstep.Keyed(addressOf(address))
	w.must(err)
	return view(e), e != nil
}

// KeyedEntities returns snapshots of a keyed type's entities, awake or resting, in order of key.
func (w *World) KeyedEntities(typeName string) (found []game.Entity) {
	w.t.Helper()
	all, err := w.lockstep.KeyedOfType(typeName)
	w.must(err)
	for _, e := range all {
		found = append(found, view(e))
	}
	return found
}

// IsAwake reports whether a keyed entity exists, and is not at rest.
func (w *World) IsAwake(address game.Address) bool { return w.lockstep.IsAwake(addressOf(address)) }

// DoKeyed runs a function as a hook of a keyed entity, which that wakes or makes. It takes no time.
func (w *World) DoKeyed(address game.Address, hook func(*game.Context)) {
	w.t.Helper()
	w.must(w.lockstep.DoKeyed(addressOf(address), func(turn *entity.Turn) error {
		hook((*game.Context)(turn))
		return nil
	}))
}

// Call makes a call to a keyed entity, and decodes the answer into out, which may be nil. [Code] gives a refusal's code.
// It takes no time. The call comes from no entity, so its hook cannot pass it on.
func (w *World) Call(to game.Address, name string, in, out any) error {
	w.t.Helper()
	answer, err := w.lockstep.Invoke(addressOf(to), name, w.encode(in))
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(answer, out)
}

// Rest steps until the keyed entities rest in storage, as they do when they have been idle for long.
// That takes a few ticks. One whose timer is due within seconds may stay awake.
func (w *World) Rest() {
	w.t.Helper()
	w.must(w.lockstep.SetIdle(time.Millisecond))
	w.until("the keyed entities did not come to rest", w.lockstep.AllRest)
	w.must(w.lockstep.SetIdle(0))
}
