package console

import (
	"context"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

func askBalancer[A proto.Message](ctx context.Context, c Client, name string, request proto.Message, answer A) (A, error) {
	return answer, c.call(ctx, "balancer", name, request, answer)
}

// Balance runs a pass now.
func (c Client) Balance(ctx context.Context) (*schemas.BalancePass, error) {
	return askBalancer(ctx, c, "balance", nil, &schemas.BalancePass{})
}

// Split halves an area, and returns once its entities have moved.
func (c Client) Split(ctx context.Context, area string) (*schemas.BalanceEvent, error) {
	return askBalancer(ctx, c, "split", &schemas.AreaCommand{Area: area}, &schemas.BalanceEvent{})
}

// Merge joins an area with its other half, and returns once that has retired.
func (c Client) Merge(ctx context.Context, area string) (*schemas.BalanceEvent, error) {
	return askBalancer(ctx, c, "merge", &schemas.AreaCommand{Area: area}, &schemas.BalanceEvent{})
}

// Move gives an area to a host, and returns once it runs there.
func (c Client) Move(ctx context.Context, area, host string) (*schemas.BalanceEvent, error) {
	return askBalancer(ctx, c, "move", &schemas.AreaCommand{Area: area, Host: host}, &schemas.BalanceEvent{})
}

// Retry has an area that is held back placed like any other. It does not wait until the area runs.
func (c Client) Retry(ctx context.Context, area string) (*schemas.BalanceEvent, error) {
	return askBalancer(ctx, c, "retry", &schemas.AreaCommand{Area: area}, &schemas.BalanceEvent{})
}

// Migrate puts an entity inside an area of its room.
func (c Client) Migrate(ctx context.Context, entity uint64, area string) error {
	_, err := askBalancer[proto.Message](ctx, c, "migrate", &schemas.AreaCommand{Area: area, Entity: entity}, nil)
	return err
}

// Hosts lists the live hosts.
func (c Client) Hosts(ctx context.Context) ([]*schemas.HostInfo, error) {
	list, err := askBalancer(ctx, c, "hosts", nil, &schemas.HostList{})
	return list.Hosts, err
}

// Drain returns once a host has handed all its areas over. Thousands take longer than one request
// may, so it asks again for as long as they become fewer.
func (c Client) Drain(ctx context.Context, host string) error {
	for before := uint32(math.MaxUint32); ; {
		_, err := askBalancer[proto.Message](ctx, c, "drain", &schemas.DrainHost{Host: host}, nil)
		if code := refusal.Code(err); code != refusal.Timeout && code != refusal.Unavailable {
			return err
		}
		// Without a list, the drain's own error is the one to tell.
		hosts, _ := c.Hosts(ctx)
		i := slices.IndexFunc(hosts, func(h *schemas.HostInfo) bool { return h.Id == host })
		if i < 0 || !hosts[i].Draining || hosts[i].Areas+hosts[i].Shards >= before {
			return err
		}
		before = hosts[i].Areas + hosts[i].Shards
	}
}
