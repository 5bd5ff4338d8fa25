package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func worldCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "world", Short: "Inspect and steer a running world"}
	cmd.AddCommand(
		consoleCommand("status", "Show the world's totals", worldStatus),
		consoleCommand("areas", "List the areas", worldAreas),
		consoleCommand("players", "List the players", worldPlayers),
		consoleCommand("player PLAYER", "Show a player's entity, in its area or in the vault", worldPlayer),
		worldLocateCommand(),
		consoleCommand("pending", "List the migrations under way", worldPending),
		consoleCommand("kick PLAYER", "End a player's session", worldKick),
		consoleCommand("transfer PLAYER AREA", "Move a player to an area, each given by name or id", worldTransfer),
		consoleCommand("balance", "Run a balancing pass now", worldBalance),
		consoleCommand("broadcast TEXT", "Show a text to every player", worldBroadcast),
		consoleCommand("rotate-keys", "Have every gateway replace its token key", worldRotateKeys),
		worldApplyCommand(),
	)
	return cmd
}

type statusReport struct {
	Name          string            `json:"name"`
	UptimeSeconds float64           `json:"uptime_seconds"`
	Players       uint32            `json:"players"`
	PeakPlayers   uint32            `json:"peak_players"`
	MaxPlayers    uint32            `json:"max_players"`
	Rooms         uint32            `json:"rooms"`
	Areas         uint32            `json:"areas"`
	AreasOnline   uint32            `json:"areas_online"`
	AreasActive   uint32            `json:"areas_active"`
	AverageLoad   float64           `json:"average_load"`
	Entities      uint64            `json:"entities"`
	Services      map[string]uint32 `json:"services"`
	Counters      map[string]uint64 `json:"counters"`
}

func worldStatus(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	s, err := client.Status(ctx)
	if err != nil {
		return found, err
	}
	status := statusReport{
		Name: s.Name, UptimeSeconds: s.UptimeSeconds, Players: s.Players, PeakPlayers: s.PeakPlayers, MaxPlayers: s.MaxPlayers,
		Rooms: s.Rooms, Areas: s.Areas, AreasOnline: s.AreasOnline, AreasActive: s.AreasActive, AverageLoad: s.AverageLoad,
		Entities: s.Entities, Services: map[string]uint32{},
		// A process reports a counter only once it has counted something.
		Counters: map[string]uint64{
			"migrations": 0, "migrations_failed": 0, "entities_migrated": 0, "handoffs": 0, "transfers": 0, "transfers_failed": 0,
			"balance_events": 0, "failovers": 0, "messages": 0,
		},
	}
	maps.Copy(status.Services, s.Services)
	maps.Copy(status.Counters, s.Counters)
	found.value = status
	found.table.Row("world", s.Name)
	found.table.Row("uptime", time.Duration(s.UptimeSeconds)*time.Second)
	found.table.Row("players", fmt.Sprintf("%d of %d, peak %d", s.Players, s.MaxPlayers, s.PeakPlayers))
	found.table.Row("rooms", s.Rooms)
	found.table.Row("areas", fmt.Sprintf("%d of %d online, %d active", s.AreasOnline, s.Areas, s.AreasActive))
	found.table.Row("average load", percent(s.AverageLoad))
	found.table.Row("entities", s.Entities)
	for _, name := range slices.Sorted(maps.Keys(status.Services)) {
		found.table.Row(name, fmt.Sprintf("%d running", status.Services[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(status.Counters)) {
		found.table.Row(name, status.Counters[name])
	}
	return found, nil
}

type areaReport struct {
	ID         string  `json:"id"`
	Name       string  `json:"name"`
	Room       string  `json:"room"`
	Host       string  `json:"host"`
	Online     bool    `json:"online"`
	Players    uint32  `json:"players"`
	MaxPlayers uint32  `json:"max_players"`
	Entities   uint32  `json:"entities"`
	Load       float64 `json:"load"`
	TickMeanMs float64 `json:"tick_mean_ms"`
	TickPeakMs float64 `json:"tick_peak_ms"`
}

func describeArea(a *schemas.AreaInfo) areaReport {
	return areaReport{a.Id, a.Name, a.Room, a.Host, a.Online, a.Players, a.MaxPlayers, a.Entities, a.Load, a.TickMeanMs, a.TickPeakMs}
}

func worldAreas(ctx context.Context, client console.Client, _ []string) (findings, error) {
	areas, err := client.Areas(ctx)
	_, found := describeAreas(areas...)
	return found, err
}

func describeAreas(areas ...*schemas.AreaInfo) (list []areaReport, found findings) {
	list = []areaReport{}
	found.table.Row("ID", "NAME", "ROOM", "HOST", "STATE", "PLAYERS", "ENTITIES", "LOAD")
	for _, a := range areas {
		list = append(list, describeArea(a))
		state := "offline"
		if a.Online {
			state = "online"
		}
		found.table.Row(a.Id, a.Name, a.Room, a.Host, state,
			fmt.Sprintf("%d/%d", a.Players, a.MaxPlayers), a.Entities, percent(a.Load))
	}
	found.value = list
	return list, found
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

func worldBroadcast(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	found.value = map[string]string{"text": args[0]}
	found.table.Row("sent")
	return found, client.Broadcast(ctx, args[0])
}
