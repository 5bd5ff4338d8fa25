package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// backendUser is the NATS user that may only send commands and read outboxes.
const backendUser = "backend"

// target is the running world that a command talks to, and the form of the command's report.
// Its fields are checked and filled in by the time RunE is called.
type target struct {
	port              int
	natsURL, loginURL string
	// worldName is empty if the user left the choice to connect.
	worldName string
	json      bool
}

// addTarget gives a command --port, --nats, --login, --world-name and --json. It sets PreRunE.
func addTarget(cmd *cobra.Command) *target {
	t := &target{}
	flags := cmd.Flags()
	flags.IntVar(&t.port, "port", dev.DefaultPort, "the first port of a world on this machine")
	flags.StringVar(&t.natsURL, "nats", "", "the `URL` of the world's NATS (default from --port, else AREAMESH_NATS_URL)")
	flags.StringVar(&t.loginURL, "login", "", "the `URL` of the world's login (default from --port)")
	flags.StringVar(&t.worldName, "world-name", "", "the world, if NATS holds several (default AREAMESH_WORLD_NAME)")
	flags.BoolVar(&t.json, "json", false, "print one JSON value")
	cmd.PreRunE = func(*cobra.Command, []string) error { return t.resolve(flags.Changed("port")) }
	return t
}

func (t *target) resolve(portGiven bool) error {
	if err := checkPort(t.port, 1); err != nil {
		return err
	}
	source := "--nats"
	if t.natsURL == "" && !portGiven {
		source = "AREAMESH_NATS_URL"
		t.natsURL = os.Getenv("AREAMESH_NATS_URL")
	}
	t.natsURL = cmp.Or(t.natsURL, fmt.Sprintf("nats://127.0.0.1:%d", t.port+dev.NATSOffset))
	if err := natsbus.CheckURLs(t.natsURL); err != nil {
		return usagef("%s: %w", source, err)
	}
	t.loginURL = cmp.Or(strings.TrimRight(t.loginURL, "/"), fmt.Sprintf("http://127.0.0.1:%d", t.port+dev.LoginOffset))
	if u, err := url.Parse(t.loginURL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return usagef("--login: %q is not a URL such as http://127.0.0.1:27022", natsbus.Redact(t.loginURL))
	}
	t.worldName = cmp.Or(t.worldName, os.Getenv("AREAMESH_WORLD_NAME"))
	return nil
}

func checkPort(port, lowest int) error {
	if port < lowest || port > dev.MaxPort {
		return usagef("--port: %d is not from %d to %d", port, lowest, dev.MaxPort)
	}
	return nil
}

// connect finds the world. The caller closes the client's Conn.
func (t *target) connect(ctx context.Context) (console.Client, error) {
	return t.connectTo(ctx, t.chooseWorld)
}

// connectAsBackend is connect for the commands that backendUser may run too.
func (t *target) connectAsBackend(ctx context.Context) (console.Client, error) {
	return t.connectTo(ctx, func(ctx context.Context, nc *nats.Conn) (string, error) {
		if nc.Opts.User != backendUser {
			return t.chooseWorld(ctx, nc)
		}
		if !worldfile.ValidName(t.worldName) {
			return "", usagef("the NATS user %s may not list the worlds; name one with --world-name", backendUser)
		}
		return t.worldName, nil
	})
}

func (t *target) connectTo(ctx context.Context, choose func(context.Context, *nats.Conn) (string, error)) (console.Client, error) {
	nc, err := natsbus.Connect(t.natsURL, "areamesh console", slog.New(slog.DiscardHandler))
	if errors.Is(err, natsbus.ErrAccess) {
		return console.Client{}, err
	}
	if err != nil {
		return console.Client{}, fmt.Errorf("%w; is the world running?", err)
	}
	name, err := choose(ctx, nc)
	if err != nil {
		nc.Close()
		return console.Client{}, err
	}
	return console.Client{Conn: nc, World: name}, nil
}

func (t *target) chooseWorld(ctx context.Context, nc *nats.Conn) (string, error) {
	names, err := t.listWorlds(ctx, nc)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", fmt.Errorf("NATS at %s holds no world yet; scene-room creates it", natsbus.Redact(t.natsURL))
	case t.worldName == "" && len(names) > 1:
		return "", usagef("NATS holds the worlds %s; choose one with --world-name", strings.Join(names, ", "))
	case t.worldName != "" && !slices.Contains(names, t.worldName):
		return "", fmt.Errorf("NATS holds no world %q, only %s", t.worldName, strings.Join(names, ", "))
	}
	return cmp.Or(t.worldName, names[0]), nil
}

// listWorlds asks storage. If that does not answer soon, it settles for the worlds that are running,
// whose services can say what is wrong.
func (t *target) listWorlds(ctx context.Context, nc *nats.Conn) ([]string, error) {
	soon, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	names, err := natsstore.Worlds(soon, nc)
	if err == nil || errors.Is(err, natsstore.ErrOldServer) {
		return names, err
	}
	running, err := natsbus.OverhearWorlds(ctx, nc)
	if err == nil && len(running) > 0 && (t.worldName == "" || slices.Contains(running, t.worldName)) {
		return running, nil
	}
	return natsstore.Worlds(ctx, nc)
}

// print writes a command's report: value with --json, and otherwise the table.
func (t *target) print(cmd *cobra.Command, value any, table *report.Table) error {
	if t.json {
		return report.JSON(cmd.OutOrStdout(), value)
	}
	return table.Print(cmd.OutOrStdout())
}

// consoleCommand makes a command that connects to a world, asks, and prints what it found.
// use is the command's name followed by those of its arguments.
func consoleCommand(use, short string, ask func(context.Context, console.Client, []string) (findings, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: exactArgs(strings.Fields(use)[1:]...)}
	t := addTarget(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Conn.Close()
		found, err := ask(cmd.Context(), client, args)
		if err != nil {
			return err
		}
		return cmp.Or(t.print(cmd, found.value, &found.table), found.failure)
	}
	return cmd
}
