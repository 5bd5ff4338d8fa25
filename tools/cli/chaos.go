package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/load/chaos"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func chaosCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "chaos", Short: "Break a world of its own, and check that it loses nothing", Args: exactArgs()}
	cmd.Long = `Starts three NATS nodes and two of each service on loopback, with bots that play the stock game.
It kills, terminates, pauses and cuts off one process after another, and splits, merges and moves areas.
Then it audits the world, and checks it against every write that the bots saw acknowledged.
It exits with 1 after a duplicate, a loss, or a world that does not recover, and then keeps the logs.`
	var options chaos.Options
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the faults and the bots' choices")
	flags.DurationVar(&options.Duration, "duration", time.Minute, "how long the faults go on")
	flags.IntVar(&options.Bots, "bots", 16, "how many bots play")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := options.Check(); err != nil {
			return usagef("--%w", err)
		}
		options.Areamesh, err = os.Executable()
		if err != nil {
			return err
		}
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
	return cmd
}

func chaosTable(r chaos.Report) *report.Table {
	table := &report.Table{}
	table.Row("faults", r.Faults)
	table.Row("splits, merges and moves", r.Reshapes)
	table.Row("handoffs", r.Handoffs)
	table.Row("duplicates", r.Duplicates)
	table.Row("lost", r.Lost)
	table.Row("acknowledged writes", r.AckedWrites)
	table.Row("acknowledged writes lost", r.AckedWritesLost)
	table.Row("recovery", fmt.Sprintf("p50 %d ms, max %d ms", r.RecoveryMs.P50, r.RecoveryMs.Max))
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
