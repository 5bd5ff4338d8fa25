package cli

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func worldLocateCommand() *cobra.Command {
	var room string
	var at [3]float64
	cmd := consoleCommand("locate X Y Z", "Show the area that holds a position", func(ctx context.Context, client console.Client, _ []string) (findings, error) {
		area, err := client.Locate(ctx, room, &schemas.Vector{X: at[0], Y: at[1], Z: at[2]})
		list, found := describeAreas(area)
		found.value = list[0]
		return found, err
	})
	cmd.Flags().StringVar(&room, "room", "", "the `ROOM` (default the one in which players start)")
	// Cobra would take a negative coordinate for a flag.
	cmd.DisableFlagParsing = true
	cmd.Args = func(cmd *cobra.Command, raw []string) error {
		args, err := parseAroundNumbers(cmd.Flags(), raw)
		if err == nil {
			err = exactArgs("X", "Y", "Z")(cmd, args)
		}
		for i := 0; err == nil && i < len(at); i++ {
			text := strings.TrimSpace(args[i])
			at[i], err = strconv.ParseFloat(text, 64)
			if err != nil || math.IsNaN(at[i]) || math.IsInf(at[i], 0) {
				err = usagef("%q is not a coordinate", text)
			}
		}
		return err
	}
	return cmd
}

// parseAroundNumbers parses flags, and returns the arguments. A negative number gets a space in
// front, or it would be taken for a flag.
func parseAroundNumbers(flags *pflag.FlagSet, raw []string) ([]string, error) {
	spaced := make([]string, len(raw))
	for i, arg := range raw {
		spaced[i] = arg
		if _, err := strconv.ParseFloat(arg, 64); err == nil && arg[0] == '-' {
			spaced[i] = " " + arg
		}
	}
	err := flags.Parse(spaced)
	if help, _ := flags.GetBool("help"); help {
		err = pflag.ErrHelp
	}
	return flags.Args(), err
}
