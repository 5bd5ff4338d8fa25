package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const (
	defaultDevBots = 5
	maxDevBots     = bots.MaxCount
)

func devCommand(a app) *cobra.Command {
	cmd := &cobra.Command{Use: "dev", Short: "Run a whole world in this process", Args: exactArgs()}
	cmd.Long = `Runs NATS and all six services in this process, and prints a line starting "ready" with their
addresses once every area is online. A name is enough to log in, so this is for development only.
The world file is applied whenever it or one of its scripts or levels is saved.

From --port P, the gateway takes P, NATS P+1, login P+2 and the pages P+3.
The backend's routes take a free loopback port, or AREAMESH_BACKEND_LISTEN. Unless their key is set,
one is made and kept in backend.key, in the data folder.
With --listen, the dashboard needs AREAMESH_DASHBOARD_PASSWORD, or a password that is made and printed.
AREAMESH_NATS_URL names a NATS to use instead of the embedded one. The services' other variables
apply too, and AREAMESH_LOG_LEVEL defaults to warn.`
	options := dev.Options{Game: a.game, BuiltIn: a.builtInWorld, BuiltInFolder: a.builtInFolder, FromEnvironment: true, Dashboard: true}
	flags := cmd.Flags()
	flags.StringVar(&options.WorldFile, "world", "", "the world `file` (default built in)")
	flags.StringVar(&options.DataDir, "data", "", "the `folder` in which the world survives restarts (default temporary)")
	flags.BoolVar(&options.Force, "force", false, "start with the world file even if it harms what players own or have changed")
	flags.IntVar(&options.Hosts, "hosts", dev.DefaultHosts, "how many hosts to run")
	flags.IntVar(&options.Port, "port", dev.DefaultPort, "the first of four ports; 0 picks free ones")
	flags.StringVar(&options.Listen, "listen", "127.0.0.1", "the loopback or private `IP` address of the players' ports")
	bots := flags.Int("bots", defaultDevBots, "how many bots to run")
	syncs := addSync(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.NoSync = !*syncs
		options.NatsURL = os.Getenv("AREAMESH_NATS_URL")
		if flags.Changed("sync") && options.NatsURL != "" {
			return usagef("--sync cannot be used with AREAMESH_NATS_URL: that NATS decides when it syncs")
		}
		if err := checkDevFlags(options, *bots); err != nil {
			return err
		}
		return runDev(cmd, options, *bots)
	}
	return cmd
}

func checkDevFlags(options dev.Options, bots int) error {
	if _, err := dev.ParseListen(options.Listen); err != nil {
		return usagef("--listen: %w", err)
	}
	switch {
	case options.Hosts < 1 || options.Hosts > dev.MaxHosts:
		return usagef("--hosts: %d is not from 1 to %d", options.Hosts, dev.MaxHosts)
	case bots < 0 || bots > maxDevBots:
		return usagef("--bots: %d is not from 0 to %d", bots, maxDevBots)
	case options.DataDir != "" && options.NatsURL != "":
		return usagef("--data cannot be used with AREAMESH_NATS_URL: that NATS keeps the world's data")
	}
	return checkPort(options.Port, 0)
}

func runDev(cmd *cobra.Command, options dev.Options, bots int) (err error) {
	log, closeLog, err := openLog("warn")
	if err != nil {
		return err
	}
	defer closeLog()
	options.Log = log
	options.Hung = func(hung *host.HungError) { printHung(cmd.ErrOrStderr(), hung) }
	access, err := proc.FromEnvironment[dashboard.Access]()
	if err != nil {
		return err
	}
	options.DashboardPassword, err = access.Password()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	world, err := dev.Start(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "ready world=%s gateway=%s nats=%s login=%s play=%s dashboard=%s backend=%s\n",
		world.Name, world.Gateway, natsbus.Redact(world.NatsURL), world.LoginURL, world.PagesURL, world.DashboardURL, world.BackendURL)
	fmt.Fprintf(cmd.ErrOrStderr(), "Open %s in a browser to play, and %s to watch.\n", world.PagesURL, world.DashboardURL)
	if world.GeneratedPassword != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "For this run, the dashboard takes any user name and the password %s\n", world.GeneratedPassword)
	}
	if world.BackendKeyFile != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "The backend's key is in %s\n", report.Text(world.BackendKeyFile))
	}
	var playing sync.WaitGroup
	playing.Go(func() { runDevBots(ctx, world.LoginURL, bots, log) })
	playing.Go(func() {
		if err := world.Watch(ctx, func(path string, err error) { printApplied(cmd, path, err) }); err != nil {
			log.Error("the world file is not being watched", "error", err)
		}
	})
	select {
	case <-ctx.Done():
	case err = <-world.Failed():
	}
	// The bots leave while the gateway can still hear them.
	cancel()
	playing.Wait()
	return cmp.Or(err, world.Close())
}

func printApplied(cmd *cobra.Command, path string, err error) {
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "applied", report.Text(path))
		return
	}
	printError(cmd.ErrOrStderr(), err)
	fmt.Fprintf(cmd.OutOrStdout(), "refused %s; the world runs on as it was\n", report.Text(path))
}

// runDevBots keeps count bots playing until ctx ends.
func runDevBots(ctx context.Context, loginURL string, count int, log *slog.Logger) {
	if count == 0 {
		return
	}
	result, err := bots.Run(ctx, bots.Options{LoginURL: loginURL, Count: count})
	if ctx.Err() != nil {
		err = nil
	}
	if err := cmp.Or(err, result.Err()); err != nil {
		log.Warn("not every bot kept playing", "error", err)
	}
}
