package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func shardCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "shard", Short: "List and move the shards, which run keyed entities"}
	cmd.AddCommand(
		consoleCommand("list", "List the shards", shardList),
		consoleCommand("move SHARD HOST", "Give a shard, by its number, to another host", shardMove),
		consoleCommand("retry SHARD", "Run a shard that is held back, even on the last host", shardRetry),
	)
	return cmd
}

type shardReport struct {
	Number   int     `json:"number"`
	Host     string  `json:"host"`
	Online   bool    `json:"online"`
	Awake    uint32  `json:"awake"`
	Load     float64 `json:"load"`
	HeldBack string  `json:"held_back,omitempty"`
}

func shardList(ctx context.Context, c console.Client, _ []string) (found findings, err error) {
	shards, err := c.Shards(ctx)
	list := []shardReport{}
	found.table.Row("SHARD", "HOST", "STATE", "AWAKE", "LOAD")
	for number, s := range shards {
		list = append(list, shardReport{number, s.Host, s.Online, s.Entities, s.Load, s.HeldBack})
		found.table.Row(number, s.Host, stateOf(s), s.Entities, percent(s.Load))
	}
	found.value = list
	return found, err
}

func parseShard(text string) (uint32, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, usagef("%q is not a shard's number", text)
	}
	return uint32(number), nil
}

func shardMove(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	number, err := parseShard(args[0])
	if err != nil {
		return found, err
	}
	found.value = map[string]any{"number": number, "host": args[1]}
	found.table.Row(fmt.Sprintf("shard %d runs on %s", number, args[1]))
	return found, c.MoveShard(ctx, number, args[1])
}

func shardRetry(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	number, err := parseShard(args[0])
	if err != nil {
		return found, err
	}
	found.value = map[string]any{"number": number}
	found.table.Row(fmt.Sprintf("shard %d is no longer held back", number))
	return found, c.RetryShard(ctx, number)
}
