package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// NoTrace names each place in a world's buckets, journals or shelf that holds one of the texts.
func NoTrace(ctx context.Context, s *store.Store, texts ...string) error {
	var problems []error
	look := func(place string, data []byte) {
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				problems = append(problems, fmt.Errorf("%s holds %q", place, text))
			}
		}
	}
	for _, bucket := range []store.Bucket{s.Players, s.Migrations, s.Areas, s.Rooms} {
		entries, err := bucket.List(ctx, "")
		problems = append(problems, err)
		for _, entry := range entries {
			look("the key "+entry.Key, append([]byte(entry.Key), entry.Value...))
		}
	}
	areas, err := s.Journal.Areas(ctx)
	problems = append(problems, err)
	for _, area := range areas {
		messages, err := s.Journal.Read(ctx, area)
		problems = append(problems, err)
		for _, message := range messages {
			// A chunk may be compressed.
			chunk, err := journal.Inspect(message.Data)
			problems = append(problems, err)
			look("the journal of "+area, chunk.Payload)
		}
	}
	var after uint64
	for {
		places, err := s.Shelf.Page(ctx, "", after)
		if err != nil || len(places) == 0 {
			return errors.Join(append(problems, err)...)
		}
		for _, place := range places {
			look("the shelf's "+place.Name, place.Data)
			after = place.Sequence
		}
	}
}
