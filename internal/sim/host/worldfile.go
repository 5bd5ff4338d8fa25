package host

import (
	"context"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/schemas"
)

// fittingFileWait is how long a starting host waits for a world file that fits its game.
const fittingFileWait = 10 * time.Second

// builder compiles each world file that comes in force, off the loop, and serves the manifest of its latest build.
type builder struct {
	host    *Host
	inForce func() *worldfile.World
	changed task.Signal
	// file is the last that was compiled, with or without success.
	file   *worldfile.World
	latest *Build
	// withdrawManifest stops serving the manifest of latest.
	withdrawManifest func()
}

// followWorldFile builds the world file in force, and then each later one.
func (h *Host) followWorldFile(ctx context.Context) (err error) {
	b := &builder{host: h}
	b.inForce, err = catalog.FollowWorld(ctx, h.Node, b.changed.Raise)
	if err != nil {
		return err
	}
	if err := b.buildFirst(ctx); err != nil {
		return err
	}
	h.build = b.latest
	h.Go(b.buildLater)
	return nil
}

// adopt puts a build in force in every area.
func (h *Host) adopt(build *Build) {
	h.build = build
	for _, room := range h.maps.Keys() {
		h.followMap(room)
	}
	h.readLevelsAhead()
}

func (b *builder) awaitAnotherFile(ctx context.Context) error {
	return b.changed.Until(ctx, func() bool { return b.inForce() != b.file })
}

// buildFirst gives a file that fits the game a moment to arrive. Only a host can try that file,
// so a world whose hosts all ended at once could never be given it.
func (b *builder) buildFirst(ctx context.Context) error {
	ctx, cancel := task.WithTimeout(ctx, fittingFileWait)
	defer cancel()
	for {
		_, err := b.build(ctx)
		if err == nil {
			return nil
		}
		b.host.Log.Warn("waiting for another world file: the one in force does not fit this game", "error", err)
		if b.awaitAnotherFile(ctx) != nil {
			return fmt.Errorf("the world file does not fit this game: %w", err)
		}
	}
}

func (b *builder) buildLater(ctx context.Context) {
	h := b.host
	for b.awaitAnotherFile(ctx) == nil {
		withdrawOldManifest, err := b.build(ctx)
		if err != nil {
			h.Log.Error("keeping the previous rules: the new world file does not fit this game", "error", err)
			// The scenes change all the same, since clients predict against their new geometry.
			b.latest = b.latest.withScenesOf(b.file)
		}
		next := b.latest
		h.loop.Post(func() {
			if withdrawOldManifest != nil {
				withdrawOldManifest()
			}
			h.adopt(next)
		})
	}
}

// build makes the file in force the latest build. If that has another manifest, it returns the function that withdraws the old one.
func (b *builder) build(ctx context.Context) (withdrawOldManifest func(), err error) {
	h := b.host
	b.file = b.inForce()
	next, err := h.config.Compile(h.config.Game, b.file)
	if err != nil {
		return nil, err
	}
	for _, line := range next.Rules.Printed {
		h.Log.Info("a script printed", "text", line.Text, "at", line.At)
	}
	if b.latest == nil || b.latest.manifestDigest != next.manifestDigest {
		withdraw, err := h.serveManifest(ctx, next)
		if err != nil {
			return nil, err
		}
		withdrawOldManifest = b.withdrawManifest
		b.withdrawManifest = withdraw
	}
	b.latest = next
	return withdrawOldManifest, nil
}

// serveManifest serves a manifest under its digest, since hosts may run different rules.
// It is a plain subscription, because an endpoint could never be removed.
func (h *Host) serveManifest(ctx context.Context, build *Build) (withdraw func(), err error) {
	manifest := build.manifest
	withdraw, err = h.Bus.Subscribe(h.Subjects.Manifest(build.manifestDigest), "hosts", func(m bus.Message) {
		if m.Reply != "" {
			h.Bus.Send(bus.Message{Subject: m.Reply, Data: manifest})
		}
	})
	// Gateways learn the digest over another connection. One that still asks too early asks again.
	_ = h.Bus.Flush(ctx)
	return withdraw, err
}

// serveTry tells scene-room whether the game can run a file, for one file at a time, until ctx ends.
func (h *Host) serveTry(ctx context.Context) error {
	var trying task.Lock
	return node.Handle(h.Node, "try", h.Subjects.Console("try"), func(request context.Context, offer *schemas.WorldFile) (*schemas.GameTypes, error) {
		if trying.Acquire(request) != nil {
			return nil, refusal.New(refusal.Busy, "the host is trying another world file")
		}
		defer trying.Release()
		// A large file may take longer than a request is given.
		ctx, cancel := task.WithTimeout(ctx, bus.FileTimeout)
		defer cancel()
		file, err := bus.FetchFile(ctx, h.Bus, h.Subjects, offer)
		if err != nil {
			return nil, err
		}
		return h.try(ctx, file)
	})
}
