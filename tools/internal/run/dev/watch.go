package dev

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/levelcheck"
)

const watchInterval = 200 * time.Millisecond

// Watch applies the world file whenever it, one of its scripts or a file of its levels is saved, until ctx ends.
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
	files := &watchedFiles{paths: []string{path}, load: worldfile.LoadWithPaths}
	lastFailure := ""
	edited := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		// The import of a level may take seconds. It runs here, where no service waits for it.
		file, err := files.next(ctx)
		if errors.Is(err, errNothingNew) {
			continue
		}
		changed := false
		// Until the file is edited it is not applied: scene-room saw it at its start, and may have kept another on purpose.
		edited = edited || err != nil || catalog.Digest(file) != w.startedWith
		if err == nil && edited {
			var applied *schemas.Applied
			applied, err = client.ApplyWith(ctx, file, console.ApplyOptions{AsStart: true})
			changed = applied.GetChanged()
			if code := refusal.Code(err); code == refusal.Unavailable || code == refusal.Busy {
				files.tried = nil
			}
		}
		if changed {
			w.warn(levelcheck.Misplaced(file))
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
