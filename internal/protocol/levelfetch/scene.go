package levelfetch

import (
	"context"
	"fmt"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// getFile returns a file that matches its digest.
type getFile func(level.Digest) ([]byte, error)

// scene is a decoded geometry, which all loaders of one cache share while they are in it.
type scene struct {
	key level.Digest
	// loaders is under the cache's lock.
	loaders int

	opening task.Lock
	// contents is nil until the scene has been opened.
	contents atomic.Pointer[contents]
}

type contents struct {
	message  *schemas.Geometry
	geometry *motion.Geometry
	// These are nil without a level.
	level  *motion.Level
	pieces *pieces
}

// open gets the whole of a geometry that a gateway has sent, and its level's index, unless another loader has.
func (s *scene) open(ctx context.Context, sent *schemas.Geometry, get getFile) error {
	if err := s.opening.Acquire(ctx); err != nil {
		return err
	}
	defer s.opening.Release()
	if s.contents.Load() != nil {
		return nil
	}
	c := &contents{message: sent}
	if len(sent.Digest) > 0 {
		c.message = &schemas.Geometry{}
		if err := getMessage(get, sent.Digest, c.message); err != nil {
			return fmt.Errorf("the geometry: %w", err)
		}
	}
	c.geometry = geo.Geometry(c.message)
	if len(c.message.Level) > 0 {
		if err := c.openLevel(get); err != nil {
			return fmt.Errorf("the level's index: %w", err)
		}
	}
	s.contents.Store(c)
	return nil
}

func (c *contents) openLevel(get getFile) error {
	index := &schemas.LevelIndex{}
	if err := getMessage(get, c.message.Level, index); err != nil {
		return err
	}
	plan, err := level.Plan(index)
	if err != nil {
		return err
	}
	c.level, err = motion.NewLevel(plan)
	if err != nil {
		return err
	}
	c.geometry = c.geometry.WithLevel(c.level)
	c.pieces, err = listPieces(index, c.level)
	return err
}

func getMessage(get getFile, rawDigest []byte, into proto.Message) error {
	digest, err := level.DigestFrom(rawDigest)
	if err != nil {
		return err
	}
	data, err := get(digest)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, into)
}
