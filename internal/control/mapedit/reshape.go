package mapedit

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Split cuts an area in two. half is the new half's id, which must never have been used.
// If this fails halfway the half stays opening, and is cleared away.
func Split(ctx context.Context, s *store.Store, at *pb.Holder, half, host string, cut balance.Cut, now time.Time) (revision uint64, err error) {
	if _, err := Try(ctx, s.Areas, at.Room, func(m *pb.RoomMap) error { return balance.OpenHalf(m, at.Area, half, cut) }); err != nil {
		return 0, err
	}
	err = journal.Create(ctx, s.Journal, half, saved.Genesis(nil))
	if err == nil {
		revision, err = Try(ctx, s.Areas, at.Room, func(m *pb.RoomMap) error { return balance.Split(m, at.Area, half, host, cut, now) })
	}
	if err != nil {
		_ = Abandon(ctx, s.Areas, at.Room, half)
	}
	return revision, err
}

// Declare makes a normal room's map match its scene. Entities follow by migration.
func Declare(ctx context.Context, s *store.Store, scene *worldfile.Scene, newID func() string, now time.Time) error {
	ids := map[string]string{}
	for _, name := range scene.AreaNames() {
		ids[name] = newID()
	}
	var added []string
	_, err := Try(ctx, s.Areas, scene.Name, func(m *pb.RoomMap) error {
		balance.OpenDeclared(m, scene, ids)
		added = nil
		byID := geo.AreasByID(m)
		for _, name := range scene.AreaNames() {
			if byID[ids[name]] != nil {
				added = append(added, ids[name])
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = ForEachJournal(ctx, added, func(id string) error { return journal.Create(ctx, s.Journal, id, saved.Genesis(nil)) })
	if err != nil {
		return err
	}
	_, err = Try(ctx, s.Areas, scene.Name, func(m *pb.RoomMap) error {
		if !balance.Declare(m, scene, ids, now) {
			return errors.New("the room's map changed meanwhile")
		}
		return nil
	})
	return err
}
