// Package cli is the areamesh command. A game gets every subcommand in a binary of its own with:
//
//	func main() { cli.Main(mygame.New(), worldFile) }
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// app is what a binary brings to the commands.
type app struct {
	game         *game.Game
	builtInWorld []byte
	// builtInFolder holds the files that builtInWorld names. It is nil if there are none.
	builtInFolder fs.FS
}

// Main runs the command line and exits: with 0 when done, 1 after a failure, 2 for wrong usage.
// builtInWorld is the text of the world file to use when none is named.
func Main(g *game.Game, builtInWorld []byte) {
	app{game: g, builtInWorld: builtInWorld}.main()
}

// MainFS is [Main] for a built-in world that names levels or scripts. files holds them and the world file, whose path is name:
//
//	//go:embed world.yaml levels scripts
//	var files embed.FS
//
//	func main() { cli.MainFS(mygame.New(), files, "world.yaml") }
func MainFS(g *game.Game, files fs.FS, name string) {
	text, folder, err := worldfile.ReadFS(files, name)
	if err != nil {
		printError(os.Stderr, fmt.Errorf("the built-in world: %w", err))
		os.Exit(exitFailed)
	}
	app{game: g, builtInWorld: text, builtInFolder: folder}.main()
}

func (a app) main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, rootCommand(a)))
}

func rootCommand(a app) *cobra.Command {
	root := &cobra.Command{
		Use: "areamesh", Short: "Run one seamless multiplayer world on many machines", Version: proc.Version,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(
		devCommand(a),
		serveCommand(a),
		checkCommand(a),
		botsCommand(),
		worldCommand(),
		areaCommand(),
		hostCommand(),
		shardCommand(),
		roomCommand(),
		accountCommand(),
		quarantineCommand(),
		entityCommand(),
		callCommand(),
		outboxCommand(),
		jobCommand(),
		auditCommand(),
		backupCommand(),
		restoreCommand(),
		recordCommand(),
		replayCommand(a),
		watchCommand(),
		benchCommand(),
		chaosCommand(a),
		secretsCommand(),
	)
	return root
}

func execute(ctx context.Context, root *cobra.Command) (status int) {
	root.InitDefaultCompletionCmd()
	// Whatever cobra refuses before a command runs is wrong usage.
	var ran bool
	wrapCommands(root, &ran)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !ran {
		printError(root.ErrOrStderr(), fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath()))
		return exitUsage
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("interrupted: %w", err)
	}
	printError(root.ErrOrStderr(), err)
	return exitFailed
}

// wrapCommands makes every command set ran and check the environment before it runs. A command that only
// groups others is made to fail, with a list of them.
func wrapCommands(cmd *cobra.Command, ran *bool) {
	if cmd.RunE == nil {
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = refuseGroup
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		*ran = true
		if err := proc.CheckEnvironment(); err != nil {
			return err
		}
		return run(cmd, args)
	}
	for _, sub := range cmd.Commands() {
		wrapCommands(sub, ran)
	}
}

func refuseGroup(group *cobra.Command, args []string) error {
	var names []string
	for _, sub := range group.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if len(args) == 0 {
		return usagef("name a command: %s", strings.Join(names, ", "))
	}
	return usagef("unknown command %q; choose from %s", args[0], strings.Join(names, ", "))
}

// exactArgs accepts exactly the named arguments.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usagef("missing %s", strings.Join(names[len(args):], " and "))
		case len(args) > len(names):
			return usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

type usageError struct{ error }

// usagef returns an error that exits with status 2.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// printError prints one line, or one for each mistake in a world file.
func printError(w io.Writer, err error) {
	if problems, ok := errors.AsType[worldfile.Problems](err); ok {
		for _, problem := range problems {
			fmt.Fprintln(w, report.Text(problem.String()))
		}
		return
	}
	fmt.Fprintln(w, "areamesh:", report.Text(strings.ReplaceAll(err.Error(), "\n", "; ")))
}
