package audit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// missingLevelFiles reads every file of the levels in force, and names those that are missing or damaged, sorted.
// Of a level whose index is among them, it can name no more.
func missingLevelFiles(ctx context.Context, s *store.Store) (missing []string, err error) {
	world, err := catalog.ReadWorld(ctx, s.Rooms)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var lock sync.Mutex
	note := func(digest level.Digest, err error) error {
		if !errors.Is(err, levelstore.ErrLacking) {
			return err
		}
		lock.Lock()
		defer lock.Unlock()
		missing = append(missing, digest.String())
		return nil
	}
	read := levelstore.From(s.Levels)
	for _, index := range world.LevelDigests() {
		contents, err := read.Contents(ctx, index)
		if err := note(index, err); err != nil {
			return nil, err
		}
		err = levelstore.Each(ctx, contents, func(ctx context.Context, digest level.Digest) error {
			_, err := read(ctx, digest)
			return note(digest, err)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing), nil
}
