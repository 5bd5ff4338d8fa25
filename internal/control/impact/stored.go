package impact

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// journalReaders bounds the journals that a survey reads at once.
const journalReaders = 8

// AddFromStore shows the survey the stored entities that it concerns. It reads journals rather than
// asking hosts, so it sees all that was acknowledged, in areas that are offline too.
// Whatever it cannot read is an error.
func (s *Survey) AddFromStore(ctx context.Context, from *store.Store) error {
	r := &surveyReader{store: from, survey: s, scenes: map[string]string{}, stowedAt: map[string]uint64{}}
	// An entity that migrates can slip between the reads of two holders. It is then in its
	// migration's record, which is removed only once the target has it, for the second round to find.
	for _, read := range []func(context.Context) error{r.readAreas, r.readVault, r.readMigrations, r.readAreas, r.readVault} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	return nil
}

type surveyReader struct {
	store *store.Store
	// scenes holds each room's scene.
	scenes map[string]string
	// stowedAt holds the epochs of the stowed areas that have been read. Their journals are the same while those are.
	stowedAt map[string]uint64
	// vaultRevision is how far the vault has been read.
	vaultRevision uint64
	// lock guards the survey while journals are read.
	lock   sync.Mutex
	survey *Survey
}

func (r *surveyReader) readAreas(ctx context.Context) error {
	rooms, err := catalog.ListMaps(ctx, r.store.Areas)
	if err != nil {
		return err
	}
	ctx, cancel := task.WithCancel(ctx)
	defer cancel()
	// The first failure stops the other readers, whose errors then say nothing.
	var failure error
	var failed sync.Once
	readers := task.Group{Limit: journalReaders}
	for _, room := range rooms {
		r.scenes[room.Room] = room.Scene
		if !r.survey.Concerns(room.Scene) {
			continue
		}
		for _, placed := range room.Areas {
			if r.isUnchanged(placed) {
				continue
			}
			readers.Go(ctx, func() error {
				if err := r.readArea(ctx, room, placed); err != nil {
					failed.Do(func() { failure = fmt.Errorf("area %s of room %s: %w", placed.Name, room.Room, err) })
					cancel()
				}
				return nil
			})
		}
	}
	_ = readers.Wait(ctx)
	return failure
}

func (r *surveyReader) readArea(ctx context.Context, room *pb.RoomMap, placed *pb.MapArea) error {
	if holdsNothing(placed) {
		return nil
	}
	history, err := journal.Read(ctx, r.store.Journal, placed.Id)
	if err != nil {
		if r.hasEnded(ctx, room.Room, placed.Id) {
			return nil
		}
		return err
	}
	stored, err := saved.Replay(history.Payloads())
	if err != nil {
		return err
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, e := range stored.Entities {
		r.survey.Add(e, Place{Room: room.Room, Scene: room.Scene})
	}
	return nil
}

// isUnchanged is true of a stowed area when it is asked about for the second time.
func (r *surveyReader) isUnchanged(a *pb.MapArea) bool {
	if a.State != pb.MapArea_STOWED {
		return false
	}
	known := r.stowedAt[a.Id] == a.Epoch
	r.stowedAt[a.Id] = a.Epoch
	return known
}

func holdsNothing(a *pb.MapArea) bool {
	return a == nil || a.State == pb.MapArea_OPENING || a.State == pb.MapArea_RETIRED
}

// hasEnded reports whether an area has retired since the maps were listed, so that its journal is rightly gone.
func (r *surveyReader) hasEnded(ctx context.Context, room, id string) bool {
	entry, err := r.store.Areas.Get(ctx, room)
	if err != nil {
		return errors.Is(err, store.ErrNotFound)
	}
	m, err := catalog.Decode[pb.RoomMap](entry)
	return err == nil && holdsNothing(geo.AreaByID(m, id))
}

// readVault holds one page at a time, since there may be millions of characters. A second call reads only what is new.
func (r *surveyReader) readVault(ctx context.Context) error {
	if !r.survey.ConcernsVault() {
		return nil
	}
	for {
		page, more, err := r.store.Players.Page(ctx, vault.KeyPrefix+">", r.vaultRevision)
		if err != nil {
			return fmt.Errorf("the vault: %w", err)
		}
		for _, entry := range page {
			if err := r.addCharacter(entry); err != nil {
				return err
			}
			r.vaultRevision = entry.Revision
		}
		if !more {
			return nil
		}
	}
}

func (r *surveyReader) addCharacter(entry store.Entry) error {
	if entry.Deleted {
		return nil
	}
	character, err := vault.Decode(entry)
	if err != nil {
		return err
	}
	if err := r.add(character.Resting, character.Room, true); err != nil {
		return fmt.Errorf("%s: %w", entry.Key, err)
	}
	return nil
}

func (r *surveyReader) readMigrations(ctx context.Context) error {
	entries, err := r.store.Migrations.List(ctx, "")
	if err != nil {
		return fmt.Errorf("the migrations: %w", err)
	}
	for _, entry := range entries {
		m, err := migration.Decode(entry)
		if err != nil {
			return err
		}
		for _, source := range m.Sources {
			if err := r.add(source.Release.GetState(), source.Holder.GetRoom(), false); err != nil {
				return fmt.Errorf("migration %s: %w", m.Id, err)
			}
		}
	}
	return nil
}

func (r *surveyReader) add(encoded [][]byte, room string, resting bool) error {
	return r.survey.AddStored(encoded, Place{Room: room, Scene: r.scenes[room], Resting: resting})
}
