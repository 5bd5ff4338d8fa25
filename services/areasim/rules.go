package areasim

import (
	"context"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/upload"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/schemas"
)

// maxManifestBytes keeps a manifest within a NATS message and a client's backlog.
const maxManifestBytes = 512 << 10

// fittingFileWait is how long a starting host waits for a world file that fits its game.
const fittingFileWait = 10 * time.Second

// edition is a world file with the rules that go with it.
type edition struct {
	// rulesFile is an earlier file than world while that does not fit the game.
	world, rulesFile *worldfile.World
	rules            *entity.Rules
	manifestDigest   uint64
	manifest         *nats.Subscription
}

// followWorld builds the rules of the world file in force, and then, away from the ticks, of each later one.
func (h *host) followWorld(ctx context.Context, game *entity.Rules) error {
	changes := catalog.NewChanges()
	inForce, err := catalog.FollowWorld(ctx, h.Node, changes.All)
	if err != nil {
		return err
	}
	latest, err := h.buildFirst(ctx, game, inForce, changes)
	if err != nil {
		return err
	}
	h.edition = latest
	h.Go(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changes.Wake():
			}
			file := inForce()
			if file == latest.world {
				continue
			}
			next, err := h.build(game, file, latest)
			if err != nil {
				h.Log.Error("keeping the previous rules: the new world file does not fit this game", "error", err)
				// The scenes change all the same, since clients predict against their new geometry.
				next, next.world = latest, file
			}
			latest = next
			h.post(func() { h.adopt(next) })
		}
	})
	return nil
}

// buildFirst gives a file that fits the game a moment to arrive. Only a host can try that file,
// so a world whose hosts all ended at once could never be given it.
func (h *host) buildFirst(ctx context.Context, game *entity.Rules, inForce func() *worldfile.World, changes *catalog.Changes) (edition, error) {
	ctx, cancel := context.WithTimeout(ctx, fittingFileWait)
	defer cancel()
	for {
		first, err := h.build(game, inForce(), edition{})
		if err == nil {
			return first, nil
		}
		h.Log.Warn("waiting for another world file: the one in force does not fit this game", "error", err)
		select {
		case <-ctx.Done():
			return edition{}, fmt.Errorf("the world file does not fit this game: %w", err)
		case <-changes.Wake():
		}
	}
}

// compile returns a file's rules and their encoded manifest.
func compile(game *entity.Rules, file *worldfile.World) (*entity.Rules, []byte, error) {
	rules, err := content.Rules(game, file)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := proto.MarshalOptions{Deterministic: true}.Marshal(rules.Manifest())
	if len(manifest) > maxManifestBytes {
		err = fmt.Errorf("the list of types and traits for clients takes %d bytes; the limit is %d", len(manifest), maxManifestBytes)
	}
	return rules, manifest, err
}

// build also serves the manifest, under its digest, since hosts may run different rules.
func (h *host) build(game *entity.Rules, file *worldfile.World, previous edition) (edition, error) {
	rules, encoded, err := compile(game, file)
	if err != nil {
		return edition{}, err
	}
	for _, line := range rules.Printed {
		h.Log.Info("a script printed", "text", line.Text, "at", line.At)
	}
	next := edition{world: file, rulesFile: file, rules: rules, manifestDigest: xxhash.Sum64(encoded), manifest: previous.manifest}
	if next.manifest != nil && next.manifestDigest == previous.manifestDigest {
		return next, nil
	}
	// Not an endpoint, which could never be removed.
	next.manifest, err = h.Conn.QueueSubscribe(h.Subjects.Manifest(next.manifestDigest), "hosts", func(msg *nats.Msg) { _ = msg.Respond(encoded) })
	// Gateways learn the digest over another connection. One that still asks too early asks again.
	_ = h.Conn.FlushTimeout(time.Second)
	return next, err
}

func (h *host) adopt(next edition) {
	if next.manifest != h.manifest {
		_ = h.manifest.Unsubscribe()
	}
	h.edition = next
	h.changes.All()
}

// serveTry tells scene-room whether the game can run a file, for one file at a time.
func (h *host) serveTry(ctx context.Context, game *entity.Rules) error {
	turn := make(chan struct{}, 1)
	return node.Handle(h.Node, "try", h.Subjects.Console("try"), func(waiting context.Context, offer *schemas.WorldFile) (*schemas.GameTypes, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-waiting.Done():
			return nil, refusal.New(refusal.Busy, "the host is trying another world file")
		}
		ctx, cancel := context.WithTimeout(ctx, upload.Timeout)
		defer cancel()
		file, err := upload.Fetch(ctx, h.Bus, h.Subjects, offer)
		if err != nil {
			return nil, err
		}
		return Try(game, file)
	})
}

// Try refuses a world file that a game cannot run, and otherwise describes the types that the two declare.
func Try(game *entity.Rules, file *worldfile.World) (*schemas.GameTypes, error) {
	rules, _, err := compile(game, file)
	if err == nil {
		err = content.CheckValues(rules, file)
	}
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%v", err)
	}
	return impact.Types(rules), nil
}
