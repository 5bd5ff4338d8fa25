// Package console makes the requests of schemas/console.proto.
package console

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
)

// timeout outlasts the time that a service gives itself, so that its reason arrives.
const timeout = 12 * time.Second

// Client talks to one world.
type Client struct {
	Conn  *nats.Conn
	World string
	// Bus, if set, carries the requests in place of Conn. Only RotateKeys needs Conn then.
	Bus bus.Bus
}

func (c Client) bus() bus.Bus {
	if c.Bus != nil {
		return c.Bus
	}
	return natsbus.Over(c.Conn)
}

// call names the service that should have answered, since that is what an operator can fix.
func (c Client) call(ctx context.Context, service, name string, request, answer proto.Message) error {
	return c.callWithin(ctx, timeout, service, name, request, answer)
}

func (c Client) callWithin(ctx context.Context, timeout time.Duration, service, name string, request, answer proto.Message) error {
	err := bus.Call(ctx, c.bus(), bus.Subjects(c.World).Console(name), timeout, request, answer)
	if refusal.Code(err) == refusal.Unavailable {
		return fmt.Errorf("asking the %s service of world %s: %w", service, c.World, err)
	}
	return err
}

// Status returns the world's totals.
func (c Client) Status(ctx context.Context) (*schemas.WorldStatus, error) {
	status := &schemas.WorldStatus{}
	return status, c.call(ctx, "balancer", "status", nil, status)
}

// Areas returns every area.
func (c Client) Areas(ctx context.Context) ([]*schemas.AreaInfo, error) {
	return allPages(func(page *schemas.Page) ([]*schemas.AreaInfo, string, error) {
		var list schemas.AreaList
		err := c.call(ctx, "balancer", "areas", page, &list)
		return list.Areas, list.Next, err
	})
}

// Players returns every player who is in an area.
func (c Client) Players(ctx context.Context) ([]*schemas.PlayerInfo, error) {
	return allPages(func(page *schemas.Page) ([]*schemas.PlayerInfo, string, error) {
		var list schemas.PlayerList
		err := c.call(ctx, "session", "players", page, &list)
		return list.Players, list.Next, err
	})
}

// Transfer moves a player to an area. Each is given by id or by name.
func (c Client) Transfer(ctx context.Context, player, area string) (*schemas.PlayerInfo, error) {
	moved := &schemas.PlayerInfo{}
	return moved, c.call(ctx, "session", "transfer", &schemas.TransferRequest{Player: player, Area: area}, moved)
}

// Broadcast shows a text to every player.
func (c Client) Broadcast(ctx context.Context, text string) error {
	return c.call(ctx, "session", "broadcast", &schemas.Broadcast{Text: text}, nil)
}

func allPages[T any](ask func(*schemas.Page) (items []T, next string, err error)) (all []T, err error) {
	for after := ""; ; {
		items, next, err := ask(&schemas.Page{After: after})
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if next == "" {
			return all, nil
		}
		if next == after {
			return nil, fmt.Errorf("the list does not advance past %q", after)
		}
		after = next
	}
}
