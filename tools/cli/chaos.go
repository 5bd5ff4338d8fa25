package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/services/areasim"
	"github.com/areamesh/areamesh/tools/internal/load/chaos"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func chaosCommand(a app) *cobra.Command {
	cmd := &cobra.Command{Use: "chaos", Short: "Break a world of its own, and check that it loses nothing", Args: exactArgs()}
	cmd.Long = `Starts three NATS nodes and two of each service on loopback, with bots that play the stock game.
In rounds of overlapping faults it kills, terminates, pauses and cuts off services and up to all NATS nodes,
partitions the nodes, wipes one, makes their disks seem full, and has a Go hook hang. It also splits, merges and moves areas.
Then it audits the world, and checks it against every write that the bots saw acknowledged. In the stock game they
also bank and mail, and a backend sends grants: the goods must add up, and the outbox must equal what was placed.
It exits with 1 after a duplicate, a loss, or a world that does not recover, and then keeps the logs.`
	var options chaos.Options
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the faults and the bots' choices")
	flags.DurationVar(&options.Duration, "duration", time.Minute, "how long the faults go on")
	flags.IntVar(&options.Bots, "bots", 16, "how many bots play")
	flags.StringSliceVar(&options.Faults, "faults", nil, "only these `kinds` of fault, of "+strings.Join(chaos.Kinds(), ", "))
	flags.BoolVar(&options.KeepLogs, "keep-logs", false, "keep the logs and NATS's data even if the run passes")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := options.Check(); err != nil {
			return usagef("--%w", err)
		}
		options.Areamesh, err = os.Executable()
		if err != nil {
			return err
		}
		options.OtherGame = !chaos.IsStockGame(a.game, a.builtInWorld)
		options.Progress = cmd.ErrOrStderr()
		result, err := chaos.Run(cmd.Context(), options)
		switch {
		case err != nil && result.Faults == 0:
			return err
		case *asJSON:
			return cmp.Or(err, report.JSON(cmd.OutOrStdout(), result))
		}
		return cmp.Or(err, chaosTable(result).Print(cmd.OutOrStdout()))
	}
	cmd.AddCommand(chaosHostCommand(a))
	return cmd
}

// chaosHostCommand is how chaos starts its hosts. It is a command, not a setting, so that nothing can give a world's real
// hosts a hook that hangs.
func chaosHostCommand(a app) *cobra.Command {
	return &cobra.Command{
		Use: chaos.HostCommand + " KEY", Short: "Run a host for chaos, which hangs on a request with the key", Hidden: true, Args: exactArgs("KEY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			chaos.AddHangingHook(a.game, args[0])
			return proc.Serve(cmd.Context(), func(ctx context.Context, config areasim.Config) error {
				config.Game = a.game
				return areasim.Run(ctx, config)
			})
		},
	}
}

func chaosTable(r chaos.Report) *report.Table {
	table := &report.Table{}
	table.Row("faults", fmt.Sprintf("%d in %d rounds, %d of them overlapping", r.Faults, r.Rounds, r.Overlapping))
	for _, kind := range slices.Sorted(maps.Keys(r.FaultsByKind)) {
		table.Row("  "+kind, r.FaultsByKind[kind])
	}
	for _, missed := range firstFew(r.Missed) {
		table.Row("not counted", missed)
	}
	table.Row("splits, merges and moves", r.Reshapes)
	table.Row("handoffs", r.Handoffs)
	table.Row("duplicates", r.Duplicates)
	table.Row("lost", r.Lost)
	table.Row("acknowledged writes", r.AckedWrites)
	table.Row("acknowledged writes lost", r.AckedWritesLost)
	if g := r.Goods; g != nil {
		table.Row("grants", fmt.Sprintf("%d, with %d retries", g.Grants, g.GrantRetries))
		table.Row("banking", fmt.Sprintf("%d deposits, %d withdrawals", g.Deposits, g.Withdrawals))
		table.Row("mail", fmt.Sprintf("%d letters, %d of them emptied", g.Letters, g.Claims))
		table.Row("wood", fmt.Sprintf("%d given; %d spent, %d carried, %d in banks, %d in mail", g.Given, g.Spent, g.InInventories, g.InBanks, g.InMail))
		table.Row("outbox", fmt.Sprintf("%d items for %d placements", g.OutboxItems, g.Placements))
	}
	table.Row("recovery", fmt.Sprintf("p50 %d ms, max %d ms", r.RecoveryMs.P50, r.RecoveryMs.Max))
	table.Row("whole again", fmt.Sprintf("max %d ms", r.WholeAgainMaxMs))
	table.Row("processes that ended themselves", r.SelfEnds)
	for _, crash := range firstFew(r.Crashes) {
		table.Row("crash", crash)
	}
	for _, problem := range firstFew(r.Problems) {
		table.Row("problem", problem)
	}
	if r.Logs != "" {
		table.Row("logs", r.Logs)
	}
	return table
}
