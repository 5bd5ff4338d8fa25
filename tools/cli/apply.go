package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/levelcheck"
)

func worldApplyCommand() *cobra.Command {
	var dryRun, force bool
	var cmd *cobra.Command
	cmd = consoleCommand("apply FILE", "Put a world file, its scripts and its levels in force", func(ctx context.Context, client console.Client, args []string) (findings, error) {
		file, err := proc.Interruptible(ctx, func() (*worldfile.World, error) { return worldfile.Load(args[0]) })
		if err != nil {
			return findings{}, err
		}
		printWarnings(cmd.ErrOrStderr(), args[0], levelcheck.Misplaced(file))
		return worldApply(ctx, client, file, args[0], dryRun, force)
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what the file would remove or displace")
	cmd.Flags().BoolVar(&force, "force", false, "remove or displace even what players own or have changed")
	return cmd
}

func worldApply(ctx context.Context, client console.Client, file *worldfile.World, path string, dryRun, force bool) (findings, error) {
	if err := requireUpgraded(ctx, client); err != nil {
		return findings{}, err
	}
	if dryRun {
		return previewApply(ctx, client, file, path)
	}
	applied, err := client.ApplyWith(ctx, file, console.ApplyOptions{Force: force})
	if refusal.Code(err) == impact.NeedsForce {
		// A refusal has room for only the start of the list.
		found, listErr := previewApply(ctx, client, file, path)
		found.failure = err
		return found, listErr
	}
	if err != nil {
		return findings{}, err
	}
	found := describeApply(applied, true)
	if applied.Changed {
		found.table.Row("applied " + path)
	} else {
		found.table.Row(path + " is in force already")
	}
	return found, nil
}

func previewApply(ctx context.Context, client console.Client, file *worldfile.World, path string) (findings, error) {
	preview, err := client.Preview(ctx, file)
	if err != nil {
		return findings{}, err
	}
	found := describeApply(preview, false)
	switch {
	case !preview.Changed:
		found.table.Row(path + " is in force already")
	case preview.NeedForce > 0:
		found.table.Row(fmt.Sprintf("nothing was changed; %s needs --force for %d of these", path, preview.NeedForce))
	default:
		found.table.Row("nothing was changed; " + path + " can be applied")
	}
	return found, nil
}

type applyReport struct {
	// Changed is set if the file was put in force, and Differs if it was not the one in force before.
	Changed   bool           `json:"changed"`
	Differs   bool           `json:"differs"`
	Affected  uint32         `json:"affected"`
	NeedForce uint32         `json:"need_force"`
	Entities  []impactReport `json:"entities"`
}

type impactReport struct {
	ID         uint64     `json:"id,string"`
	Type       string     `json:"type"`
	Owner      string     `json:"owner"`
	Room       string     `json:"room"`
	Position   [3]float64 `json:"position"`
	Effect     string     `json:"effect"`
	Reason     string     `json:"reason"`
	NeedsForce bool       `json:"needs_force"`
}

func describeApply(answer *schemas.Applied, done bool) (found findings) {
	value := applyReport{
		Changed: answer.Changed && done, Differs: answer.Changed,
		Affected: answer.Affected, NeedForce: answer.NeedForce, Entities: []impactReport{},
	}
	if len(answer.Impacts) > 0 {
		found.table.Row("ENTITY", "TYPE", "OWNER", "ROOM", "POSITION", "EFFECT", "NEEDS FORCE", "WHY")
	}
	for _, e := range answer.Impacts {
		at := [3]float64{e.Position.GetX(), e.Position.GetY(), e.Position.GetZ()}
		value.Entities = append(value.Entities, impactReport{e.Entity, e.Type, e.Owner, e.Room, at, e.Effect, e.Reason, e.NeedsForce})
		needsForce := "no"
		if e.NeedsForce {
			needsForce = "yes"
		}
		found.table.Row(e.Entity, e.Type, e.Owner, e.Room, fmt.Sprintf("%.1f,%.1f,%.1f", at[0], at[1], at[2]), e.Effect, needsForce, e.Reason)
	}
	if more := int(answer.Affected) - len(answer.Impacts); more > 0 {
		found.table.Row(fmt.Sprintf("and %d more", more))
	}
	found.value = value
	return found
}

// requireUpgraded keeps a file from a scene-room of release 0.1, which would apply it without asking what it destroys.
func requireUpgraded(ctx context.Context, client console.Client) error {
	stored, err := natsstore.Open(ctx, client.Conn, client.World)
	if err != nil {
		return err
	}
	if format, _ := stored.Formats(); format < store.Format {
		return fmt.Errorf("the world has format %d, whose services cannot say what a file would remove; upgrade it first, or use its own release's command", format)
	}
	return nil
}
