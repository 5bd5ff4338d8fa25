package wire

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

// EventMessage encodes the ServerMessage that tells a client of an event. It leaves out the author and the stamp, which are for the gateway alone.
func EventMessage(event *schemas.GameEvent) []byte {
	author, stamp := event.Author, event.Stamp
	event.Author = ""
	event.Stamp = 0
	// This cannot fail, since a gateway's events have all been decoded from the same form.
	message, _ := proto.Marshal(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Event{Event: event}})
	event.Author = author
	event.Stamp = stamp
	return message
}
