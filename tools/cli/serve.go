package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strings"

	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/services/areasim"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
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
		Use: name, Short: short, Long: short + ". The service reads these variables:\n" + variables.String(), Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return proc.Serve(cmd.Context(), run) },
	}
}

func natsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nats", Short: "Run a NATS server with JetStream", Args: takes()}
	cmd.Long = `Runs a NATS server with JetStream, and prints a line starting "ready" with its URL.
It needs either --data or --temporary.
It has no authentication: keep it on loopback or on a network that you trust.`
	var options natsd.Options
	flags := cmd.Flags()
	port := flags.Int("port", dev.DefaultPort, "the world's first port; NATS takes the next one, or with 0 any free one")
	flags.StringVar(&options.Host, "listen", "127.0.0.1", "the `IP` address to listen on")
	flags.StringVar(&options.DataDir, "data", "", "the `folder` to keep data in")
	temporary := flags.Bool("temporary", false, "keep nothing: every world is deleted when NATS exits")
	syncs := addSync(cmd)
	flags.StringVar(&options.Name, "name", "", "this node's name in its cluster")
	flags.StringVar(&options.ClusterName, "cluster-name", "", "the name that the cluster's nodes share")
	flags.IntVar(&options.ClusterPort, "cluster-port", 0, "the port that the other nodes connect to")
	flags.StringSliceVar(&options.Routes, "routes", nil, "the nodes' cluster addresses, as `host:port,...`")
	flags.StringVar(&options.ClusterAdvertise, "cluster-advertise", "", "behind a proxy, the `host:port` that other nodes are told; clients are then told none")
	cmd.MarkFlagsRequiredTogether("name", "cluster-name", "cluster-port", "routes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkPort(*port, 0); err != nil {
			return err
		}
		if *port != 0 {
			options.Port = *port + dev.NATSOffset
		}
		if flags.Changed("cluster-port") && (options.ClusterPort < 1 || options.ClusterPort > 65535) {
			return usagef("--cluster-port: %d is not from 1 to 65535", options.ClusterPort)
		}
		if options.DataDir == "" && !*temporary {
			return usagef("name a folder to keep the world in with --data, or accept with --temporary that it is deleted when NATS exits")
		}
		if options.DataDir != "" && *temporary {
			return usagef("--data and --temporary cannot be used together")
		}
		options.NoSync = !*syncs
		return serveNATS(cmd, options)
	}
	return cmd
}

// addSync adds the flag that every command with a NATS of its own has.
func addSync(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("sync", true, "put each write on disk before it is acknowledged, wherever data is kept; --sync=false turns that off")
}

func serveNATS(cmd *cobra.Command, options natsd.Options) error {
	ip, err := netip.ParseAddr(options.Host)
	if err != nil {
		return usagef("--listen: %q is not an IP address", options.Host)
	}
	log, closeLog, err := openLog("info")
	if err != nil {
		return err
	}
	defer closeLog()
	options.Log = log
	server, err := natsd.Start(options)
	if err != nil {
		return err
	}
	defer server.Close()
	if !ip.IsLoopback() {
		log.Warn("NATS has no authentication: whoever can reach it controls its worlds", "address", ip)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "ready nats=%s\n", server.URL())
	<-cmd.Context().Done()
	return nil
}

// openLog returns the log that the environment describes, at the given level unless it names one.
func openLog(level string) (*slog.Logger, func(), error) {
	config := proc.Defaults[proc.Config]()
	config.LogLevel, config.LogFile = cmp.Or(os.Getenv("AREAMESH_LOG_LEVEL"), level), os.Getenv("AREAMESH_LOG_FILE")
	config.LogFormat = os.Getenv("AREAMESH_LOG_FORMAT")
	if err := config.Validate(); err != nil {
		return nil, nil, err
	}
	return config.OpenLog()
}
