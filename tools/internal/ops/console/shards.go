package console

import (
	"context"

	"github.com/areamesh/areamesh/schemas"
)

// Shards lists the shards, in order of number.
func (c Client) Shards(ctx context.Context) ([]*schemas.AreaInfo, error) {
	list, err := askBalancer(ctx, c, "areas", &schemas.Page{Shards: true}, &schemas.AreaList{})
	return list.Areas, err
}

// MoveShard is Move for a shard.
func (c Client) MoveShard(ctx context.Context, number uint32, host string) error {
	_, err := askBalancer(ctx, c, "move", &schemas.AreaCommand{Shard: &number, Host: host}, &schemas.BalanceEvent{})
	return err
}

// RetryShard is Retry for a shard.
func (c Client) RetryShard(ctx context.Context, number uint32) error {
	_, err := askBalancer(ctx, c, "retry", &schemas.AreaCommand{Shard: &number}, &schemas.BalanceEvent{})
	return err
}
