package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// chaseTimeout is how long Player follows an entity that is on the move.
const chaseTimeout = 2 * time.Second

// Kick ends a player's session for good.
func (c Client) Kick(ctx context.Context, player string) (*schemas.PlayerInfo, error) {
	kicked := &schemas.PlayerInfo{}
	return kicked, c.call(ctx, "session", "kick", &schemas.PlayerRequest{Player: player}, kicked)
}

// Player returns a player with their entity, from its area or from the vault.
func (c Client) Player(ctx context.Context, player string) (*schemas.PlayerDetail, error) {
	now := task.Clock(ctx)
	began := now()
	for backoff := new(task.Backoff); ; {
		detail := &schemas.PlayerDetail{}
		err := c.call(ctx, "session", "player", &schemas.PlayerRequest{Player: player}, detail)
		if err != nil || detail.Entity != nil {
			return detail, err
		}
		if at := detail.Player; at.GetArea() == "" {
			err = refusal.New(refusal.NotHere, "%q is leaving the vault; try again", player)
		} else {
			var answer *schemas.AreaAnswer
			answer, err = c.askArea(ctx, at.Area, &schemas.AreaQuery{Kind: &schemas.AreaQuery_Entity{Entity: at.Entity}})
			if len(answer.Entities) > 0 {
				detail.Entity = answer.Entities[0]
			}
		}
		if refusal.Code(err) != refusal.NotHere || now().Sub(began) > chaseTimeout || backoff.Wait(ctx) != nil {
			return detail, err
		}
	}
}

// Locate returns the area that holds a position. An empty room is the one in which players start.
func (c Client) Locate(ctx context.Context, room string, position *schemas.Vector) (*schemas.AreaInfo, error) {
	return askBalancer(ctx, c, "locate", &schemas.LocateRequest{Room: room, Position: position}, &schemas.AreaInfo{})
}

// Pending returns the migrations that are under way.
func (c Client) Pending(ctx context.Context) ([]*schemas.PendingMigration, error) {
	return allPages(func(page *schemas.Page) ([]*schemas.PendingMigration, string, error) {
		list, err := askBalancer(ctx, c, "pending", page, &schemas.PendingList{})
		return list.Migrations, list.Next, err
	})
}

// AreaStatus returns an area's figures. Like the two lists below, it takes an id, a name or ROOM/NAME.
func (c Client) AreaStatus(ctx context.Context, area string) (*schemas.AreaStatus, error) {
	id, err := c.areaID(ctx, area)
	if err != nil {
		return nil, err
	}
	answer, err := c.askArea(ctx, id, &schemas.AreaQuery{})
	return answer.Status, err
}

// AreaClients returns an area's players.
func (c Client) AreaClients(ctx context.Context, area string) ([]*schemas.ClientInfo, error) {
	id, err := c.areaID(ctx, area)
	if err != nil {
		return nil, err
	}
	return allPages(func(page *schemas.Page) ([]*schemas.ClientInfo, string, error) {
		answer, err := c.askArea(ctx, id, &schemas.AreaQuery{Kind: &schemas.AreaQuery_Clients{Clients: page}})
		return answer.Clients, answer.Next, err
	})
}

// AreaEntities returns an area's entities, in order of id.
func (c Client) AreaEntities(ctx context.Context, area string) ([]*schemas.EntityInfo, error) {
	id, err := c.areaID(ctx, area)
	if err != nil {
		return nil, err
	}
	return allPages(func(page *schemas.Page) ([]*schemas.EntityInfo, string, error) {
		answer, err := c.askArea(ctx, id, &schemas.AreaQuery{Kind: &schemas.AreaQuery_Entities{Entities: page}})
		return answer.Entities, answer.Next, err
	})
}

func (c Client) askArea(ctx context.Context, id string, query *schemas.AreaQuery) (*schemas.AreaAnswer, error) {
	answer := &schemas.AreaAnswer{}
	err := c.call(ctx, "area-sim", "area."+id, query, answer)
	if refusal.Code(err) == refusal.Unavailable {
		err = fmt.Errorf("area %s is offline: %w", id, err)
	}
	return answer, err
}

func (c Client) areaID(ctx context.Context, query string) (string, error) {
	areas, err := c.Areas(ctx)
	if err != nil {
		return "", err
	}
	rooms := make([]*pb.RoomMap, len(areas))
	for i, a := range areas {
		rooms[i] = &pb.RoomMap{Room: a.Room, Areas: []*pb.MapArea{{Id: a.Id, Name: a.Name}}}
	}
	room, area, err := catalog.FindArea(rooms, query, "")
	if err != nil {
		return "", err
	}
	if why := areas[slices.Index(rooms, room)].HeldBack; why != "" {
		return "", refusal.New(refusal.AreaOffline, "%s is held back: %s", area.Name, why)
	}
	return area.Id, nil
}
