package game

import (
	"cmp"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// OnRequest handles a client's request by name, as a hook of the client's own character.
// Each request takes effect once, and is answered when that is durable.
func OnRequest[In, Out any](g *Game, name string, hook func(c *Context, in In) (Out, error)) {
	g.Player().freeRequest(name)
	noteHook(g.Player(), "request", name, hook)
	addRequest(g.Player(), name, func(c *Context, from Sender, in In) (out Out, err error) {
		if from.ID != c.ID() {
			return out, Refuse("forbidden", "%s is a request for your own character", name)
		}
		return hook(c, in)
	})
}

// OnPersonalRequest is [OnRequest] for one whose answer may hold other players' names or words. A character remembers its
// latest answers for repeats, and forgets these when it logs out, so that they do not outlast those players' erasure in the vault.
// A repeat in a later login still has no effect, and is told "answer_expired".
func OnPersonalRequest[In, Out any](g *Game, name string, hook func(c *Context, in In) (Out, error)) {
	OnRequest(g, name, hook)
	g.Player().kind.Fleeting[name] = true
}

// OnEntityRequest handles a request that a client addresses to an entity of a type, wherever that
// is. Any player may send one, so the hook should check from's position or owner.
func OnEntityRequest[In, Out any](t *Type, name string, hook func(c *Context, from Sender, in In) (Out, error)) {
	t.freeRequest(name)
	noteHook(t, "request", name, hook)
	addRequest(t, name, hook)
}

func addRequest[In, Out any](t *Type, name string, hook func(c *Context, from Sender, in In) (Out, error)) {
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

// Request describes what a client asks of an entity.
type Request struct {
	// To is the entity addressed, which may be the player's own character.
	To ID
	// Name is the request's, or with WritesTrait the trait's.
	Name        string
	WritesTrait bool
}

// OnAnyRequest runs on a player before each of their requests and trait writes, whichever entity it
// is for, and may [Refuse] it. It is the place for a rule such as "the stunned do nothing". What it
// changes stands even if the request then fails. Requests about rooms go to [Game.OnTravel] and
// [Game.OnRoomAction] instead.
func (g *Game) OnAnyRequest(hook func(c *Context, request Request) error) {
	noteHook(g.Player(), "request", entity.AnyRequestName, hook)
	addHookWith(&g.Player().kind.AnyRequest, func(c *Context, request *schemas.Request) error {
		call, update := request.GetCall(), request.GetTraitUpdate()
		return hook(c, Request{
			To:          cmp.Or(ID(call.GetEntity()), ID(update.GetEntity()), c.ID()),
			Name:        cmp.Or(call.GetName(), update.GetName()),
			WritesTrait: update != nil,
		})
	})
}
