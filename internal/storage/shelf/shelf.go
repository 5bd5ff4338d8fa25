// Package shelf reads and writes the keyed entities that rest. Each has a place of its own in a store.Shelf.
//
// An entity is written only over a sequence that Touch has returned, never over nothing. So a write that
// comes very late cannot bring back an entity that has been emptied since.
package shelf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// version is the first byte of what is stored. An encoded Entity follows.
const version = 1

var inSubjects = base64.RawURLEncoding

// TypeName is the first token of the names of a type's entities.
func TypeName(kind string) string { return inSubjects.EncodeToString([]byte(kind)) }

// Name returns the place of an address. Keys are players' text, so they are encoded.
func Name(address *pb.Address) string {
	return TypeName(address.Type) + "." + inSubjects.EncodeToString([]byte(address.Key))
}

// ParseName is the inverse of Name.
func ParseName(name string) (*pb.Address, error) {
	first, second, _ := strings.Cut(name, ".")
	kind, badType := inSubjects.DecodeString(first)
	key, badKey := inSubjects.DecodeString(second)
	if badType != nil || badKey != nil || len(kind) == 0 || len(key) == 0 {
		return nil, fmt.Errorf("%q is not the name of a keyed entity", name)
	}
	return &pb.Address{Type: string(kind), Key: string(key)}, nil
}

// Wrap returns what is stored for an encoded entity. For none, that is a blank.
func Wrap(entity []byte) []byte {
	if len(entity) == 0 {
		return nil
	}
	return append([]byte{version}, entity...)
}

// Unwrap is the inverse of Wrap.
func Unwrap(data []byte) ([]byte, error) {
	switch {
	case len(data) == 0:
		return nil, nil
	case data[0] > version:
		return nil, fmt.Errorf("%w: a resting entity has format %d, but this release reads up to format %d; upgrade areamesh",
			store.ErrNewerFormat, data[0], version)
	case data[0] != version || len(data) == 1:
		return nil, errors.New("a resting entity is damaged")
	}
	return data[1:], nil
}

// Touch reads an entity's place and stores the same again, or a blank if there was nothing. That proves that the read
// was current, and makes every write fail that is still on its way. It tries until it succeeds or ctx ends.
func Touch(ctx context.Context, shelf store.Shelf, address *pb.Address) (*pb.Shelved, error) {
	var backoff task.Backoff
	// The write exposes a stale read, so the first may be a cheap one.
	for read := shelf.Peek; ; read = shelf.Get {
		found, err := touchOnce(ctx, shelf, read, address)
		if !store.Transient(err) && !errors.Is(err, store.ErrConflict) {
			return found, err
		}
		if ended := backoff.Wait(ctx); ended != nil {
			return nil, fmt.Errorf("%w: %w", ended, err)
		}
	}
}

type reader = func(ctx context.Context, name string) (store.Message, error)

func touchOnce(ctx context.Context, shelf store.Shelf, read reader, address *pb.Address) (*pb.Shelved, error) {
	name := Name(address)
	stored, err := read(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	found := &pb.Shelved{Address: address}
	found.Entity, err = Unwrap(stored.Data)
	if err != nil {
		return nil, err
	}
	found.Sequence, err = shelf.Swap(ctx, name, stored.Data, stored.Sequence)
	return found, err
}

// Put writes an entity or a blank, once, and returns its new sequence.
func Put(ctx context.Context, shelf store.Shelf, put *pb.Shelved) (uint64, error) {
	return shelf.Swap(ctx, Name(put.Address), Wrap(put.Entity), put.Sequence)
}
