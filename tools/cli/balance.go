package cli

import (
	"context"
	"fmt"
	"strconv"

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
		consoleCommand("migrate ENTITY AREA", "Put an entity at the nearest free point inside an area of its room", areaMigrate),
	)
	return cmd
}

func hostCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "List and drain hosts"}
	cmd.AddCommand(
		consoleCommand("list", "List the hosts", hostList),
		consoleCommand("drain HOST", "Move every area off a host, and give it no more", hostDrain),
	)
	return cmd
}

type stepReport struct {
	Kind    string `json:"kind"`
	Room    string `json:"room"`
	Area    string `json:"area"`
	Name    string `json:"name"`
	Other   string `json:"other"`
	Host    string `json:"host"`
	Reason  string `json:"reason"`
	Applied bool   `json:"applied"`
}

func describeSteps(events ...*schemas.BalanceEvent) (steps []stepReport, found findings) {
	steps = []stepReport{}
	found.table.Row("STEP", "ROOM", "AREA", "HOST", "REASON")
	for _, e := range events {
		steps = append(steps, stepReport{e.Kind, e.Room, e.Area, e.Name, e.Other, e.Host, e.Reason, e.Applied})
		kind := e.Kind
		if !e.Applied {
			kind = "would " + kind
		}
		found.table.Row(kind, e.Room, e.Name, e.Host, e.Reason)
	}
	return steps, found
}

func oneStep(event *schemas.BalanceEvent, err error) (findings, error) {
	steps, found := describeSteps(event)
	found.value = steps[0]
	return found, err
}

func worldBalance(ctx context.Context, c console.Client, _ []string) (findings, error) {
	pass, err := c.Balance(ctx)
	steps, found := describeSteps(pass.Events...)
	if len(steps) == 0 {
		found = findings{}
		found.table.Row(fmt.Sprintf("nothing to do in mode %s", pass.Mode))
	}
	found.value = map[string]any{"mode": pass.Mode, "steps": steps}
	return found, err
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

type hostReport struct {
	ID        string  `json:"id"`
	Address   string  `json:"address"`
	CPU       float64 `json:"cpu"`
	MemoryMiB float64 `json:"memory_mib"`
	Areas     uint32  `json:"areas"`
	Load      float64 `json:"load"`
	Draining  bool    `json:"draining"`
}

func hostList(ctx context.Context, c console.Client, _ []string) (found findings, err error) {
	hosts, err := c.Hosts(ctx)
	list := []hostReport{}
	found.table.Row("ID", "ADDRESS", "STATE", "AREAS", "LOAD", "CPU", "MEMORY")
	for _, h := range hosts {
		list = append(list, hostReport{h.Id, h.Address, h.Cpu, h.MemoryMib, h.Areas, h.Load, h.Draining})
		state := "active"
		if h.Draining {
			state = "draining"
		}
		found.table.Row(h.Id, h.Address, state, h.Areas, percent(h.Load), percent(h.Cpu), fmt.Sprintf("%.0f MiB", h.MemoryMib))
	}
	found.value = list
	return found, err
}

func hostDrain(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	found.value = map[string]any{"id": args[0], "draining": true}
	found.table.Row(args[0] + " has no areas left")
	return found, c.Drain(ctx, args[0])
}
