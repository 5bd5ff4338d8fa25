package simulator

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// Command sends a command once, as a game's backend does, and returns the JSON of its answer.
func (w *World) Command(ctx context.Context, request *schemas.CommandRequest) ([]byte, error) {
	answer := &schemas.CommandAnswer{}
	err := bus.Call(ctx, w.Operator.Bus, w.Subjects.BackendCommand(), backend.CommandPatience+time.Second, request, answer)
	return answer.Data, err
}

// ReadOutbox asks for one page of an outbox, as a game's backend does.
func (w *World) ReadOutbox(ctx context.Context, request *schemas.OutboxRequest) (*schemas.OutboxPage, error) {
	page := &schemas.OutboxPage{}
	timeout := time.Duration(request.WaitSeconds*float64(time.Second)) + 5*time.Second
	return page, bus.Call(ctx, w.Operator.Bus, w.Subjects.BackendOutbox(), timeout, request, page)
}
