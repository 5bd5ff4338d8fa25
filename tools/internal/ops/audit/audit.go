// Package audit counts a world's entities across journals, the shelf, pending migrations and the vault.
// It only reads, and is right while the world runs.
package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/ops/cut"
)

const (
	maxRounds = 10
	// pendingChecks, a pause apart, outlast any migration that is making progress.
	pendingChecks = 10
	pause         = 100 * time.Millisecond
)

// Result is what an audit found. Its lists are never nil.
type Result struct {
	// Entities leaves out the keyed ones. Duplicates and Lost include them.
	Entities   int `json:"entities"`
	Duplicates int `json:"duplicates"`
	// Lost counts entities that were created, never removed, and found nowhere.
	Lost int `json:"lost"`
	// Pending counts migrations that stayed unfinished for about a second.
	Pending int `json:"pending"`
	// Unchecked counts characters that changed during too many rounds to be judged.
	Unchecked int `json:"unchecked"`

	DuplicateEntities []Duplicate `json:"duplicate_entities"`
	// LostCharacters are the lost entities whose ids are known. Of the others, areas keep only a count.
	LostCharacters []Character `json:"lost_characters"`
	// MissingJournals lists areas that are in a map and have no journal.
	MissingJournals   []string `json:"missing_journals"`
	PendingMigrations []string `json:"pending_migrations"`
	// MissingLevelFiles names the files of the levels in force that are not stored, or are damaged.
	MissingLevelFiles []string `json:"missing_level_files"`

	Keyed Keyed `json:"keyed"`
}

// Duplicate is an entity that exists more than once.
type Duplicate struct {
	Entity uint64   `json:"entity,string"`
	Places []string `json:"places"`
}

// Character is a player's entity.
type Character struct {
	Player string `json:"player"`
	Entity uint64 `json:"entity,string"`
}

// Err says what is wrong with the world, or returns nil. A pending migration is not wrong.
func (r Result) Err() error {
	switch {
	case r.Duplicates > 0 || r.Lost > 0:
		return fmt.Errorf("the audit found %d duplicated and %d lost", r.Duplicates, r.Lost)
	case r.Keyed.Misplaced > 0:
		return fmt.Errorf("the audit found %d keyed entities out of place: %s", r.Keyed.Misplaced, r.Keyed.Faults[0])
	case len(r.MissingJournals) > 0:
		return fmt.Errorf("the audit found no journal for %d of the areas", len(r.MissingJournals))
	case len(r.MissingLevelFiles) > 0:
		return fmt.Errorf("the audit found %d files of levels missing or damaged; apply the world file again, which stores them", len(r.MissingLevelFiles))
	}
	return nil
}

// Run audits a world, reading it again for as long as anything is in doubt.
func Run(ctx context.Context, s *store.Store) (Result, error) {
	result, err := RunWith(ctx, s, &Shelf{})
	if err != nil {
		return Result{}, err
	}
	missing, err := missingLevelFiles(ctx, s)
	if err != nil {
		return Result{}, fmt.Errorf("reading the levels: %w", err)
	}
	result.MissingLevelFiles = append(result.MissingLevelFiles, missing...)
	return result, nil
}

// RunWith is Run for a copy of a world whose resting entities are not in s, and have been noted in onShelf instead.
// It leaves levels out.
func RunWith(ctx context.Context, s *store.Store, onShelf *Shelf) (Result, error) {
	reader := cut.NewReader(s.Journal, onShelf)
	// With the bulk read ahead, little time passes between a round's two reads of the buckets.
	if err := reader.CatchUp(ctx); err != nil {
		return Result{}, fmt.Errorf("reading the world: %w", err)
	}
	var v verdict
	for {
		snap, err := read(ctx, s, reader)
		if err != nil {
			return Result{}, err
		}
		t, err := count(snap)
		if err != nil {
			return Result{}, err
		}
		v.add(t)
		if v.settled() || v.rounds == maxRounds {
			v.addKeyed(checkKeyed(snap, onShelf))
			break
		}
		if err := task.Sleep(ctx, pause); err != nil {
			return Result{}, err
		}
	}
	pending, err := lastingKeys(ctx, s.Migrations)
	if err != nil {
		return Result{}, fmt.Errorf("reading migrations: %w", err)
	}
	return v.result(pending), nil
}

// lastingKeys returns the keys that are there at every check.
func lastingKeys(ctx context.Context, bucket store.Bucket) (keys []string, err error) {
	for check := 1; ; check++ {
		entries, err := bucket.List(ctx, "")
		if err != nil {
			return nil, err
		}
		earlier := keys
		keys = nil
		for _, entry := range entries {
			if _, seen := slices.BinarySearch(earlier, entry.Key); seen || check == 1 {
				keys = append(keys, entry.Key)
			}
		}
		if len(keys) == 0 || check == pendingChecks {
			return keys, nil
		}
		if err := task.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
