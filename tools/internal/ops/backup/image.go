// Package backup copies a running world as of one instant, and puts such a copy into another NATS.
package backup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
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
	// resting may be nil if no entity rests.
	resting resting
	// levels may be nil if no scene has one.
	levels levelParts
}

// Close lets go of the files that hold the image's resting entities and levels.
func (im *Image) Close() {
	if im.resting != nil {
		_ = im.resting.Close()
	}
	if im.levels != nil {
		_ = im.levels.Close()
	}
}

func (im *Image) eachResting(visit func(name string, data []byte) error) error {
	if im.resting == nil {
		return nil
	}
	return im.resting.each(visit)
}

// indexResting reads the resting entities for an audit, unless they were indexed on their way in.
func (im *Image) indexResting() (*audit.Shelf, error) {
	if taken, ok := im.resting.(*spool); ok {
		return &taken.index, nil
	}
	index := &audit.Shelf{}
	return index, im.eachResting(func(name string, data []byte) error {
		// A blank would be restored without its time to live.
		if len(data) == 0 || index.Sequence(name) != 0 {
			return fmt.Errorf("the copy is damaged: the resting entity %.200q is blank, or there twice", name)
		}
		return index.Note(name, store.Message{Sequence: 1, Data: data})
	})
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
	// Keyed counts the keyed entities, awake or resting. Entities leaves them out.
	Keyed int `json:"keyed"`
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
	stored, err := catalog.ReadWorld(ctx, s.Rooms)
	if err != nil {
		return Summary{}, err
	}
	if err := im.checkLevels(stored.World); err != nil {
		return Summary{}, err
	}
	onShelf, err := im.indexResting()
	if err != nil {
		return Summary{}, err
	}
	result, err := audit.RunWith(ctx, s, onShelf)
	if err == nil {
		err = result.Err()
	}
	if err != nil {
		return Summary{}, fmt.Errorf("the copy fails its audit: %w", err)
	}
	summary := Summary{World: im.World, Taken: im.Taken, Rooms: len(im.maps), Areas: len(im.journals), Entities: result.Entities, Pending: len(im.migrations)}
	// To users the shards are neither a room nor areas.
	if entry, err := s.Areas.Get(ctx, entity.ShardRoom); err == nil {
		shards, _ := catalog.Decode[pb.RoomMap](entry)
		summary.Rooms--
		for _, shard := range shards.GetAreas() {
			summary.Areas -= min(len(im.journals[shard.Id]), 1)
		}
	}
	summary.Keyed = result.Keyed.Awake + result.Keyed.Resting
	for _, entry := range im.players {
		if strings.HasPrefix(entry.Key, vault.KeyPrefix) {
			summary.Characters++
		}
	}
	return summary, nil
}
