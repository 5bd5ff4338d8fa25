package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/tools/internal/load/bench"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "bench", Short: "Measure what a world of its own costs under load", Args: exactArgs()}
	cmd.Long = `Starts NATS and the six services as separate processes on loopback, loads them with bots, and reports
the CPU and memory of all of them. The world is a flat square of areas with about --visible players in view;
the play pattern uses the stock game's world. It needs Linux.
It exits with 1 if a server process ended, or a bot could not connect or lost its connection.`
	var options bench.Options
	flags := cmd.Flags()
	flags.IntVar(&options.Players, "players", 200, "how many bots play")
	addPattern(cmd, &options.Pattern)
	flags.DurationVar(&options.Duration, "duration", 10*time.Second, "how long to measure, after a warm-up of up to 5s")
	flags.IntVar(&options.Hosts, "hosts", 1, "how many hosts to run")
	flags.IntVar(&options.Gateways, "gateways", 1, "how many gateways to run")
	flags.IntVar(&options.Areas, "areas", bench.DefaultAreas, "how many areas the square is cut into: 4, 16, 36 and so on to 4096")
	flags.IntVar(&options.Visible, "visible", bots.DefaultVisible, "how many players one sees, which sets the size of the square")
	flags.IntVar(&options.NPCs, "npcs", 0, "how many NPCs stream over a border")
	flags.BoolVar(&options.Split, "split", false, "split the fullest area halfway through")
	flags.IntVar(&options.SocketBuffer, "socket-buffer", 0, "the `bytes` that a gateway's sockets ask for; 212992 gives those of a stock kernel")
	flags.StringVar(&options.Profiles, "profiles", "", "a `folder` for each service's CPU and heap profile")
	serverCPUs := flags.String("server-cpus", "", "the CPUs of all server processes, as a `list` such as 0,2-3 (default any)")
	botCPUs := flags.String("bot-cpus", "", "the CPUs of the bots, as a `list` (default any)")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	syncs := addSync(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options.NoSync = !*syncs
		options.ServerCPUs, err = cluster.ParseCPUs(*serverCPUs)
		if err != nil {
			return usagef("--server-cpus: %w", err)
		}
		options.BotCPUs, err = cluster.ParseCPUs(*botCPUs)
		if err != nil {
			return usagef("--bot-cpus: %w", err)
		}
		if options.Visible == 0 {
			return usagef("--visible: 0 is not from 1 to %d", bench.MaxVisible)
		}
		if err := options.Check(); err != nil {
			return usagef("--%w", err)
		}
		options.Areamesh, err = os.Executable()
		if err != nil {
			return err
		}
		options.Progress = cmd.ErrOrStderr()
		result, err := bench.Run(cmd.Context(), options)
		switch {
		case result.Services == nil:
			return cmp.Or(err, result.Err())
		case *asJSON:
			return cmp.Or(report.JSON(cmd.OutOrStdout(), result), err, result.Err())
		}
		return cmp.Or(benchTable(result).Print(cmd.OutOrStdout()), err, result.Err())
	}
	return cmd
}

func benchTable(r bench.Report) *report.Table {
	table := botsTable(r.Report)
	cost := func(cpu, rss float64) string { return fmt.Sprintf("%.3f CPU-ms per player-second, %.0f MiB", cpu, rss) }
	table.Row("start", fmt.Sprintf("%.1f s until every area was online", r.StartSeconds))
	table.Row("tick", fmt.Sprintf("%s, %.1f Hz", percentiles(r.TickMs), r.TickHz))
	table.Row("freeze", percentiles(r.FreezeMs))
	table.Row("entity migrations", fmt.Sprintf("%.0f a second; %d migrations failed", r.EntityMigrationsPerS, r.MigrationsFailed))
	table.Row("feed fanout", fmt.Sprintf("%.2f", r.FeedFanout))
	table.Row("journal", fmt.Sprintf("%.0f bytes a second", r.JournalBytesPerS))
	table.Row("sockets", r.Sockets.String())
	table.Row("cores used", fmt.Sprintf("servers %.2f, bots %.2f", r.ServerCores, r.BotCores))
	table.Row("all servers", cost(r.CPUMsPerPlayerS, r.RSSMiB))
	for _, name := range slices.Sorted(maps.Keys(r.Services)) {
		table.Row("  "+name, cost(r.Services[name].CPUMsPerPlayerS, r.Services[name].RSSMiB))
	}
	return table
}
