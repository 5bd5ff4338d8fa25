package natsstore

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func TestAScanThatEndedEarlyIsRepeatedThoughNothingMoreIsWritten(t *testing.T) {
	t.Parallel()
	const longestAbsence = time.Hour
	ctx := t.Context()
	b := get(Provision(ctx, natstest.Connect(t, natstest.Single(t)), "w", 0)).Areas.(*bucket)
	// missWrite returns a reader whose scan has found nothing, as if a deposed leader had answered it.
	missWrite := func(filter, key string) *reader {
		r := newReader(b, filter)
		get(r.catchUp(ctx, longestAbsence))
		get(store.Update(ctx, b, key, set("1")))
		r.filter = "nothing"
		get(r.catchUp(ctx, longestAbsence))
		r.filter = filter
		return r
	}
	finds := func(r *reader, key string) bool {
		get(r.catchUp(ctx, longestAbsence))
		_, found := r.live[key]
		return found
	}

	if !finds(missWrite(">", "whole"), "whole") {
		t.Error("a reader of all keys stays short of the bucket's end")
	}
	r := missWrite("a.>", "a.key")
	if finds(r, "a.key") {
		t.Error("a reader of some keys scans a quiet bucket each time")
	}
	r.scannedAt = r.scannedAt.Add(-longestAbsence)
	if !finds(r, "a.key") {
		t.Error("a reader of some keys has missed a write for good")
	}
}
