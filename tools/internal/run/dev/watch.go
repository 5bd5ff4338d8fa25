package dev

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

const watchInterval = 200 * time.Millisecond

// stamp changes when a file is saved. It is zero for one that is missing.
type stamp struct{ size, modified int64 }

func stampsOf(paths []string) []stamp {
	stamps := make([]stamp, len(paths))
	for i, path := range paths {
		if info, err := os.Stat(path); err == nil {
			stamps[i] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return stamps
}

// Watch applies the world file whenever it or one of its scripts is saved, until ctx ends.
// tell hears the file's path, with nil once it is in force or with the reason why it is not.
// For a built-in world, Watch returns at once.
func (w *World) Watch(ctx context.Context, tell func(path string, err error)) error {
	path := w.configs.SceneRoom.WorldFile
	if path == "" {
		return nil
	}
	nc, err := natsbus.Connect(w.NatsURL, "areamesh dev", slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer nc.Close()
	client := console.Client{Conn: nc, World: w.Name}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	// Nothing counts as tried at first: the file may have been saved since the world started.
	paths, lastFailure := []string{path}, ""
	var seen, tried []stamp
	edited := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		// An editor may save in several steps, so the files must hold still first.
		before := seen
		seen = stampsOf(paths)
		if !slices.Equal(seen, before) || slices.Equal(seen, tried) {
			continue
		}
		file, scripts, err := worldfile.LoadWithPaths(path)
		paths = append([]string{path}, scripts...)
		tried = seen
		changed := false
		// The start has dealt with the unedited file, and may have had reason to leave another in force.
		edited = edited || err != nil || catalog.Digest(file) != w.startedWith
		if err == nil && edited {
			var applied *schemas.Applied
			applied, err = client.ApplyWith(ctx, file, console.ApplyOptions{AsStart: true})
			changed = applied.GetChanged()
			if code := refusal.Code(err); code == refusal.Unavailable || code == refusal.Busy {
				tried = nil
			}
		}
		failure := ""
		if err != nil {
			failure = err.Error()
		}
		if ctx.Err() == nil && (changed || failure != lastFailure) {
			tell(path, err)
		}
		lastFailure = failure
	}
}
