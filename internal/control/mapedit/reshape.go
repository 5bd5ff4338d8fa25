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
