package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/load/writelog"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// readTrees returns the players' trees in the journals, and counts those left out because they are migrating.
func readTrees(ctx context.Context, s *natsstore.Store) (trees []writelog.Tree, migrating int, err error) {
	histories, err := journal.ReadAll(ctx, s.Journal)
	if err != nil {
		return nil, 0, err
	}
	// The maps come second, since a retired area's journal may have been purged during the read.
	rooms, err := s.Areas.List(ctx, "")
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range rooms {
		room, err := catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return nil, 0, err
		}
		for _, a := range room.Areas {
			history, written := histories[a.Id]
			if !written || a.State == pb.MapArea_RETIRED {
				continue
			}
			stored, err := saved.Replay(history.Payloads())
			if err != nil {
				return nil, 0, fmt.Errorf("area %s: %w", a.Id, err)
			}
			standing, frozen, err := treesOf(a.Id, stored)
			if err != nil {
				return nil, 0, err
			}
			trees = append(trees, standing...)
			migrating += frozen
		}
	}
	return trees, migrating, nil
}

func treesOf(id string, stored saved.State) (trees []writelog.Tree, frozen int, err error) {
	for _, e := range stored.Entities {
		if e.Type != "spruce-tree" || e.Owner == "" || e.Hidden() {
			continue
		}
		if slices.ContainsFunc(stored.Last.GetEscrows(), func(escrow *pb.Escrow) bool { return slices.Contains(escrow.Entities, e.ID) }) {
			frozen++
			continue
		}
		tree := writelog.Tree{ID: e.ID, Owner: e.Owner, Area: id, X: e.Motion.Position.X, Z: e.Motion.Position.Z}
		if label := e.Trait("label"); label != nil {
			if err := json.Unmarshal(label.Value, &tree.Label); err != nil {
				return nil, 0, fmt.Errorf("the label of tree %d: %w", e.ID, err)
			}
		}
		trees = append(trees, tree)
	}
	return trees, frozen, nil
}

// spotCheck looks for lost writes before later ones cover them. If it cannot read, the next one will.
func (r *run) spotCheck(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	var trees []writelog.Tree
	writes := r.writes.During(func() { trees, _, _ = readTrees(ctx, r.store) })
	for i, text := range writelog.Reverted(writes, trees) {
		if r.lostWrites[i] == "" {
			r.lostWrites[i] = text
			r.progress("lost: %s", text)
		}
	}
}

// verify waits for the world to come to rest, and judges it.
func (r *run) verify(ctx context.Context) error {
	var counted audit.Result
	var found writelog.Findings
	// An audit that has to read again takes longer than a try is usually given.
	notAtRest := r.awaitTrying(ctx, patience/3, func(ctx context.Context) (err error) {
		counted, err = audit.Run(ctx, &r.store.Store)
		if err != nil {
			return err
		}
		trees, migrating, err := readTrees(ctx, r.store)
		if err != nil {
			return err
		}
		if counted.Pending > 0 || migrating > 0 {
			return fmt.Errorf("%d trees are frozen and %d migrations pending, first %q", migrating, counted.Pending, counted.PendingMigrations[:min(3, counted.Pending)])
		}
		found = writelog.Check(r.writes.Writes(), trees)
		return nil
	})
	maps.Copy(r.lostWrites, found.LostWrites)
	duplicates := map[uint64]string{}
	maps.Copy(duplicates, found.Duplicates)
	for _, d := range counted.DuplicateEntities {
		duplicates[d.Entity] = fmt.Sprintf("entity %d is %v", d.Entity, d.Places)
	}
	report := &r.report
	report.Entities = counted.Entities
	report.Duplicates = len(duplicates)
	report.Lost = counted.Lost
	report.AckedWritesLost = len(r.lostWrites)
	report.Problems = slices.Concat(report.Problems, slices.Sorted(maps.Values(duplicates)), slices.Sorted(maps.Values(r.lostWrites)))
	for _, c := range counted.LostCharacters {
		report.Problems = append(report.Problems, fmt.Sprintf("entity %d of player %s is lost", c.Entity, c.Player))
	}
	for _, id := range counted.MissingJournals {
		report.Problems = append(report.Problems, fmt.Sprintf("area %s has no journal", id))
	}
	return notAtRest
}
