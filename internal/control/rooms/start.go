package rooms

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// peerTimeout is how long another copy may take to answer a ping. One that takes longer counts as running.
const peerTimeout = time.Second

// intentOfStart describes the file that a start brings.
func (c Config) intentOfStart() intent {
	want := intent{source: c.Source, by: "a start with " + c.Path, try: c.Try, force: c.Force}
	if c.Source == catalog.BuiltIn {
		want.by = "a start with the built-in world"
	}
	return want
}

// startWith gives a new world its file. In a world that has one, it leaves that in force unless the file is plainly its successor.
func (s *Service) startWith(ctx context.Context, file *worldfile.World, want intent) error {
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
	if _, unreadable := errors.AsType[worldfile.Problems](err); unreadable {
		return node.Fatal(err)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = s.storeFirst(ctx, stored, file, want)
	case err != nil:
	case catalog.Digest(file) == stored.Header.Digest:
		err = s.renewAtStart(ctx, stored, file, want)
	default:
		return s.startWithAnother(ctx, stored, file, want)
	}
	if err != nil {
		return err
	}
	return s.followFile(ctx, file)
}

// storeFirst gives a new world its levels, and then its file.
func (s *Service) storeFirst(ctx context.Context, none catalog.StoredWorld, file *worldfile.World, want intent) error {
	err := s.completeLevels(ctx, none, file, want)
	if refusal.Code(err) == refusal.Invalid {
		return node.Fatal(err)
	} else if err != nil {
		return err
	}
	return catalog.WriteWorld(ctx, s.node.Store.Rooms, file, none.HeaderFor(file, want.source), none)
}

// renewAtStart lets the service start even if it cannot repair a level, since only a running one can be given a better file.
func (s *Service) renewAtStart(ctx context.Context, stored catalog.StoredWorld, file *worldfile.World, want intent) error {
	err := s.renew(ctx, stored, file, want)
	if code := refusal.Code(err); code == refusal.Invalid || code == refusal.StorageFull {
		s.node.Log.Error("a level in force is not stored whole, so its areas wait", "reason", err)
		return nil
	}
	return err
}

// startWithAnother deals with a start whose file is not the one in force.
func (s *Service) startWithAnother(ctx context.Context, stored catalog.StoredWorld, file *worldfile.World, want intent) error {
	if err := s.followFile(ctx, stored.World); err != nil {
		return err
	}
	reason := whyKeep(stored, file, want)
	if reason == "" {
		anotherRuns, err := s.anotherCopyRuns(ctx)
		if err != nil {
			return err
		} else if anotherRuns {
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
	if s.replaceAtStart(ctx, file, want) != nil {
		// Hosts may wait for this service to be ready, so it cannot wait for them.
		s.node.Go(func(ctx context.Context) {
			// This fails only when the service stops.
			_ = s.node.Await(ctx, "the checks of the new world file", func() error { return s.replaceAtStart(ctx, file, want) })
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

// replaceAtStart puts a start's file in force as an apply would. It returns an error only if another try may do better.
func (s *Service) replaceAtStart(ctx context.Context, file *worldfile.World, want intent) error {
	ctx, cancel := task.WithTimeout(ctx, bus.ApplyTimeout)
	defer cancel()
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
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
			s.node.Log.Error("keeping the world file in force: the new one is refused", "offered_by", want.by, "reason", err)
			return nil
		}
	}
	return s.followFile(ctx, file)
}

func (s *Service) logKept(want intent, reason string) {
	s.node.Log.Warn("keeping the world file in force, which `world apply` can replace", "offered_by", want.by, "reason", reason)
}

// anotherCopyRuns asks each copy that has a heartbeat, since the heartbeat of one that was killed lingers.
func (s *Service) anotherCopyRuns(ctx context.Context) (bool, error) {
	entries, err := s.node.Store.Heartbeats.List(ctx, "")
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		beat, err := catalog.Decode[pb.Heartbeat](entry)
		if err != nil {
			return false, err
		}
		if beat.Service != s.node.Service {
			continue
		}
		ping, cancel := task.WithTimeout(ctx, peerTimeout)
		_, err = s.node.Bus.Request(ping, bus.Message{Subject: s.node.Subjects.Ping(beat.Id)})
		cancel()
		if !errors.Is(err, bus.ErrNoResponders) {
			return true, nil
		}
	}
	return false, nil
}
