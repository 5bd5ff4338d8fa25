package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

type characterReport struct {
	playerReport
	LoggedIn bool    `json:"logged_in"`
	InVault  bool    `json:"in_vault"`
	X        float64 `json:"x"`
	Y        float64 `json:"y"`
	Z        float64 `json:"z"`
	Yaw      float64 `json:"yaw"`
	fieldsReport
}

func worldPlayer(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	detail, err := client.Player(ctx, args[0])
	if err != nil {
		return found, err
	}
	players, _ := describePlayers(detail.Player)
	p, e := players[0], describeEntity(detail.Entity)
	character := characterReport{
		playerReport: p, LoggedIn: detail.LoggedIn, InVault: p.Area == "", X: e.X, Y: e.Y, Z: e.Z, Yaw: e.Yaw,
	}
	where := fmt.Sprintf("area %s of room %s", p.Area, p.Room)
	if character.InVault {
		where = "the vault"
	}
	found.table.Row("player", fmt.Sprintf("%s (%s)", p.Name, p.ID))
	found.table.Row("logged in", detail.LoggedIn)
	found.table.Row("entity", fmt.Sprintf("%d, in %s", p.Entity, where))
	found.table.Row("position", e.place())
	character.fieldsReport = describeFields(detail.Entity, &found.table)
	found.value = character
	return found, nil
}

func worldKick(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	kicked, err := client.Kick(ctx, args[0])
	list, _ := describePlayers(kicked)
	found.value = list[0]
	found.table.Row(fmt.Sprintf("kicked %s (%s)", kicked.Name, kicked.Id))
	return found, err
}

type playerReport struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Entity      uint64 `json:"entity,string"`
	Room        string `json:"room"`
	Area        string `json:"area"`
	PendingArea string `json:"pending_area"`
}

func describePlayers(players ...*schemas.PlayerInfo) (list []playerReport, found findings) {
	list = []playerReport{}
	found.table.Row("ID", "NAME", "ENTITY", "ROOM", "AREA", "PENDING AREA")
	for _, p := range players {
		list = append(list, playerReport{p.Id, p.Name, p.Entity, p.Room, p.Area, p.PendingArea})
		found.table.Row(p.Id, p.Name, p.Entity, p.Room, p.Area, p.PendingArea)
	}
	found.value = list
	return list, found
}

func worldPlayers(ctx context.Context, client console.Client, _ []string) (findings, error) {
	players, err := client.Players(ctx)
	_, found := describePlayers(players...)
	return found, err
}

func worldTransfer(ctx context.Context, client console.Client, args []string) (findings, error) {
	moved, err := client.Transfer(ctx, args[0], args[1])
	list, found := describePlayers(moved)
	found.value = list[0]
	return found, err
}

// playerIDs resolves ids and names, and drops repeats.
func playerIDs(ctx context.Context, client console.Client, queries []string) (ids []string, err error) {
	if len(queries) == 0 {
		return nil, nil
	}
	players, err := client.Players(ctx)
	if err != nil {
		return nil, err
	}
	for _, query := range queries {
		id, err := playerID(players, query)
		if err != nil {
			return nil, fmt.Errorf("--party: %w", err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func playerID(players []*schemas.PlayerInfo, query string) (string, error) {
	var named []string
	name := oneline.Clean(query)
	for _, p := range players {
		if p.Id == query {
			return p.Id, nil
		}
		if p.Name == name || p.Name == query {
			named = append(named, p.Id)
		}
	}
	switch len(named) {
	case 0:
		return "", fmt.Errorf("no player %q is in the world", query)
	case 1:
		return named[0], nil
	}
	return "", fmt.Errorf("%d players are called %q; use an id: %s", len(named), query, oneline.List(named))
}
