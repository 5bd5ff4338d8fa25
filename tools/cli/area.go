package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func areaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "area", Short: "Inspect, split, merge and move areas, each given by name or id"}
	cmd.AddCommand(
		consoleCommand("status AREA", "Show an area's figures", areaStatus),
		consoleCommand("clients AREA", "List an area's clients", areaClients),
		consoleCommand("entities AREA", "List an area's entities", areaEntities),
		consoleCommand("split AREA", "Halve an area at the middle of its load", func(ctx context.Context, c console.Client, args []string) (findings, error) {
			return oneStep(c.Split(ctx, args[0]))
		}),
		consoleCommand("merge AREA", "Join an area with the other half of its split", func(ctx context.Context, c console.Client, args []string) (findings, error) {
			return oneStep(c.Merge(ctx, args[0]))
		}),
		consoleCommand("move AREA HOST", "Give an area to another host", func(ctx context.Context, c console.Client, args []string) (findings, error) {
			return oneStep(c.Move(ctx, args[0], args[1]))
		}),
		consoleCommand("retry AREA", "Run an area that is held back, even on the last host", func(ctx context.Context, c console.Client, args []string) (findings, error) {
			return oneStep(c.Retry(ctx, args[0]))
		}),
		consoleCommand("migrate ENTITY AREA", "Put an entity at the nearest free point inside an area of its room", areaMigrate),
	)
	return cmd
}

type areaStatusReport struct {
	areaReport
	Epoch          uint64  `json:"epoch"`
	Asleep         bool    `json:"asleep"`
	UptimeSeconds  float64 `json:"uptime_seconds"`
	Ticks          uint64  `json:"ticks"`
	CPU            float64 `json:"cpu"`
	MemoryMiB      float64 `json:"memory_mib"`
	MigrationsIn   uint64  `json:"migrations_in"`
	MigrationsOut  uint64  `json:"migrations_out"`
	UnfinishedJobs uint32  `json:"unfinished_jobs"`
}

func areaStatus(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	s, err := client.AreaStatus(ctx, args[0])
	if err != nil {
		return found, err
	}
	a := s.Area
	status := areaStatusReport{describeArea(a), s.Epoch, s.Asleep, s.UptimeSeconds, s.Ticks, s.Cpu, s.MemoryMib, s.MigrationsIn, s.MigrationsOut, s.UnfinishedJobs}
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
	found.table.Row("unfinished jobs", s.UnfinishedJobs)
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

type areaReport struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Room        string  `json:"room"`
	Host        string  `json:"host"`
	Online      bool    `json:"online"`
	Players     uint32  `json:"players"`
	MaxPlayers  uint32  `json:"max_players"`
	Entities    uint32  `json:"entities"`
	Load        float64 `json:"load"`
	TickMeanMs  float64 `json:"tick_mean_ms"`
	TickPeakMs  float64 `json:"tick_peak_ms"`
	HeldBack    string  `json:"held_back,omitempty"`
	AwaitsLevel bool    `json:"awaits_level,omitempty"`
}

func describeArea(a *schemas.AreaInfo) areaReport {
	return areaReport{a.Id, a.Name, a.Room, a.Host, a.Online, a.Players, a.MaxPlayers, a.Entities, a.Load, a.TickMeanMs, a.TickPeakMs, a.HeldBack, a.AwaitsLevel}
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
		found.table.Row(a.Id, a.Name, a.Room, a.Host, stateOf(a),
			fmt.Sprintf("%d/%d", a.Players, a.MaxPlayers), a.Entities, percent(a.Load))
	}
	found.value = list
	return list, found
}

func stateOf(a *schemas.AreaInfo) string {
	switch {
	case a.Online && a.AwaitsLevel:
		return "online, old level"
	case a.Online:
		return "online"
	case a.AwaitsLevel:
		return "awaits level"
	case a.HeldBack != "":
		return "held back"
	}
	return "offline"
}

func areaMigrate(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	entity, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return found, usagef("%q is not an entity's id", args[0])
	}
	found.value = map[string]string{"entity": args[0], "area": args[1]}
	found.table.Row(fmt.Sprintf("entity %d is in %s", entity, args[1]))
	return found, c.Migrate(ctx, entity, args[1])
}
