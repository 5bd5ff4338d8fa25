package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

type areaStatusReport struct {
	areaReport
	Epoch         uint64  `json:"epoch"`
	Asleep        bool    `json:"asleep"`
	UptimeSeconds float64 `json:"uptime_seconds"`
	Ticks         uint64  `json:"ticks"`
	CPU           float64 `json:"cpu"`
	MemoryMiB     float64 `json:"memory_mib"`
	MigrationsIn  uint64  `json:"migrations_in"`
	MigrationsOut uint64  `json:"migrations_out"`
}

func areaStatus(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	s, err := client.AreaStatus(ctx, args[0])
	if err != nil {
		return found, err
	}
	a := s.Area
	status := areaStatusReport{describeArea(a), s.Epoch, s.Asleep, s.UptimeSeconds, s.Ticks, s.Cpu, s.MemoryMib, s.MigrationsIn, s.MigrationsOut}
	status.TickMeanMs = s.TickMeanMs
	status.TickPeakMs = s.TickPeakMs
	found.value = status
	state := "awake"
	if s.Asleep {
		state = "asleep"
	}
	found.table.Row("area", fmt.Sprintf("%s/%s (%s)", a.Room, a.Name, a.Id))
	found.table.Row("host", fmt.Sprintf("%s, epoch %d", a.Host, s.Epoch))
	found.table.Row("state", state)
	found.table.Row("uptime", time.Duration(s.UptimeSeconds)*time.Second)
	found.table.Row("ticks", s.Ticks)
	found.table.Row("tick time", fmt.Sprintf("%.3f ms mean, %.3f ms peak", s.TickMeanMs, s.TickPeakMs))
	found.table.Row("load", percent(a.Load))
	found.table.Row("clients", fmt.Sprintf("%d of %d", a.Players, a.MaxPlayers))
	found.table.Row("entities", a.Entities)
	found.table.Row("migrations", fmt.Sprintf("%d in, %d out", s.MigrationsIn, s.MigrationsOut))
	found.table.Row("host cpu", percent(s.Cpu))
	found.table.Row("host memory", fmt.Sprintf("%.0f MiB", s.MemoryMib))
	return found, nil
}

type clientReport struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Entity        uint64    `json:"entity,string"`
	Gateway       string    `json:"gateway"`
	LastHeartbeat time.Time `json:"last_heartbeat"`
	SilentSeconds float64   `json:"silent_seconds"`
	LastInput     uint64    `json:"last_input"`
	Dropped       bool      `json:"dropped"`
}

func areaClients(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	clients, err := client.AreaClients(ctx, args[0])
	list := []clientReport{}
	found.table.Row("ID", "NAME", "ENTITY", "GATEWAY", "STATE", "LAST HEARTBEAT")
	for _, c := range clients {
		heard := time.UnixMilli(c.LastHeartbeatUnixMs).UTC()
		list = append(list, clientReport{c.Id, c.Name, c.Entity, c.Gateway, heard, c.SilentSeconds, c.LastInput, c.Dropped})
		state := "connected"
		if c.Dropped {
			state = "dropped"
		}
		found.table.Row(c.Id, c.Name, c.Entity, c.Gateway, state, fmt.Sprintf("%.2f s ago", c.SilentSeconds))
	}
	found.value = list
	return found, err
}

type entityReport struct {
	ID        uint64  `json:"id,string"`
	Type      string  `json:"type"`
	Owner     string  `json:"owner"`
	X         float64 `json:"x"`
	Y         float64 `json:"y"`
	Z         float64 `json:"z"`
	Yaw       float64 `json:"yaw"`
	Placeless bool    `json:"placeless,omitempty"`
}

func describeEntity(e *schemas.EntityInfo) entityReport {
	p := e.GetPosition()
	return entityReport{e.GetId(), e.GetType(), e.GetOwner(), p.GetX(), p.GetY(), p.GetZ(), e.GetYaw(), p == nil}
}

func (e entityReport) place() string {
	if e.Placeless {
		return ""
	}
	return fmt.Sprintf("%.2f, %.2f, %.2f", e.X, e.Y, e.Z)
}

