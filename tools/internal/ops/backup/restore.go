package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	writers       = 64
	writePatience = time.Minute
	// revisionGap is added to the last revision in the backup, so that new session numbers are also above
	// those that the old world gave out after the backup was taken.
	revisionGap = 1 << 32
)

// Restore audits an image and writes it into a NATS that does not hold the world. With a name,
// the world takes that one. replicas is as for natsstore.Provision.
func Restore(ctx context.Context, nc *nats.Conn, im *Image, name string, replicas int) (Summary, error) {
	return restore(ctx, nc, im, name, replicas, false)
}

// Replace is Restore, but NATS may hold a world of that name which no player has entered. A scene-room
// makes such a world if it starts before the restore.
func Replace(ctx context.Context, nc *nats.Conn, im *Image, name string, replicas int) (Summary, error) {
	return restore(ctx, nc, im, name, replicas, true)
}

func restore(ctx context.Context, nc *nats.Conn, im *Image, name string, replicas int, replace bool) (Summary, error) {
	im, err := im.named(ctx, cmp.Or(name, im.World))
	if err != nil {
		return Summary{}, err
	}
	summary, err := im.check(ctx)
	if err != nil {
		return Summary{}, err
	}
	if replace {
		if err := discardUnplayed(ctx, nc, im.World); err != nil {
			return Summary{}, err
		}
	}
	r, err := natsstore.BeginRestore(ctx, nc, im.World, replicas, im.LastRevision+revisionGap)
	if err != nil {
		return Summary{}, err
	}
	err = im.fill(ctx, &r.Store.Store, r.Append)
	if err == nil {
		err = im.fillShelf(ctx, r)
	}
	if err == nil {
		err = im.fillLevels(ctx, r.Levels)
	}
	if err == nil {
		err = r.Finish(ctx)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("the restore did not finish, so run it again: %w", err)
	}
	return summary, nil
}

func discardUnplayed(ctx context.Context, nc *nats.Conn, world string) error {
	existing, err := natsstore.Open(ctx, nc, world)
	if errors.Is(err, store.ErrNotProvisioned) || errors.Is(err, natsstore.ErrRestoring) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := natsbus.FindProcess(ctx, nc, world); !errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("a service of the world %s is running or paused, or something else listens to its subjects; stop that first", world)
	}
	characters, err := existing.Players.List(ctx, vault.KeyPrefix+">")
	if err != nil {
		return err
	}
	if len(characters) > 0 {
		return fmt.Errorf("players have entered the world %s that NATS holds, so it is not replaced; restore into an empty NATS, or under another name", world)
	}
	return existing.Discard(ctx)
}

// named changes the one place where a world stores its name: the world file.
func (im *Image) named(ctx context.Context, name string) (*Image, error) {
	if name == im.World {
		return im, nil
	}
	s, err := (&Image{rooms: im.rooms}).inMemory(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := catalog.ReadWorld(ctx, s.Rooms)
	if err != nil {
		return nil, err
	}
	header := stored.HeaderRenamed()
	stored.Name = name
	if err := catalog.WriteWorld(ctx, s.Rooms, stored.World, header, stored); err != nil {
		return nil, err
	}
	renamed := *im
	renamed.World = name
	renamed.rooms, err = s.Rooms.List(ctx, "")
	return &renamed, err
}

type appender func(ctx context.Context, area string, data []byte, expected uint64) (uint64, error)

func (im *Image) fill(ctx context.Context, s *store.Store, add appender) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(writers)
	for id, messages := range im.journals {
		work.Go(func() (err error) {
			var sequence uint64
			for _, data := range messages {
				sequence, err = add(ctx, id, data, sequence)
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	for _, b := range im.buckets(s) {
		for _, entry := range *b.entries {
			work.Go(func() error { return put(ctx, b.in, entry) })
		}
	}
	return work.Wait()
}

func (im *Image) fillShelf(ctx context.Context, r *natsstore.Restoration) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(writers)
	err := im.eachResting(func(name string, data []byte) error {
		work.Go(func() error { return r.Shelve(ctx, name, data) })
		return ctx.Err()
	})
	return cmp.Or(work.Wait(), err)
}

// put creates a key. If that fails, as when its answer is lost, it writes the value whatever is there.
func put(ctx context.Context, b store.Bucket, entry store.Entry) error {
	if _, err := b.Swap(ctx, entry.Key, entry.Value, 0); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	_, err := store.Update(ctx, b, entry.Key, func(store.Entry) ([]byte, error) { return entry.Value, nil })
	return err
}
