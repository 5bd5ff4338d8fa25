package rooms

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// levelUpload is all the files that a world file's levels consist of, on their way into the store.
type levelUpload struct {
	files level.Files
	// lacking holds those of them that the store did not have whole. lock guards it while they are gathered.
	lacking map[level.Digest]bool
	lock    sync.Mutex
}

// gatherLevels finds each file of a world's levels: in the store, or else with the world file or its sender.
func (s *Service) gatherLevels(ctx context.Context, file *worldfile.World, want intent) (*levelUpload, error) {
	u := &levelUpload{files: level.Files{}, lacking: map[level.Digest]bool{}}
	anywhere := levelstore.Source(func(ctx context.Context, digest level.Digest) ([]byte, error) {
		data, err := levelstore.Read(ctx, s.node.Store.Levels, digest)
		if err != nil && !errors.Is(err, levelstore.ErrLacking) {
			return nil, refusal.New(refusal.Unavailable, "%v", err)
		}
		if err == nil {
			return data, nil
		}
		u.lock.Lock()
		u.lacking[digest] = true
		u.lock.Unlock()
		return s.obtainLevelFile(ctx, file, want, digest)
	})
	for _, name := range file.SceneNames() {
		index := file.Scenes[name].LevelDigest()
		if index.IsZero() {
			continue
		}
		if err := anywhere.Gather(ctx, index, u.files); err != nil {
			code := refusal.Invalid
			if _, refused := errors.AsType[*refusal.Error](err); refused || ctx.Err() != nil {
				code = refusal.Code(err)
			}
			return nil, refusal.New(code, "scenes.%s.level: %v", name, err)
		}
	}
	return u, nil
}

func (s *Service) obtainLevelFile(ctx context.Context, file *worldfile.World, want intent, digest level.Digest) ([]byte, error) {
	if data, brought := file.LevelFiles[digest]; brought {
		return data, nil
	}
	if want.offer != nil {
		data, err := bus.FetchLevelFile(ctx, s.node.Bus, s.node.Subjects, want.offer, digest)
		if !errors.Is(err, bus.ErrNotOffered) {
			return data, err
		}
	}
	return nil, fmt.Errorf("its file %s is not stored, and did not come with the world file; apply the world file from which the level is imported", digest)
}

// loadChangedLevels decodes the levels of the scenes that are new or have another geometry, as they were and as they will be.
// That also keeps a level which no host could run from coming into force.
func (s *Service) loadChangedLevels(ctx context.Context, old, file *worldfile.World, u *levelUpload) (scenery.Levels, error) {
	levels, files := scenery.Levels{}, maps.Clone(u.files)
	for _, name := range file.SceneNames() {
		was, now := old.Scenes[name], file.Scenes[name]
		if was != nil && impact.SameGeometry(was, now) {
			continue
		}
		if err := levels.Add(now, files); err != nil {
			return nil, refusal.New(refusal.Invalid, "%v", err)
		}
		if was.LevelDigest().IsZero() {
			continue
		}
		err := levelstore.From(s.node.Store.Levels).Gather(ctx, was.LevelDigest(), files)
		if store.Transient(err) {
			return nil, refusal.New(refusal.Unavailable, "nothing was changed, since the level in force cannot be read: %v", err)
		}
		if err == nil {
			err = levels.Add(was, files)
		}
		if err != nil {
			// It must be possible to replace a level that is lost.
			s.node.Log.Warn("the level in force cannot be read, so the new one is compared with none", "scene", name, "error", err)
		}
	}
	return levels, nil
}

// storeLevels writes the files that a new world file needs. inForce must have been read before, and the
// new file must then replace exactly that revision.
//
// Only the files of the world in force are safe from a sweep, so each other one is written even if it is there.
// levelsweep.go says why that is enough.
func (s *Service) storeLevels(ctx context.Context, inForce catalog.StoredWorld, u *levelUpload) error {
	if len(u.files) == 0 {
		return nil
	}
	// What is not known to be safe is just written.
	safe, _ := s.filesNeededBy(ctx, inForce.World)
	unsafe := slices.DeleteFunc(u.files.Digests(), func(digest level.Digest) bool { return safe[digest] && !u.lacking[digest] })
	err := levelstore.Each(ctx, unsafe, func(ctx context.Context, digest level.Digest) error {
		// The margin of room is for what keeps the world going.
		if s.node.Storage().State.LacksRoom() {
			return store.ErrFull
		}
		return levelstore.Write(ctx, s.node.Store.Levels, u.files[digest])
	})
	if errors.Is(err, store.ErrFull) {
		s.sweeper.hurry(u.lacking)
		return refusal.New(refusal.StorageFull, "nothing was changed, since the world's storage has no room for the level")
	}
	if err != nil {
		return refusal.New(refusal.Unavailable, "nothing was changed, since the level could not be stored: %v", err)
	}
	return nil
}

// completeLevels stores whatever is missing of the levels of a world file that is the first, or is in force already.
func (s *Service) completeLevels(ctx context.Context, inForce catalog.StoredWorld, file *worldfile.World, want intent) error {
	u, err := s.gatherLevels(ctx, file, want)
	if err != nil {
		return err
	}
	if inForce.World != nil && len(u.lacking) > 0 {
		s.node.Log.Warn("files of the levels in force are missing or damaged, and are stored again", "files", len(u.lacking))
	}
	return s.storeLevels(ctx, inForce, u)
}

// filesNeededBy names the files of a world's levels. With an error, it names only some of them.
func (s *Service) filesNeededBy(ctx context.Context, file *worldfile.World) (map[level.Digest]bool, error) {
	needed := map[level.Digest]bool{}
	for _, index := range file.LevelDigests() {
		contents, err := levelstore.From(s.node.Store.Levels).Contents(ctx, index)
		if err != nil {
			return needed, err
		}
		for _, digest := range contents {
			needed[digest] = true
		}
	}
	return needed, nil
}
