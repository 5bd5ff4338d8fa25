package rooms

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// intent says why a file is to be put in force, and what that may cost.
type intent struct {
	source catalog.Source
	// by names the cause, for the log.
	by            string
	dryRun, force bool
	// try, if set, stands in for a host.
	try func(*worldfile.World) (*schemas.GameTypes, error)
	// offer is the request that brought the file, if any. Its sender has the files of the levels.
	offer *schemas.WorldFile
}

// serveApply works on one file at a time, until ctx ends. A large one takes longer than other requests may.
func (s *Service) serveApply(ctx context.Context) error {
	handler := func(dryRun bool) func(context.Context, *schemas.WorldFile) (*schemas.Applied, error) {
		return func(waiting context.Context, offer *schemas.WorldFile) (*schemas.Applied, error) {
			if s.applying.Acquire(waiting) != nil {
				return nil, refusal.New(refusal.Busy, "another world file is being applied")
			}
			defer s.applying.Release()
			fetching, cancel := task.WithTimeout(ctx, bus.FileTimeout)
			defer cancel()
			file, err := bus.FetchFile(fetching, s.node.Bus, s.node.Subjects, offer)
			if err != nil {
				return nil, err
			}
			ctx, cancel := task.WithTimeout(ctx, bus.ApplyTimeout)
			defer cancel()
			want := intent{source: catalog.Applied, by: "world apply", dryRun: dryRun, force: offer.Force, offer: offer}
			if offer.AsStart {
				want.source = catalog.Named
			}
			return s.apply(ctx, file, want)
		}
	}
	return errors.Join(
		node.Handle(s.node, "apply", s.node.Subjects.Console("apply"), handler(false)),
		node.Handle(s.node, "preview", s.node.Subjects.Console("preview"), handler(true)),
	)
}

// apply puts a file in force in the running world, unless it fails a check.
func (s *Service) apply(ctx context.Context, file *worldfile.World, want intent) (*schemas.Applied, error) {
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
	if err != nil {
		return nil, err
	}
	if file.Name != stored.Name && file.Name != s.config.NameInFile {
		return nil, refusal.New(refusal.Invalid, "the file describes the world %s, but this is %s; a world's name cannot change", file.Name, stored.Name)
	}
	file.Name = stored.Name
	report := &schemas.Applied{}
	if catalog.Digest(file) != stored.Header.Digest {
		report, err = s.replace(ctx, stored, file, want)
	} else if !want.dryRun {
		err = s.renew(ctx, stored, file, want)
	}
	if err != nil || want.dryRun {
		return report, err
	}
	if err := s.followFile(ctx, file); err != nil {
		return nil, fmt.Errorf("the file is in force, but apply it again to finish: %w", err)
	}
	return report, nil
}

// renew deals with the file in force when it comes again. It repairs its levels, and records a source that later starts must respect.
func (s *Service) renew(ctx context.Context, stored catalog.StoredWorld, file *worldfile.World, want intent) error {
	if err := s.completeLevels(ctx, stored, file, want); err != nil {
		return err
	}
	header := stored.HeaderFor(stored.World, want.source)
	if want.source == catalog.BuiltIn || proto.Equal(header, stored.Header) {
		return nil
	}
	return catalog.WriteHeader(ctx, s.node.Store.Rooms, header, stored)
}

// replace is the one way in which a world's file changes.
func (s *Service) replace(ctx context.Context, stored catalog.StoredWorld, file *worldfile.World, want intent) (*schemas.Applied, error) {
	upload, err := s.gatherLevels(ctx, file, want)
	if err != nil {
		return nil, err
	}
	report, err := s.examine(ctx, stored.World, file, upload, want)
	if err != nil || want.dryRun {
		return report, err
	}
	if err := impact.Refusal(report); err != nil && !want.force {
		return nil, err
	}
	if err := s.storeLevels(ctx, stored, upload); err != nil {
		return nil, err
	}
	err = catalog.WriteWorld(ctx, s.node.Store.Rooms, file, stored.HeaderFor(file, want.source), stored)
	if errors.Is(err, store.ErrConflict) {
		return nil, refusal.New(refusal.Busy, "another world file was applied meanwhile")
	} else if err != nil {
		return nil, fmt.Errorf("the file may or may not be in force, so apply it again: %w", err)
	}
	// A warning, so that it is on record at every usual log level.
	s.node.Log.Warn("replaced the world file", "by", want.by, "was", fmt.Sprintf("%016x", stored.Header.Digest),
		"now", fmt.Sprintf("%016x", catalog.Digest(file)), "entities_affected", report.Affected, "harmed_by_force", report.NeedForce)
	return report, nil
}

// examine runs every check on a change, and says what it would do to the entities that exist.
func (s *Service) examine(ctx context.Context, old, file *worldfile.World, upload *levelUpload, want intent) (*schemas.Applied, error) {
	if err := errors.Join(impact.Check(old, file), s.config.CheckScripts(file)); err != nil {
		return nil, refusal.New(refusal.Invalid, "%v", err)
	}
	if err := s.checkScenesAreFree(ctx, old, file); err != nil {
		return nil, err
	}
	if err := s.checkMapsHaveRoom(ctx, file); err != nil {
		return nil, err
	}
	types, err := s.tryWithGame(ctx, file, want)
	if err != nil {
		return nil, err
	}
	levels, err := s.loadChangedLevels(ctx, old, file, upload)
	if err != nil {
		return nil, err
	}
	survey := impact.NewSurvey(old, file, types, levels)
	if err := survey.AddFromStore(ctx, s.node.Store); err != nil {
		return nil, refusal.New(refusal.Unavailable, "nothing was changed, since what the file would remove or displace is not known: %v", err)
	}
	report, err := survey.Report()
	if err != nil {
		return nil, refusal.New(refusal.Internal, "%v", err)
	}
	report.Changed = true
	return report, nil
}

// checkMapsHaveRoom refuses a file that would change so many of a room's areas at once that its map could not be stored.
func (s *Service) checkMapsHaveRoom(ctx context.Context, file *worldfile.World) error {
	for _, name := range file.SceneNames() {
		scene := file.Scenes[name]
		if scene.Kind != worldfile.Normal {
			continue
		}
		entry, err := s.node.Store.Areas.Get(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		m, err := catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return err
		}
		if err := mapedit.CheckDeclare(m, scene); err != nil {
			return err
		}
	}
	return nil
}

// tryWithGame asks a host, because only hosts have the game.
func (s *Service) tryWithGame(ctx context.Context, file *worldfile.World, want intent) (*schemas.GameTypes, error) {
	if want.try != nil {
		return want.try(file)
	}
	offer, withdraw, err := bus.OfferFile(ctx, s.node.Bus, s.node.Subjects, file)
	if err != nil {
		return nil, err
	}
	defer withdraw()
	types := &schemas.GameTypes{}
	err = bus.Call(ctx, s.node.Bus, s.node.Subjects.Console("try"), bus.FileTimeout, offer, types)
	if refusal.Code(err) == refusal.Unavailable {
		return nil, refusal.New(refusal.Unavailable, "no host could try the file with the game, so nothing was changed: %v", err)
	}
	return types, err
}
