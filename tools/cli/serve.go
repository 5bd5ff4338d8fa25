package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/base/logrepeat"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/services/areasim"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
)

func serveCommand(a app) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run one service, as its own binary does, the dashboard, or NATS"}
	cmd.AddCommand(
		serviceCommand("gateway", "Terminate client connections", gateway.Run),
		serviceCommand("session", "Log players in and out", session.Run),
		serviceCommand("area-sim", "Run areas", func(ctx context.Context, config areasim.Config) error {
			config.Game = a.game
			return areasim.Run(ctx, config)
		}),
		serviceCommand("migration-router", "Drive migrations", migrationrouter.Run),
		serviceCommand("balancer", "Place areas on hosts", balancer.Run),
		serviceCommand("scene-room", "Hold the world file and open its rooms", func(ctx context.Context, config sceneroom.Config) error {
			config.BuiltIn = a.builtInWorld
			config.BuiltInFolder = a.builtInFolder
			return sceneroom.Run(ctx, config)
		}),
		dashboardCommand(),
		natsCommand(),
	)
	return cmd
}

func serviceCommand[C any](name, short string, run func(context.Context, C) error) *cobra.Command {
	var variables strings.Builder
	const row = "{{range .}}\n  {{usage_key .}}{{with usage_default .}}={{.}}{{end}}\n      {{usage_description .}}{{end}}"
	_ = envconfig.Usagef("AREAMESH", new(C), &variables, row)
	return &cobra.Command{
		Use: name, Short: short, Long: short + ". The service reads these variables:\n" + variables.String(), Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error { return proc.Serve(cmd.Context(), run) },
	}
}

// openLog returns the log that the environment describes, at the given level unless it names one.
// It counts the lines that repeat, as a service's does.
func openLog(level string) (*slog.Logger, func(), error) {
	config := proc.Defaults[proc.Config]()
	config.LogLevel = cmp.Or(os.Getenv("AREAMESH_LOG_LEVEL"), level)
	config.LogFile = os.Getenv("AREAMESH_LOG_FILE")
	config.LogFormat = os.Getenv("AREAMESH_LOG_FORMAT")
	if err := config.Validate(); err != nil {
		return nil, nil, err
	}
	log, closeLog, err := config.OpenLog()
	if err != nil {
		return nil, nil, err
	}
	log, flush := logrepeat.Wrap(log)
	return log, func() {
		flush()
		closeLog()
	}, nil
}
