package login

import (
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const maxBroadcastBytes = 2048

// broadcast sends an operator's text to every player.
func (s *Service) broadcast(_ context.Context, request *schemas.Broadcast) (*emptypb.Empty, error) {
	if len(request.Text) > maxBroadcastBytes {
		return nil, refusal.New(refusal.Invalid, "a broadcast is 1 to %d bytes, and this has %d", maxBroadcastBytes, len(request.Text))
	}
	var lines []string
	for line := range strings.Lines(request.Text) {
		lines = append(lines, oneline.Clean(line))
	}
	text := strings.TrimSpace(strings.Join(lines, "\n"))
	if text == "" {
		return nil, refusal.New(refusal.Invalid, "a broadcast is 1 to %d bytes, not all of them spaces or invisible", maxBroadcastBytes)
	}
	data, err := json.Marshal(map[string]string{"text": text})
	if err == nil {
		bus.Publish(s.node.Bus, s.node.Subjects.WorldEvent(), &schemas.GameEvent{
			Name: wire.BroadcastEvent, Data: data, Priority: schemas.Priority_PRIORITY_HIGH, Stamp: uint32(s.node.Clock.Now().UnixMilli()),
		})
	}
	return nil, err
}
