package wsproto

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

// The protocol gives a few of a game's requests and events frames of their own. Only their names
// are known here. What they hold, and whether they exist at all, is up to the game.
const (
	// placeFrame is short for the rpc of that name, with the frame's other fields as its data.
	placeFrame = "entity_place"
	// removeFrame is short for the rpc of that name to an entity, without data.
	removeFrame = "entity_remove"
	// placedEvent is sent as a frame of that type, with the event's data as its fields.
	placedEvent = "entity_placed"
)

func hasOwnFrame(event string) bool { return event == placedEvent || event == wire.BroadcastEvent }

// argumentsOf returns a frame's fields as a JSON object, less those that are null or that address the request.
// The frame is known to be an object.
func argumentsOf(frame []byte) ([]byte, *refusal.Error) {
	if json.Unmarshal(frame, new(any)) != nil {
		return nil, invalid("a number in the frame is too large")
	}
	parsed, _ := jsonvalue.Parse(frame)
	arguments, _ := parsed.(map[string]any)
	maps.DeleteFunc(arguments, func(name string, value any) bool {
		return value == nil || strings.EqualFold(name, "type") || strings.EqualFold(name, "requestId") || strings.EqualFold(name, "entityId")
	})
	data, _ := jsonvalue.Encode(arguments)
	return data, nil
}
