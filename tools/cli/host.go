package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func hostCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "List and drain hosts"}
	cmd.AddCommand(
		consoleCommand("list", "List the hosts", hostList),
		consoleCommand("drain HOST", "Move every area off a host, and give it no more", hostDrain),
	)
	return cmd
}

type hostReport struct {
	ID        string  `json:"id"`
	Address   string  `json:"address"`
	CPU       float64 `json:"cpu"`
	MemoryMiB float64 `json:"memory_mib"`
	Areas     uint32  `json:"areas"`
	Shards    uint32  `json:"shards"`
	Load      float64 `json:"load"`
	Draining  bool    `json:"draining"`
}

func hostList(ctx context.Context, c console.Client, _ []string) (found findings, err error) {
	hosts, err := c.Hosts(ctx)
	list := []hostReport{}
	found.table.Row("ID", "ADDRESS", "STATE", "AREAS", "LOAD", "CPU", "MEMORY", "SHARDS")
	for _, h := range hosts {
		list = append(list, hostReport{h.Id, h.Address, h.Cpu, h.MemoryMib, h.Areas, h.Shards, h.Load, h.Draining})
		state := "active"
		if h.Draining {
			state = "draining"
		}
		found.table.Row(h.Id, h.Address, state, h.Areas, percent(h.Load), percent(h.Cpu), fmt.Sprintf("%.0f MiB", h.MemoryMib), h.Shards)
	}
	found.value = list
	return found, err
}

func hostDrain(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	found.value = map[string]any{"id": args[0], "draining": true}
	found.table.Row(args[0] + " has no areas left")
	return found, c.Drain(ctx, args[0])
}
