package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

type dashboardConfig struct {
	NatsURL   string `split_words:"true" default:"nats://127.0.0.1:27021" desc:"NATS servers, separated by commas"`
	WorldName string `split_words:"true" desc:"The world to show; needed only if NATS holds several"`
	dashboard.Access
}

func dashboardCommand() (cmd *cobra.Command) {
	cmd = serviceCommand("dashboard", "Show the world in a browser", func(_ context.Context, config dashboardConfig) error {
		shared := proc.Defaults[proc.Config]()
		shared.NatsURL = config.NatsURL
		shared.WorldName = config.WorldName
		if err := shared.Validate(); err != nil {
			return err
		}
		log, closeLog, err := openLog("info")
		if err != nil {
			return err
		}
		defer closeLog()
		board, stop := dashboard.Follow(config.NatsURL, config.WorldName, log)
		defer stop()
		return serveBoard(cmd, board, config.Access, log)
	})
	return cmd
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

func serveBoard(cmd *cobra.Command, board *dashboard.Board, access dashboard.Access, log *slog.Logger) error {
	url, stop, err := board.Serve(access, log)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Fprintf(cmd.OutOrStdout(), "ready dashboard=%s\n", url)
	<-cmd.Context().Done()
	return nil
}
