package console

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// Command sends a command once, as a game's backend does, and returns the JSON of its answer.
func (c Client) Command(ctx context.Context, request *schemas.CommandRequest) ([]byte, error) {
	answer := &schemas.CommandAnswer{}
	err := bus.Call(ctx, c.bus(), bus.Subjects(c.World).BackendCommand(), timeout, request, answer)
	return answer.Data, err
}

// Outbox returns the page after a cursor, which may be empty. It waits that long for a first item.
func (c Client) Outbox(ctx context.Context, name, after string, wait time.Duration) (*schemas.OutboxPage, error) {
	request := &schemas.OutboxRequest{Name: name, After: after, WaitSeconds: wait.Seconds()}
	page := &schemas.OutboxPage{}
	return page, bus.Call(ctx, c.bus(), bus.Subjects(c.World).BackendOutbox(), wait+backend.ReadPatience+time.Second, request, page)
}

// PlayerID resolves a player's id or name. Unlike Player, it does not need their area to be online.
func (c Client) PlayerID(ctx context.Context, player string) (string, error) {
	detail := &schemas.PlayerDetail{}
	err := c.call(ctx, "session", "player", &schemas.PlayerRequest{Player: player}, detail)
	return detail.Player.GetId(), err
}
