// Package levelstore keeps the files of levels in a bucket. A file is stored in parts, under HEX.0, HEX.1 and so on,
// where HEX is its digest. Whatever is read is checked against that, so any replica may answer.
package levelstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// ErrLacking means that a file is not in the store, or not whole, or damaged.
var ErrLacking = errors.New("not stored whole")

func partKey(digest level.Digest, number int) string {
	return digest.String() + "." + strconv.Itoa(number)
}

// fileOf returns the file that a key holds a part of.
func fileOf(key string) (level.Digest, error) {
	name, _, _ := strings.Cut(key, ".")
	return level.ParseDigest(name)
}

// Read returns a file. If the store does not hold exactly that, the error matches ErrLacking.
func Read(ctx context.Context, b store.Bucket, digest level.Digest) ([]byte, error) {
	if replicas, ok := b.(store.Peeker); ok {
		// A replica may be behind or down, so only its success counts.
		if data, err := readWith(ctx, replicas.Peek, digest); err == nil {
			return data, nil
		}
	}
	return readWith(ctx, b.Get, digest)
}

func readWith(ctx context.Context, get func(context.Context, string) (store.Entry, error), digest level.Digest) ([]byte, error) {
	var joiner level.Joiner
	for number := 0; ; number++ {
		entry, err := get(ctx, partKey(digest, number))
		if errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("the level file %s is %w: part %d is missing", digest, ErrLacking, number)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the level file %s: %w", digest, err)
		}
		data, err := joiner.Add(entry.Value)
		if err != nil || data != nil && level.DigestOf(data) != digest {
			return nil, fmt.Errorf("the level file %s is %w: it is damaged", digest, ErrLacking)
		}
		if data != nil {
			return data, nil
		}
	}
}

// Write stores a file. Each part gets a new revision, even if it was there already. That makes every
// removal fail which was decided on before.
func Write(ctx context.Context, b store.Bucket, data []byte) error {
	digest := level.DigestOf(data)
	if len(data) > level.MaxFileBytes {
		return fmt.Errorf("the level file %s is over %d MiB", digest, level.MaxFileBytes>>20)
	}
	for number, part := range level.Parts(data) {
		if err := writePart(ctx, b, partKey(digest, number), part); err != nil {
			return fmt.Errorf("storing the level file %s: %w", digest, err)
		}
	}
	return nil
}

func writePart(ctx context.Context, b store.Bucket, key string, part []byte) error {
	// Most parts are new, and so need no read first.
	_, err := b.Swap(ctx, key, part, 0)
	if !store.Transient(err) && !errors.Is(err, store.ErrConflict) {
		return err
	}
	// To Update, a nil value would mean that nothing is to be written.
	_, err = store.Update(ctx, b, key, func(store.Entry) ([]byte, error) { return append([]byte{}, part...), nil })
	return err
}
