package gametest

import (
	"encoding/json"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
)

// Address returns the address by which a command or a call reaches the player, online or not.
func (p *Player) Address() game.Address {
	return game.Address{Type: entity.PlayerType, Key: p.client.ID}
}

// Command sends a command as the game's backend does, under a new idempotency key. It steps until the command has an outcome,
// and decodes the answer into out, which may be nil. [Code] gives a refusal's code.
// The addressee is a [Player.Address], a keyed entity's address, or an entity's id.
func (w *World) Command(to game.Addressee, name string, in, out any) error {
	w.t.Helper()
	w.commands++
	return w.CommandWithKey("gametest "+strconv.Itoa(w.commands), to, name, in, out)
}

// CommandWithKey is Command under an idempotency key of the test's. A repeat has no effect, and gets the first one's outcome.
func (w *World) CommandWithKey(key string, to game.Addressee, name string, in, out any) error {
	w.t.Helper()
	request := &schemas.CommandRequest{Name: name, IdempotencyKey: key, Data: w.encode(in)}
	switch to := to.(type) {
	case game.ID:
		request.To = &schemas.CommandRequest_EntityId{EntityId: uint64(to)}
	case game.Address:
		request.To = &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: to.Type, Key: to.Key}}
	default:
		w.t.Fatalf("gametest: a command goes to a game.Address or a game.ID, not to a %T", to)
	}
	sent, err := w.lockstep.SendCommand(request)
	w.must(err)
	w.until("the command "+name+" had no outcome", func() bool { return sent.Done })
	if sent.Err != nil || out == nil {
		return sent.Err
	}
	return json.Unmarshal(sent.Answer, out)
}

// Outbox returns all the items of an outbox so far, as a reader has them who drops repeats by id. It takes no time:
// a hook's items are there as soon as the hook has run.
func Outbox[T any](w *World, name string) (items []T) {
	w.t.Helper()
	stored, err := w.lockstep.Outbox(name)
	w.must(err)
	seen := map[string]bool{}
	for _, item := range stored {
		if seen[item.Id] {
			continue
		}
		seen[item.Id] = true
		var value T
		w.must(json.Unmarshal(item.Data, &value))
		items = append(items, value)
	}
	return items
}
