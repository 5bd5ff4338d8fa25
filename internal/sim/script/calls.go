package script

import (
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

type untypedCall = game.Call[json.RawMessage, json.RawMessage]

func (c *call) ask() { c.makeCall((*untypedCall).Ask) }

func (c *call) passOn() {
	c.makeCall(func(cl *untypedCall, context *game.Context, to game.Addressee, question json.RawMessage) {
		// Its error has failed the hook already.
		_, _ = cl.Pass(context, to, question)
	})
}

func (c *call) makeCall(send func(*untypedCall, *game.Context, game.Addressee, json.RawMessage)) {
	var to addressee
	var name label
	var data payload
	var onlineOnly bool
	if !c.unpack("to", &to, "name", &name, "data?", &data, "online_only?", &onlineOnly) {
		return
	}
	declared := game.NewCall[json.RawMessage, json.RawMessage](untyped.GameOf(c.world().Rules()), string(name))
	if onlineOnly {
		declared.OnlineOnly()
	}
	send(declared, c.Context, to.Addressee, json.RawMessage(data))
}

// attachCalls binds the hooks of a call's addressee, and those of its caller.
func (b binding) attachCalls(kind *entity.Type) {
	if b.defines("on_call") {
		kind.Calls[""] = func(turn *entity.Turn, from *pb.Sender, data []byte) ([]byte, error) {
			return b.answer(turn, "on_call", from, data)
		}
	}
	if b.defines("on_answer") {
		kind.Answered[""] = b.onAnswer
	}
	if b.defines("on_refused") {
		kind.Refused[""] = b.onRefused
	}
}

// attachRoomOutcomes binds the hooks that follow open_room and send_to_room, where the game has none of its own.
func (b binding) attachRoomOutcomes(t *game.Type, kind *entity.Type) {
	if b.defines("on_room_opened") && kind.Answered[entity.OpenRoomCall] == nil {
		t.OnRoomOpened(func(c *game.Context, room string) { b.run(c, "on_room_opened", starlark.String(room)) })
	}
	if b.defines("on_room_not_opened") && kind.Refused[entity.OpenRoomCall] == nil {
		t.OnRoomNotOpened(func(c *game.Context, room string) {
			b.run(c, "on_room_not_opened", starlark.String(room), reasonValue(untyped.TurnOf(c)))
		})
	}
	if b.defines("on_player_missed") && kind.Refused[entity.SummonCall] == nil {
		t.OnPlayerMissed(func(c *game.Context, player string, _ game.Destination) {
			b.run(c, "on_player_missed", starlark.String(player), reasonValue(untyped.TurnOf(c)))
		})
	}
}

func (b binding) onAnswer(turn *entity.Turn, reply *pb.Parcel) error {
	s := b.pick(turn)
	if s == nil || s.hooks["on_answer"] == nil {
		return nil
	}
	return s.hear(turn, "on_answer", reply, func(question, answer starlark.Value) starlark.Tuple {
		return starlark.Tuple{senderValue(reply.From), starlark.String(reply.Name), question, answer}
	})
}

func (b binding) onRefused(turn *entity.Turn, reply *pb.Parcel) error {
	s := b.pick(turn)
	if s != nil && s.hooks["on_refused"] != nil {
		return s.hear(turn, "on_refused", reply, func(question, _ starlark.Value) starlark.Tuple {
			return starlark.Tuple{senderValue(reply.From), starlark.String(reply.Name), question, reasonValue(turn)}
		})
	}
	// Only another scene's script has the hook, so the holder takes the refusal for heard.
	if reply.Waiting == nil && reply.Baton == nil {
		text := fmt.Sprintf("call %s was refused as %s, and the script has no on_refused", reply.Name, reply.Reason.Code)
		turn.World().Print(entity.Printed{At: "scenes." + turn.World().Scene().Name + ".script", Text: text})
	}
	return nil
}

func (s *script) onStrandedCall(turn *entity.Turn, reply *pb.Parcel) error {
	return s.hear(turn, "on_stranded_call", reply, func(question, answer starlark.Value) starlark.Tuple {
		var reason starlark.Value = starlark.None
		if reply.Reason != nil {
			reason = reasonValue(turn)
		}
		return starlark.Tuple{starlark.String(reply.Name), question, answer, reason}
	})
}

// hear runs a hook for the outcome of a call. After an error the holder offers it again.
func (s *script) hear(turn *entity.Turn, hook string, reply *pb.Parcel, arguments func(question, answer starlark.Value) starlark.Tuple) error {
	if !scripting(turn) {
		return errScriptingOff
	}
	question, err := fromJSON(reply.Data)
	if err != nil {
		return err
	}
	answer, err := fromJSON(reply.Answer)
	if err != nil {
		return err
	}
	_, err = s.call(turn, hook, arguments(question, answer)...)
	return err
}

var errScriptingOff = refusal.New(refusal.Unavailable, "scripting is switched off here")
