package sceneroom

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/bus"
	"github.com/areamesh/areamesh/internal/proc"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/registry"
	"github.com/areamesh/areamesh/internal/stage"
	"github.com/areamesh/areamesh/internal/store"
	"github.com/areamesh/areamesh/internal/upload"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/schemas"
)

// serveApply works on one file at a time, until ctx ends. A large one takes longer than other requests may.
func (s *service) serveApply(ctx context.Context) error {
	turn := make(chan struct{}, 1)
	return proc.Handle(s.Process, "apply", s.Subjects.Console("apply"), func(waiting context.Context, offer *schemas.WorldFile) (*schemas.Applied, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-waiting.Done():
			return nil, refusal.New(refusal.Busy, "another world file is being applied")
		}
		ctx, cancel := context.WithTimeout(ctx, upload.Timeout)
		defer cancel()
		file, err := upload.Fetch(ctx, s.Conn, s.Subjects, offer)
		if err != nil {
			return nil, err
		}
		changed, err := s.apply(ctx, file)
		return &schemas.Applied{Changed: changed}, err
	})
}

// apply puts a file in force in the running world, unless it fails a check.
func (s *service) apply(ctx context.Context, file *world.World) (changed bool, err error) {
	stored, err := registry.ReadWorld(ctx, s.Store.Rooms)
	if err != nil {
		return false, err
	}
	if file.Name != stored.Name && file.Name != s.nameInFile {
		return false, refusal.New(refusal.Invalid, "the file describes the world %s, but this is %s; a world's name cannot change", file.Name, stored.Name)
	}
	file.Name = stored.Name
	if changed = registry.Digest(file) != stored.Header.Digest; changed {
		if err := s.replace(ctx, stored, file); err != nil {
			return false, err
		}
	}
	if err := s.openNormalRooms(ctx, file); err != nil {
		return changed, fmt.Errorf("the file is in force, but apply it again to finish: %w", err)
	}
	return changed, nil
}

func (s *service) replace(ctx context.Context, stored registry.StoredWorld, file *world.World) error {
	if err := checkChange(stored.World, file); err != nil {
		return refusal.New(refusal.Invalid, "%v", err)
	}
	if err := stage.Check(file); err != nil {
		return refusal.New(refusal.Invalid, "%v", err)
	}
	if err := s.tryOnHost(ctx, file); err != nil {
		return err
	}
	// StartedWith stays, so that a scene-room which restarts with its old file does not undo this one.
	err := registry.WriteWorld(ctx, s.Store.Rooms, file, stored.Header.StartedWith, stored)
	if errors.Is(err, store.ErrConflict) {
		return refusal.New(refusal.Busy, "another world file was applied meanwhile")
	} else if err != nil {
		return fmt.Errorf("the file may or may not be in force, so apply it again: %w", err)
	}
	s.Log.Info("applied a world file")
	return nil
}

// tryOnHost asks a host because only hosts have the game.
func (s *service) tryOnHost(ctx context.Context, file *world.World) error {
	offer, withdraw, err := upload.Offer(s.Conn, s.Subjects, file.JSON())
	if err != nil {
		return err
	}
	defer withdraw()
	err = bus.Call(ctx, s.Conn, s.Subjects.Console("try"), upload.Timeout, offer, nil)
	if refusal.Code(err) == refusal.Unavailable {
		return refusal.New(refusal.Unavailable, "no host could try the file with the game, so nothing was changed: %v", err)
	}
	return err
}
