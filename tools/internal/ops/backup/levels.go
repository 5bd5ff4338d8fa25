package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// levelWriters bounds the files of levels that a restore holds and writes at once.
const levelWriters = 8

// levelParts is the files of an image's levels, one after another, as level.Parts cuts them. They stay on disk.
// A file needs no name there, since that is the digest of its bytes.
type levelParts interface {
	eachPart(visit func(part []byte) error) error
	io.Closer
}

// levelSpool keeps the levels that a backup reads in a temporary file. It implements levelParts.
type levelSpool struct {
	folder string
	// lock guards the rest while files are read. file is nil until there is something to keep.
	lock sync.Mutex
	file *os.File
	// levels names the levels that the file holds whole.
	levels []level.Digest
}

// copyFrom makes the spool hold exactly a world's levels.
func (s *levelSpool) copyFrom(ctx context.Context, bucket store.Bucket, world *worldfile.World) error {
	wanted, read := world.LevelDigests(), levelstore.From(bucket)
	if slices.Equal(wanted, s.levels) {
		return nil
	}
	_ = s.Close()
	var all []level.Digest
	for _, index := range wanted {
		contents, err := read.Contents(ctx, index)
		if err != nil {
			return err
		}
		all = append(all, contents...)
	}
	slices.SortFunc(all, level.Digest.Compare)
	err := levelstore.Each(ctx, slices.Compact(all), func(ctx context.Context, digest level.Digest) error {
		data, err := read(ctx, digest)
		if err != nil {
			return err
		}
		return s.add(data)
	})
	if err != nil {
		_ = s.Close()
		return err
	}
	s.levels = wanted
	return nil
}

func (s *levelSpool) add(data []byte) (err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.file == nil {
		s.file, err = createUnnamed(s.folder, ".areamesh-levels-*")
		if err != nil {
			return err
		}
	}
	for _, part := range level.Parts(data) {
		if _, err := s.file.Write(appendFields(nil, "", part)); err != nil {
			return err
		}
	}
	return nil
}

func (s *levelSpool) eachPart(visit func(part []byte) error) error {
	if s.file == nil {
		return nil
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), bufferBytes)
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		_, part, err := readFields(in)
		if err != nil {
			return fmt.Errorf("reading the temporary file: %w", err)
		}
		if err := visit(part); err != nil {
			return err
		}
	}
}

// Close leaves the spool empty, and ready for use.
func (s *levelSpool) Close() error {
	file := s.file
	s.file = nil
	s.levels = nil
	return closeUnnamed(file)
}

// copyLevels reads the levels of the world file in an image. That needs no hold: a level never changes,
// and stays stored for catalog.LevelGrace after it is replaced.
func (c *copier) copyLevels(ctx context.Context, im *Image) error {
	s, err := (&Image{rooms: im.rooms}).inMemory(ctx)
	if err != nil {
		return err
	}
	stored, err := catalog.ReadWorld(ctx, s.Rooms)
	if err != nil {
		return err
	}
	im.levels = c.levels
	err = c.levels.copyFrom(ctx, c.store.Levels, stored.World)
	if errors.Is(err, levelstore.ErrLacking) {
		return fmt.Errorf("%w; apply the world file again, which stores it", err)
	}
	return err
}

func (im *Image) eachLevelPart(visit func(part []byte) error) error {
	if im.levels == nil {
		return nil
	}
	return im.levels.eachPart(visit)
}

func (im *Image) eachLevelFile(visit func(data []byte) error) error {
	var joiner level.Joiner
	return im.eachLevelPart(func(part []byte) error {
		data, err := joiner.Add(part)
		if err != nil || data == nil {
			return err
		}
		return visit(data)
	})
}

// checkLevels fails unless the image holds every file of a world's levels, each with its digest.
func (im *Image) checkLevels(world *worldfile.World) error {
	indexes := world.LevelDigests()
	needed, held := slices.Clone(indexes), map[level.Digest]bool{}
	err := im.eachLevelFile(func(data []byte) error {
		digest := level.DigestOf(data)
		held[digest] = true
		if !slices.Contains(indexes, digest) {
			return nil
		}
		index, err := level.ParseIndex(data)
		needed = append(needed, level.Contents(index)...)
		return err
	})
	if err != nil {
		return err
	}
	for _, digest := range needed {
		if !held[digest] {
			return fmt.Errorf("the copy is damaged: it lacks the level file %s", digest)
		}
	}
	return nil
}

func (im *Image) fillLevels(ctx context.Context, bucket store.Bucket) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(levelWriters)
	err := im.eachLevelFile(func(data []byte) error {
		work.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, writePatience)
			defer cancel()
			return levelstore.Write(ctx, bucket, data)
		})
		return ctx.Err()
	})
	return cmp.Or(work.Wait(), err)
}
