package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func backupCommand() *cobra.Command {
	var force bool
	cmd := consoleCommand("backup FILE", "Copy a world, as of one instant, into a file",
		func(ctx context.Context, client console.Client, args []string) (found findings, err error) {
			draft, err := backup.NewDraft(args[0], force)
			if err != nil {
				return found, err
			}
			defer draft.Discard()
			image, taken, err := draft.Take(ctx, client.Conn, client.World)
			if err != nil {
				return found, err
			}
			defer image.Close()
			size, err := draft.Save(image)
			found.value = struct {
				backup.Report
				File  string `json:"file"`
				Bytes int64  `json:"bytes"`
			}{taken, args[0], size}
			found.table = imageTable(taken.Summary)
			found.table.Row("migrations held", fmt.Sprintf("%d ms, %s", taken.HeldMs, counted(taken.Holds, "time")))
			found.table.Row("file", fmt.Sprintf("%s, %d bytes", args[0], size))
			return found, err
		})
	cmd.Long = `Copies a world into a file, and audits the copy. It needs NATS alone.
Players keep playing. Migrations wait for a moment, 2 s at the most.`
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Put a backup into a NATS that does not hold its world", Args: exactArgs("FILE"),
		Long: `Checks a backup, and writes it into a NATS that does not hold its world.
If a scene-room has made an empty world there first, stop the services and add --force.
Services wait until a restore is whole, and one that was cut short can be run again.`,
	}
	t := addTarget(cmd)
	cmd.Flags().Lookup("world-name").Usage = "the name to restore under (default AREAMESH_WORLD_NAME, else the backup's)"
	replicas := cmd.Flags().Int("replicas", 0, "copies of each stream (default 3 in a NATS cluster, else 1)")
	force := cmd.Flags().Bool("force", false, "replace a world of that name if no player has entered it and its services are stopped")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *replicas < 0 || *replicas > 5 {
			return usagef("--replicas: %d is not from 1 to 5", *replicas)
		}
		image, err := backup.Load(args[0])
		if err != nil {
			return err
		}
		defer image.Close()
		nc, err := natsbus.Connect(t.natsURL, "areamesh restore", slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		defer nc.Close()
		restore := backup.Restore
		if *force {
			restore = backup.Replace
		}
		summary, err := restore(cmd.Context(), nc, image, t.worldName, *replicas)
		if err != nil {
			return err
		}
		table := imageTable(summary)
		return t.print(cmd, summary, &table)
	}
	return cmd
}

func imageTable(s backup.Summary) (table report.Table) {
	table.Row("world", s.World)
	table.Row("taken", s.Taken.Format(time.RFC3339))
	table.Row("rooms", s.Rooms)
	table.Row("areas", s.Areas)
	table.Row("entities", s.Entities)
	table.Row("keyed entities", s.Keyed)
	table.Row("characters", s.Characters)
	table.Row("pending migrations", s.Pending)
	return table
}
