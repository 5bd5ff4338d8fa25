package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func botsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "bots", Short: "Load a running world with real UDP clients", Args: exactArgs()}
	cmd.Long = `Logs bots in, lets them play, logs them out and reports what they experienced.
The duration and the figures count from when all are in. Bots need only the login and the gateway;
outside dev, the world must allow guests, or --jwt must be given. They wait out the login's rate limit.
It exits with 1 if a bot could not connect or lost its connection, even if it then resumed.`
	t := addTarget(cmd)
	var options bots.Options
	flags := cmd.Flags()
	flags.IntVar(&options.Count, "count", 10, "how many bots to run")
	flags.DurationVar(&options.Duration, "duration", 10*time.Second, "how long they play; 0 is until interrupted")
	addPattern(cmd, &options.Pattern)
	flags.DurationVar(&options.Delay, "delay", 0, "the delay added to each datagram, each way")
	flags.DurationVar(&options.Jitter, "jitter", 0, "the most by which a delay is longer or shorter")
	flags.Float64Var(&options.LossPercent, "loss", 0, "the `percent` of datagrams lost, each way")
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the bots' choices and their links' faults")
	jwt := flags.Bool("jwt", false, "log in with JWTs, made from AREAMESH_JWT_SECRET or its _FILE, AREAMESH_JWT_ISSUER and AREAMESH_JWT_AUDIENCE")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := options.Check(); err != nil {
			return usagef("--%w", err)
		}
		// Otherwise the bots would go to the default port, whichever world that is.
		if flags.Changed("nats") && !flags.Changed("login") && !flags.Changed("port") {
			return usagef("--nats does not say where bots log in; give --login or --port")
		}
		if *jwt {
			settings, err := proc.FromEnvironment[auth.JWTSettings]()
			if err == nil {
				options.SignJWT, err = settings.Signer()
			}
			if err != nil {
				return usagef("--jwt: %w", err)
			}
		}
		options.LoginURL = t.loginURL
		options.Progress = cmd.ErrOrStderr()
		result, err := bots.Run(cmd.Context(), options)
		if err != nil && result.DurationSeconds == 0 {
			return err
		}
		return cmp.Or(t.print(cmd, result, botsTable(result)), err, result.Err())
	}
	return cmd
}

func botsTable(r bots.Report) *report.Table {
	table := &report.Table{}
	byReason := func(title string, counts map[string]int) {
		for _, reason := range slices.Sorted(maps.Keys(counts)) {
			table.Row(title+": "+reason, counts[reason])
		}
	}
	table.Row("connected", fmt.Sprintf("%d of %d", r.Connected, r.Count))
	if r.Waited > 0 {
		table.Row("queued", fmt.Sprintf("%d, and %d to the end", r.Waited, r.StillWaiting))
	}
	byReason("login failed", r.LoginFailures)
	table.Row("disconnects", r.Disconnects)
	byReason("disconnected", r.DisconnectReasons)
	table.Row("duration", fmt.Sprintf("%.1f s", r.DurationSeconds))
	table.Row("inputs", r.Inputs)
	table.Row("handoffs", r.Handoffs)
	table.Row("corrections", r.Corrections)
	table.Row("state rate", fmt.Sprintf("%.1f Hz, and %.1f in the worst second", r.StateHz, r.WorstStateHz))
	table.Row("others visible", fmt.Sprintf("%.1f", r.VisibleMean))
	table.Row("per client", fmt.Sprintf("%.0f B/s down, %.0f B/s up", r.DownBytesPerClientS, r.UpBytesPerClientS))
	table.Row("input ack", percentiles(r.InputAckMs))
	table.Row("handoff gap", percentiles(r.HandoffGapMs))
	if s := r.Sight; s != nil {
		table.Row("seen within 3 cm", fmt.Sprintf("%.1f%%; the nearest 20 at %.1f Hz", s.RightPercent, s.NearestHz))
	}
	byReason("done", r.Actions)
	byReason("refused", r.Refusals)
	return table
}

func percentiles(p bots.Percentiles) string {
	return fmt.Sprintf("p50 %.1f ms, p99 %.1f ms", p.P50, p.P99)
}

func addPattern(cmd *cobra.Command, pattern *string) {
	cmd.Flags().StringVar(pattern, "pattern", bots.DefaultPattern, "how they move: "+strings.Join(bots.Patterns(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("pattern", cobra.FixedCompletions(bots.Patterns(), cobra.ShellCompDirectiveNoFileComp))
}
