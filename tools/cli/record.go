package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

func recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "record FILE", Short: "Record a room to a new file, until interrupted", Args: exactArgs("FILE"),
		Long: `Records a room's feed and the world's events, and all that the room's areas consume.
Each of those areas pauses once at the start, as it does for a move to another host.
The file holds the room's whole state, hidden traits included, but of a JWT's claims only those that the game names.`,
	}
	t := addTarget(cmd)
	room := cmd.Flags().String("room", "", "the `id` of the room (default: that of the world's start scene)")
	shards := cmd.Flags().Bool("shards", false, "record the shards, which run keyed entities, instead of a room")
	cmd.MarkFlagsMutuallyExclusive("room", "shards")
	duration := cmd.Flags().Duration("duration", 0, "stop after this long, such as 60s")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *duration <= 0 && cmd.Flags().Changed("duration") {
			return usagef("--duration: %s is not above 0", *duration)
		}
		client, err := t.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Conn.Close()
		if *shards {
			*room = entity.ShardRoom
		} else {
			*room, err = roomToRecord(cmd.Context(), client, *room)
		}
		if err != nil {
			return err
		}
		found, err := record(cmd, client, *room, args[0], *duration)
		if err != nil {
			return err
		}
		return cmp.Or(t.print(cmd, found.value, &found.table), found.failure)
	}
	return cmd
}

func roomToRecord(ctx context.Context, client console.Client, room string) (string, error) {
	if room != "" {
		areas, err := client.Areas(ctx)
		if err == nil && !slices.ContainsFunc(areas, func(a *schemas.AreaInfo) bool { return a.Room == room }) {
			err = fmt.Errorf("there is no room %q", room)
		}
		return room, err
	}
	stored, err := natsstore.Open(ctx, client.Conn, client.World)
	if err != nil {
		return "", err
	}
	file, err := catalog.ReadWorld(ctx, stored.Rooms)
	if err != nil {
		return "", err
	}
	return file.Start, nil
}

func record(cmd *cobra.Command, client console.Client, room, path string, duration time.Duration) (found findings, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return found, fmt.Errorf("%s exists already; remove it or name another file", path)
	}
	if err != nil {
		return found, err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if duration > 0 {
		defer time.AfterFunc(duration, stop).Stop()
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "recording room %s; Ctrl-C stops\n", room)
	summary, err := recording.Capture(ctx, client, room, file)
	info, statErr := file.Stat()
	if err := cmp.Or(err, statErr, file.Sync(), file.Close(), disk.SyncFolder(filepath.Dir(path))); err != nil {
		return found, err
	}
	found.value = struct {
		Room  string `json:"room"`
		Bytes int64  `json:"bytes"`
		recording.Summary
	}{room, info.Size(), summary}
	found.table.Row("room", room)
	found.table.Row("seconds", fmt.Sprintf("%.1f", summary.Seconds))
	found.table.Row("messages", summary.Messages)
	found.table.Row("bytes", info.Size())
	if summary.Dropped > 0 {
		found.failure = fmt.Errorf("the recording has gaps: %s came faster than could be written", counted(summary.Dropped, "message"))
	} else if !summary.Taped {
		found.failure = errors.New("no host sent its areas' inputs, so the recording cannot be verified; are the room's areas online?")
	}
	return found, nil
}
