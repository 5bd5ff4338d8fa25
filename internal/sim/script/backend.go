package script

import (
	"encoding/json"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
)

// attachCommands binds the hook that the game's backend reaches.
func (b binding) attachCommands(kind *entity.Type) {
	if b.defines("on_command") {
		kind.Commands[""] = func(turn *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) {
			return b.answer(turn, "on_command", nil, data)
		}
	}
}

func (c *call) publish() {
	var outbox label
	var data payload
	if !c.unpack("outbox", &outbox, "data", &data) {
		return
	}
	if !c.world().Rules().Outboxes[string(outbox)] {
		c.Fail(fmt.Errorf("publish: neither the game nor the world file declares an outbox %.64q", outbox))
		return
	}
	// A handle publishes by name, so one that is declared in an empty game reaches the real outbox.
	game.NewOutbox[json.RawMessage](game.New(), string(outbox)).Publish(c.Context, json.RawMessage(data))
}
