package natsstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// restoringKey is in the metadata of a world's first stream until its restore is whole. Provision
// creates that stream first too, so of a restore and a scene-room only one gets to make the world.
const restoringKey = "areamesh.restoring"

// ErrRestoring means that a restore has begun and not finished.
var ErrRestoring = errors.New("a restore is under way or was cut short; if so, run it again")

// Restoration is a world that is being filled. Open and Provision refuse it until Finish.
type Restoration struct {
	*Store
	token string
}

// BeginRestore creates a world's streams, in place of what an unfinished restore left. Revisions
// in the players bucket start at firstRevision. replicas is as for Provision.
func BeginRestore(ctx context.Context, nc *nats.Conn, world string, replicas int, firstRevision uint64) (*Restoration, error) {
	if err := checkReplicas(replicas); err != nil {
		return nil, err
	}
	s, err := layout(nc, world)
	if err != nil {
		return nil, err
	}
	if err := CheckServers(ctx, nc); err != nil {
		return nil, err
	}
	r := &Restoration{Store: s, token: rand.Text()}
	if err := retry(ctx, provisionPatience, func(ctx context.Context) error { return r.begin(ctx, replicas, firstRevision) }); err != nil {
		return nil, fmt.Errorf("world %q: %w", world, err)
	}
	return r, nil
}

// Discard marks the world as an unfinished restore, so that the next restore may replace it. Services wait until that is done.
func (s *Store) Discard(ctx context.Context) error {
	return s.specs[0].reconfigure(ctx, func(config *jetstream.StreamConfig) { config.Metadata[restoringKey] = rand.Text() })
}

func (r *Restoration) begin(ctx context.Context, replicas int, firstRevision uint64) error {
	first, rest := r.specs[0], r.specs[1:]
	if _, _, err := first.check(ctx); !errors.Is(err, ErrRestoring) {
		for _, p := range r.specs {
			if _, err := p.describe(ctx); err == nil {
				return fmt.Errorf("NATS holds it already (stream %s); restore into an empty NATS before any scene-room starts there, or under another name; "+
					"--force replaces a world that no player has entered", p.name)
			} else if !errors.Is(err, store.ErrNotProvisioned) {
				return err
			}
		}
		first.config.Metadata = map[string]string{restoringKey: r.token}
		if err := first.create(ctx, replicas); err != nil {
			return err
		}
		if err := r.checkOwn(ctx); err != nil {
			return err
		}
	}
	// The first stream is emptied, not deleted, or a waiting scene-room would make a new world.
	copies, err := first.replicas(replicas)
	if err != nil {
		return err
	}
	err = first.reconfigure(ctx, func(config *jetstream.StreamConfig) {
		config.Metadata[restoringKey] = r.token
		config.Replicas = copies
		first.raiseFormat(config)
	})
	if err != nil {
		return err
	}
	if _, err := first.call(ctx, "PURGE", struct{}{}); err != nil {
		return err
	}
	for _, p := range rest {
		if _, err := p.send(ctx, nats.NewMsg("$JS.API.STREAM.DELETE."+p.name)); err != nil && !errors.Is(err, store.ErrNotProvisioned) {
			return err
		}
		if p.stream == &r.Players.(*bucket).stream {
			p.config.FirstSeq = firstRevision
		}
		if err := p.create(ctx, replicas); err != nil {
			return err
		}
	}
	return nil
}

// checkOwn fails unless the world's first stream still carries this restore's token.
func (r *Restoration) checkOwn(ctx context.Context) error {
	info, err := r.specs[0].info(ctx)
	if err == nil && info.Config.Metadata[restoringKey] != r.token {
		return errors.New("a scene-room or another restore took the world meanwhile")
	}
	return err
}

// Append adds a message to an area's journal exactly once, waiting out lost answers.
func (r *Restoration) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	return writeOnce(ctx, r.Journal.Append, r.Journal.Last, area, data, expected)
}

// Shelve does the same for a resting entity, whose place must hold nothing yet.
func (r *Restoration) Shelve(ctx context.Context, name string, data []byte) error {
	_, err := writeOnce(ctx, r.Shelf.Swap, r.Shelf.Get, name, data, 0)
	return err
}

type (
	writeAfter func(ctx context.Context, name string, data []byte, expected uint64) (uint64, error)
	readLast   func(ctx context.Context, name string) (store.Message, error)
)

func writeOnce(ctx context.Context, write writeAfter, read readLast, name string, data []byte, expected uint64) (sequence uint64, err error) {
	err = retry(ctx, provisionPatience, func(ctx context.Context) error {
		sequence, err = write(ctx, name, data, expected)
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		last, readErr := read(ctx, name)
		sequence = last.Sequence
		if readErr == nil && bytes.Equal(last.Data, data) {
			return nil
		}
		return err
	})
	return sequence, err
}

// Finish lets services have the world.
func (r *Restoration) Finish(ctx context.Context) error {
	if err := r.checkOwn(ctx); err != nil {
		return err
	}
	return retry(ctx, provisionPatience, func(ctx context.Context) error {
		return r.specs[0].reconfigure(ctx, func(config *jetstream.StreamConfig) { delete(config.Metadata, restoringKey) })
	})
}
