package sceneroom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// peerTimeout is how long another copy may take to answer a ping. One that takes longer counts as running.
const peerTimeout = time.Second

// Development is set by the dev command, whose user edits the world file between runs.
type Development struct {
	// Try does what a host would, so that the file is in force before the first host starts.
	Try func(*worldfile.World) (*schemas.GameTypes, error)
	// Force is that of `world apply`.
	Force bool
}

// intentOfStart describes the file that a start brings.
func (c Config) intentOfStart() intent {
	want := intent{source: catalog.Named, by: "a start with " + c.WorldFile}
	if c.WorldFile == "" {
		want = intent{source: catalog.BuiltIn, by: "a start with the built-in world"}
	}
	if c.Development != nil {
		want.try = c.Development.Try
		want.force = c.Development.Force
	}
	return want
}

// start gives a new world its file. In a world that has one, it leaves that in force unless the file is plainly its successor.
func (s *service) start(ctx context.Context, file *worldfile.World, want intent) error {
	stored, err := catalog.ReadWorld(ctx, s.Store.Rooms)
	if _, unreadable := errors.AsType[worldfile.Problems](err); unreadable {
		return node.Fatal(err)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = catalog.WriteWorld(ctx, s.Store.Rooms, file, stored.HeaderFor(file, want.source), stored)
	case err != nil:
	case catalog.Digest(file) == stored.Header.Digest:
		err = s.noteSource(ctx, stored, want.source)
	default:
		return s.startWithAnother(ctx, stored, file, want)
	}
	if err != nil {
		return err
	}
	return s.followFile(ctx, file)
}

func (s *service) startWithAnother(ctx context.Context, stored catalog.StoredWorld, file *worldfile.World, want intent) error {
	if err := s.followFile(ctx, stored.World); err != nil {
		return err
	}
	reason := whyKeep(stored, file, want)
	if reason == "" {
		accompanied, err := s.anotherCopyRuns(ctx)
		if err != nil {
			return err
		} else if accompanied {
			reason = "another scene-room is running with it"
		}
	}
	if reason != "" {
		s.logKept(want, reason)
		return nil
	}
	if err := impact.Check(stored.World, file); err != nil {
		return node.Fatal(fmt.Errorf("the world file does not fit the stored world: %w", err))
	}
	if s.succeed(ctx, file, want) != nil {
		// Hosts may wait for this service to be ready, so it cannot wait for them.
		s.Go(func(ctx context.Context) {
			// This fails only when the service stops.
			_ = s.Await(ctx, "the checks of the new world file", func() error { return s.succeed(ctx, file, want) })
		})
	}
	return nil
}

// whyKeep returns why a start must leave the file in force as it is, or "".
func whyKeep(stored catalog.StoredWorld, file *worldfile.World, want intent) string {
	developing := want.try != nil
	switch {
	case stored.StartedWith(file):
		return "`world apply` has replaced this one"
	case want.source == catalog.BuiltIn && !stored.Header.BuiltIn:
		return "a built-in world replaces only a built-in one"
	case developing:
		return ""
	case !stored.StartedWith(stored.World):
		return "`world apply` put it in force"
	case stored.Replaced(file):
		return "it has replaced this one before"
	}
	return ""
}

// succeed puts a start's file in force as an apply would. It returns an error only if another try may do better.
func (s *service) succeed(ctx context.Context, file *worldfile.World, want intent) error {
	ctx, cancel := context.WithTimeout(ctx, bus.FileTimeout)
	defer cancel()
	stored, err := catalog.ReadWorld(ctx, s.Store.Rooms)
	if err != nil {
		return err
	}
	if catalog.Digest(file) != stored.Header.Digest {
		// An apply may have come since the last try.
		if reason := whyKeep(stored, file, want); reason != "" {
			s.logKept(want, reason)
			return nil
		}
		_, err := s.replace(ctx, stored, file, want)
		if refusal.Passing(err) {
			return err
		} else if err != nil {
			s.Log.Error("keeping the world file in force: the new one is refused", "offered_by", want.by, "reason", err)
			return nil
		}
	}
	return s.followFile(ctx, file)
}

func (s *service) logKept(want intent, reason string) {
	s.Log.Warn("keeping the world file in force, which `world apply` can replace", "offered_by", want.by, "reason", reason)
}

// anotherCopyRuns asks each copy that has a heartbeat, since the heartbeat of one that was killed lingers.
func (s *service) anotherCopyRuns(ctx context.Context) (bool, error) {
	entries, err := s.Store.Heartbeats.List(ctx, "")
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		beat, err := catalog.Decode[pb.Heartbeat](entry)
		if err != nil {
			return false, err
		}
		if beat.Service != s.Service {
			continue
		}
		if _, err := s.Conn.Request(s.Subjects.Ping(beat.Id), nil, peerTimeout); !errors.Is(err, nats.ErrNoResponders) {
			return true, nil
		}
	}
	return false, nil
}
