package levelstore

import (
	"context"
	"sync"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// atOnce is how many files are read or written side by side. With the size of a part, it bounds
// what a journal's append can find ahead of it on the same connection.
const atOnce = 8

// Source gives a file that it has checked against its digest.
type Source func(context.Context, level.Digest) ([]byte, error)

// From returns the source that reads a bucket.
func From(b store.Bucket) Source {
	return func(ctx context.Context, digest level.Digest) ([]byte, error) { return Read(ctx, b, digest) }
}

// Index reads a level's index.
func (s Source) Index(ctx context.Context, index level.Digest) (*schemas.LevelIndex, error) {
	data, err := s(ctx, index)
	if err != nil {
		return nil, err
	}
	return level.ParseIndex(data)
}

// Contents names all files of a level, with the index itself first.
func (s Source) Contents(ctx context.Context, index level.Digest) ([]level.Digest, error) {
	parsed, err := s.Index(ctx, index)
	if err != nil {
		return nil, err
	}
	return append([]level.Digest{index}, level.Contents(parsed)...), nil
}

// Gather adds to files what it lacks of a level. What it has read stays there after an error, so another call goes on from that.
func (s Source) Gather(ctx context.Context, index level.Digest, files level.Files) error {
	var lock sync.Mutex
	keeping := Source(func(ctx context.Context, digest level.Digest) (data []byte, err error) {
		lock.Lock()
		data, known := files[digest]
		lock.Unlock()
		if known {
			return data, nil
		}
		data, err = s(ctx, digest)
		if err != nil {
			return nil, err
		}
		lock.Lock()
		defer lock.Unlock()
		files[digest] = data
		return data, nil
	})
	contents, err := keeping.Contents(ctx, index)
	if err != nil {
		return err
	}
	return Each(ctx, contents, func(ctx context.Context, digest level.Digest) error {
		_, err := keeping(ctx, digest)
		return err
	})
}

// Each does some work for each file, for a few at a time. It starts no more after an error, and returns the first.
func Each(ctx context.Context, digests []level.Digest, work func(context.Context, level.Digest) error) error {
	starting, stop := task.WithCancel(ctx)
	defer stop()
	workers := task.Group{Limit: atOnce}
	for _, digest := range digests {
		if starting.Err() != nil {
			break
		}
		workers.Go(ctx, func() error {
			err := work(ctx, digest)
			if err != nil {
				stop()
			}
			return err
		})
	}
	if err := workers.Wait(ctx); err != nil {
		return err
	}
	return ctx.Err()
}
