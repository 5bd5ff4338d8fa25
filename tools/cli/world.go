package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
	Queued        uint32            `json:"queued"`
	Headroom      uint32            `json:"headroom"`
	LimitedBy     string            `json:"limited_by"`
	Rooms         uint32            `json:"rooms"`
	Areas         uint32            `json:"areas"`
	AreasOnline   uint32            `json:"areas_online"`
	AreasActive   uint32            `json:"areas_active"`
	AverageLoad   float64           `json:"average_load"`
	Entities      uint64            `json:"entities"`
	Shards        uint32            `json:"shards"`
	ShardsOnline  uint32            `json:"shards_online"`
	Storage       string            `json:"storage"`
	StorageReason string            `json:"storage_reason,omitempty"`
	Quarantines   uint32            `json:"quarantines"`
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
		Shards: s.Shards, ShardsOnline: s.ShardsOnline, Queued: s.Queued, Headroom: s.Headroom, LimitedBy: s.LimitedBy,
		Entities: s.Entities, Quarantines: s.Quarantines, Storage: s.Storage, StorageReason: s.StorageReason, Services: map[string]uint32{},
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
	found.table.Row("logins", fmt.Sprintf("%d queued, room for %d (set by %s)", s.Queued, s.Headroom, s.LimitedBy))
	found.table.Row("rooms", s.Rooms)
	found.table.Row("areas", fmt.Sprintf("%d of %d online, %d active", s.AreasOnline, s.Areas, s.AreasActive))
	found.table.Row("average load", percent(s.AverageLoad))
	found.table.Row("entities", s.Entities)
	found.table.Row("shards", fmt.Sprintf("%d of %d online", s.ShardsOnline, s.Shards))
	found.table.Row("quarantined", describeQuarantined(s.Quarantines))
	found.table.Row("storage", cmp.Or(s.StorageReason, s.Storage))
	for _, name := range slices.Sorted(maps.Keys(status.Services)) {
		found.table.Row(name, fmt.Sprintf("%d running", status.Services[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(status.Counters)) {
		found.table.Row(name, status.Counters[name])
	}
	return found, nil
}

func worldBroadcast(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	found.value = map[string]string{"text": args[0]}
	found.table.Row("sent")
	return found, client.Broadcast(ctx, args[0])
}

type pendingReport struct {
	ID          string   `json:"id"`
	Status      string   `json:"status"`
	Cause       string   `json:"cause"`
	Sources     []string `json:"sources"`
	Target      string   `json:"target"`
	Entities    []string `json:"entities"`
	EntityCount uint32   `json:"entity_count"`
	AgeMs       float64  `json:"age_ms"`
}

func worldPending(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	pending, err := client.Pending(ctx)
	list := []pendingReport{}
	found.table.Row("ID", "STATUS", "CAUSE", "FROM", "TO", "ENTITIES", "AGE")
	for _, m := range pending {
		entities := make([]string, len(m.Entities))
		for i, id := range m.Entities {
			entities[i] = strconv.FormatUint(id, 10)
		}
		list = append(list, pendingReport{m.Id, m.Status, m.Cause, append([]string{}, m.Sources...), m.Target, entities, m.EntityCount, m.AgeMs})
		found.table.Row(m.Id, m.Status, m.Cause, strings.Join(m.Sources, ","), m.Target, m.EntityCount, time.Duration(m.AgeMs)*time.Millisecond)
	}
	found.value = list
	return found, err
}

func worldRotateKeys(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	rotated, running, err := client.RotateKeys(ctx)
	found.value = map[string]int{"rotated": rotated, "gateways": running}
	found.table.Row(fmt.Sprintf("%d of %d gateways have a new token key", rotated, running))
	if rotated == 0 {
		found.failure = errors.New("no gateway answered; is one running, and may this NATS user send console.rotate_keys?")
	} else if rotated < running {
		found.failure = errors.New("not every gateway answered; try again")
	}
	return found, err
}