func areaEntities(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	entities, err := client.AreaEntities(ctx, args[0])
	list := make([]entityReport, len(entities))
	found.table.Row("ID", "TYPE", "OWNER", "POSITION")
	for i, e := range entities {
		list[i] = describeEntity(e)
		found.table.Row(e.Id, e.Type, e.Owner, list[i].place())
	}
	found.value = list
	return found, err
}

type characterReport struct {
	playerReport
	LoggedIn bool                                  `json:"logged_in"`
	InVault  bool                                  `json:"in_vault"`
	X        float64                               `json:"x"`
	Y        float64                               `json:"y"`
	Z        float64                               `json:"z"`
	Yaw      float64                               `json:"yaw"`
	Traits   map[string]json.RawMessage            `json:"traits"`
	Records  map[string]map[string]json.RawMessage `json:"records"`
}

func worldPlayer(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	detail, err := client.Player(ctx, args[0])
	if err != nil {
		return found, err
	}
	players, _ := describePlayers(detail.Player)
	p, e := players[0], describeEntity(detail.Entity)
	character := characterReport{
		p, detail.LoggedIn, p.Area == "", e.X, e.Y, e.Z, e.Yaw, map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{},
	}
	where := fmt.Sprintf("area %s of room %s", p.Area, p.Room)
	if character.InVault {
		where = "the vault"
	}
	found.table.Row("player", fmt.Sprintf("%s (%s)", p.Name, p.ID))
	found.table.Row("logged in", detail.LoggedIn)
	found.table.Row("entity", fmt.Sprintf("%d, in %s", p.Entity, where))
	found.table.Row("position", e.place())
	for _, trait := range detail.Entity.GetTraits() {
		character.Traits[trait.Name] = trait.Value
		found.table.Row("trait "+trait.Name, string(trait.Value))
	}
	for _, record := range detail.Entity.GetRecords() {
		character.Records[record.Name] = map[string]json.RawMessage{}
		for _, row := range record.Rows {
			character.Records[record.Name][row.Key] = row.Value
			found.table.Row(fmt.Sprintf("record %s[%s]", record.Name, row.Key), string(row.Value))
		}
	}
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

func worldLocateCommand() *cobra.Command {
	var room string
	var at [3]float64
	cmd := consoleCommand("locate X Y Z", "Show the area that holds a position", func(ctx context.Context, client console.Client, _ []string) (findings, error) {
		area, err := client.Locate(ctx, room, &schemas.Vector{X: at[0], Y: at[1], Z: at[2]})
		list, found := describeAreas(area)
		found.value = list[0]
		return found, err
	})
	cmd.Flags().StringVar(&room, "room", "", "the `ROOM` (default the one in which players start)")
	cmd.DisableFlagParsing = true
	cmd.Args = func(cmd *cobra.Command, raw []string) error {
		args, err := parseAroundNumbers(cmd.Flags(), raw)
		if err == nil {
			err = takes("X", "Y", "Z")(cmd, args)
		}
		for i := 0; err == nil && i < len(at); i++ {
			text := strings.TrimSpace(args[i])
			at[i], err = strconv.ParseFloat(text, 64)
			if err != nil || math.IsNaN(at[i]) || math.IsInf(at[i], 0) {
				err = usagef("%q is not a coordinate", text)
			}
		}
		return err
	}
	return cmd
}

// parseAroundNumbers parses flags, and returns the arguments. A negative number gets a space in
// front, or it would be taken for a flag.
func parseAroundNumbers(flags *pflag.FlagSet, raw []string) ([]string, error) {
	spaced := make([]string, len(raw))
	for i, arg := range raw {
		spaced[i] = arg
		if _, err := strconv.ParseFloat(arg, 64); err == nil && arg[0] == '-' {
			spaced[i] = " " + arg
		}
	}
	err := flags.Parse(spaced)
	if help, _ := flags.GetBool("help"); help {
		err = pflag.ErrHelp
	}
	return flags.Args(), err
}
