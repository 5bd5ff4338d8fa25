package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func replayCommand(a app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay FILE", Short: "Play a recording in the dashboard, or verify it", Args: exactArgs("FILE"),
		Long: `Plays a recording in the dashboard. It needs no running world.
With --verify it simulates the recording again with this program's game, and compares every tick.
It then exits with 1 at a difference, naming the first tick and entity, or if part cannot be verified.`,
	}
	verify := cmd.Flags().Bool("verify", false, "simulate again and compare, instead of playing")
	asJSON := cmd.Flags().Bool("json", false, "with --verify, print one JSON value")
	listen := cmd.Flags().String("listen", "127.0.0.1:0", "the `address` of the dashboard")
	cmd.MarkFlagsMutuallyExclusive("verify", "listen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*verify && *asJSON {
			return usagef("--json needs --verify")
		}
		if !*verify {
			return playRecording(cmd, args[0], *listen)
		}
		verdict, err := recording.Verify(cmd.Context(), args[0], a.game)
		if err != nil {
			return err
		}
		if *asJSON {
			return cmp.Or(report.JSON(cmd.OutOrStdout(), verdict), verdict.Err())
		}
		return cmp.Or(verdictTable(verdict).Print(cmd.OutOrStdout()), verdict.Err())
	}
	return cmd
}

func verdictTable(v recording.Verdict) *report.Table {
	table := &report.Table{}
	table.Row("room", v.Room)
	table.Row("seconds", fmt.Sprintf("%.1f", v.Seconds))
	table.Row("areas", v.Areas)
	table.Row("ticks that match", v.Ticks)
	if v.CutOff {
		table.Row("cut off", "the file is torn, and was read as far as it goes")
	}
	for _, gap := range firstFew(v.Gaps) {
		table.Row("gap", fmt.Sprintf("area %s, epoch %d, after tick %d", gap.Area, gap.Epoch, gap.AfterTick))
	}
	for _, id := range firstFew(v.Untaped) {
		table.Row("no inputs", "area "+id)
	}
	if v.OK {
		table.Row("result", "verified")
	}
	return table
}

// playRecording plays a file in the dashboard until the command is interrupted.
func playRecording(cmd *cobra.Command, path string, listen string) error {
	access, err := proc.FromEnvironment[dashboard.Access]()
	if err != nil {
		return err
	}
	access.DashboardListen = cmp.Or(listen, access.DashboardListen)
	log, closeLog, err := openLog("warn")
	if err != nil {
		return err
	}
	defer closeLog()
	board, extent, stop, err := dashboard.Replay(cmd.Context(), path)
	if err != nil {
		return err
	}
	defer stop()
	if extent.Flaw != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s; it plays as far as it goes\n", report.Text(path), extent.Shortfall())
	}
	return serveBoard(cmd, board, access, log)
}
