package console

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// AskShard asks a shard, given by its area id, about its keyed entities that are awake.
func (c Client) AskShard(ctx context.Context, id string, query *schemas.KeyedQuery) (*schemas.AreaAnswer, error) {
	return c.askArea(ctx, id, &schemas.AreaQuery{Kind: &schemas.AreaQuery_Keyed{Keyed: query}})
}

// EntityIn returns an entity of an area or a shard, with its traits and records. It is refused with not_here if that has no such entity.
func (c Client) EntityIn(ctx context.Context, area string, id uint64) (*schemas.EntityInfo, error) {
	answer, err := c.askArea(ctx, area, &schemas.AreaQuery{Kind: &schemas.AreaQuery_Entity{Entity: id}})
	if err != nil {
		return nil, err
	}
	if len(answer.Entities) == 0 {
		return nil, refusal.New(refusal.NotHere, "entity %d is not in area %s", id, area)
	}
	return answer.Entities[0], nil
}

// HolderOf has the balancer search for an entity that is not keyed. It is refused with not_found if the entity
// is proven to be gone, and with not_here if nothing is known just now.
func (c Client) HolderOf(ctx context.Context, id uint64) (*pb.Holder, error) {
	var result pb.SearchResult
	err := bus.Call(ctx, c.bus(), bus.Subjects(c.World).Search(), timeout, &pb.Search{Entities: []uint64{id}}, &result)
	switch {
	case err != nil:
		return nil, fmt.Errorf("asking the balancer service of world %s: %w", c.World, err)
	case len(result.Entities) == 0:
		return nil, refusal.New(refusal.NotHere, "entity %d cannot be found just now: it is on the move, or an area is offline", id)
	case result.Entities[0].Holder == nil:
		return nil, refusal.New(refusal.NotFound, "there is no entity %d", id)
	}
	return result.Entities[0].Holder, nil
}
