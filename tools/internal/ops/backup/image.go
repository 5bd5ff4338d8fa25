// Package backup copies a running world as of one instant, and puts such a copy into another NATS.
package backup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// Image is what a crash of every service at one instant would have left, less sessions and heartbeats.
type Image struct {
	header
	format                           byte
	maps, migrations, rooms, players []store.Entry
	// journals holds each area's messages in order.
	journals map[string][][]byte
}

type header struct {
	World string    `json:"world"`
	Taken time.Time `json:"taken"`
	// LastRevision of the players bucket bounds the session numbers that entities remember.
	LastRevision uint64 `json:"last_revision"`
}

// Summary describes an image.
type Summary struct {
	World      string    `json:"world"`
	Taken      time.Time `json:"taken"`
	Rooms      int       `json:"rooms"`
	Areas      int       `json:"areas"`
	Entities   int       `json:"entities"`
	Characters int       `json:"characters"`
	// Pending counts the migrations under way, which the restored world finishes.
	Pending int `json:"pending"`
}

// bucket pairs one of an image's buckets with its letter in a file and its place in a store.
type bucket struct {
	letter  byte
	entries *[]store.Entry
	in      store.Bucket
}

func (im *Image) buckets(s *store.Store) []bucket {
	return []bucket{{'a', &im.maps, s.Areas}, {'m', &im.migrations, s.Migrations}, {'r', &im.rooms, s.Rooms}, {'p', &im.players, s.Players}}
}

func (im *Image) inMemory(ctx context.Context) (*store.Store, error) {
	s := &store.Store{
		Areas: &memstore.Bucket{}, Migrations: &memstore.Bucket{}, Rooms: &memstore.Bucket{}, Players: &memstore.Bucket{},
		Journal: &memstore.Log{},
	}
	return s, im.fill(ctx, s, s.Journal.Append)
}

// check audits the image.
func (im *Image) check(ctx context.Context) (Summary, error) {
	s, err := im.inMemory(ctx)
	if err != nil {
		return Summary{}, err
	}
	if _, err := catalog.ReadWorld(ctx, s.Rooms); err != nil {
		return Summary{}, err
	}
	result, err := audit.Run(ctx, s)
	if err == nil {
		err = result.Err()
	}
	if err != nil {
		return Summary{}, fmt.Errorf("the copy fails its audit: %w", err)
	}
	summary := Summary{World: im.World, Taken: im.Taken, Rooms: len(im.maps), Areas: len(im.journals), Entities: result.Entities, Pending: len(im.migrations)}
	for _, entry := range im.players {
		if strings.HasPrefix(entry.Key, vault.KeyPrefix) {
			summary.Characters++
		}
	}
	return summary, nil
}
