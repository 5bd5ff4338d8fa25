package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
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
