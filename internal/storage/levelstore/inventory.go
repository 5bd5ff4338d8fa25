package levelstore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Inventory knows which parts a bucket holds, and since when each has been of no use. It keeps no values.
// It is for one task at a time.
type Inventory struct {
	bucket store.Bucket
	parts  map[string]*storedPart
	// cursor is the highest revision that has been read.
	cursor uint64
}

type storedPart struct {
	file     level.Digest
	revision uint64
	// unusedSince counts only if unused is set.
	unused      bool
	unusedSince time.Duration
}

// NewInventory returns an inventory that knows nothing yet.
func NewInventory(b store.Bucket) *Inventory {
	return &Inventory{bucket: b, parts: map[string]*storedPart{}}
}

// IsEmpty reports whether no part is known.
func (inv *Inventory) IsEmpty() bool { return len(inv.parts) == 0 }

// CatchUp reads what has been written since the last call. A part that was written again counts as new.
func (inv *Inventory) CatchUp(ctx context.Context) error {
	for {
		entries, more, err := inv.bucket.Page(ctx, "", inv.cursor)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			inv.cursor = entry.Revision
			delete(inv.parts, entry.Key)
			// A key of another form is a later release's, and is left alone.
			if file, err := fileOf(entry.Key); err == nil && !entry.Deleted {
				inv.parts[entry.Key] = &storedPart{file: file, revision: entry.Revision}
			}
		}
		if !more {
			return nil
		}
	}
}

// Unused notes which files are needed now. It returns the sorted keys of the parts that no call has found needed for as long as grace says.
func (inv *Inventory) Unused(needed map[level.Digest]bool, now time.Duration, grace func(level.Digest) time.Duration) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(inv.parts)) {
		part := inv.parts[key]
		if !part.unused {
			part.unusedSince = now
		}
		part.unused = !needed[part.file]
		if part.unused && now-part.unusedSince >= grace(part.file) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Remove removes parts that Unused has returned, except those that have been written again since CatchUp.
func (inv *Inventory) Remove(ctx context.Context, keys []string) error {
	for _, key := range keys {
		err := inv.bucket.Remove(ctx, key, inv.parts[key].revision)
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
		// After a conflict the part is gone already, or the next CatchUp finds its new revision.
		delete(inv.parts, key)
	}
	return nil
}
