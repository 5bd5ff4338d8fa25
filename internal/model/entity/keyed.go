package entity

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// ShardRoom is the room whose areas are the world's shards, and the name of its scene. No world file can have that name.
	ShardRoom = "_shards"
	// AlarmsType is the type of the pages in which a shard notes when its resting entities' timers are due.
	AlarmsType = "@alarms"
	// MaxKeyedBytes is MaxEntityBytes for a keyed entity.
	MaxKeyedBytes = 256 << 10
	// keyedMark is set in the id of every keyed entity. The world's counter never gets that far, and JavaScript still reads such an id exactly.
	keyedMark = 1 << 52
)

// IsKeyedID reports whether an id is a keyed entity's. Such an id finds nothing while the entity rests.
func IsKeyedID(id uint64) bool { return id>>52 == 1 }

// NewKeyed returns an empty keyed entity. id is from the world's counter.
func NewKeyed(id uint64, address *pb.Address) *Entity {
	return &Entity{ID: id | keyedMark, Type: address.Type, Keyed: &pb.Keyed{Key: address.Key}, Seed: xxhash.Sum64String(FormatAddress(address))}
}

// Address returns a keyed entity's address.
func (e *Entity) Address() *pb.Address { return &pb.Address{Type: e.Type, Key: e.Keyed.GetKey()} }

// FormatAddress gives TYPE/KEY. No type's name holds a slash, so no two addresses give the same text.
func FormatAddress(address *pb.Address) string { return address.GetType() + "/" + address.GetKey() }

// CheckKey refuses what cannot be the key of an entity of a type.
func CheckKey(kind, key string) error {
	switch {
	case key == "":
		return refusal.New(refusal.Invalid, "the key of a %s is empty", kind)
	case len(key) > MaxKeyBytes:
		return refusal.New(refusal.Invalid, "the key of a %s has %d bytes; the limit is %d", kind, len(key), MaxKeyBytes)
	case !utf8.ValidString(key):
		return refusal.New(refusal.Invalid, "the key of a %s is not UTF-8", kind)
	}
	return nil
}

// ShardID returns the area id of a shard, counting from 0. No other area can have it, as an id or as a name.
func ShardID(number int) string { return "_shard-" + strconv.Itoa(number) }

// ShardOf returns the shard that holds an address. The seed keeps players from choosing keys that all go to one.
func ShardOf(shards *pb.Shards, address *pb.Address) *pb.Holder {
	digest := sha256.Sum256(append(slices.Clip(shards.Seed), FormatAddress(placedAs(address))...))
	number := binary.BigEndian.Uint32(digest[:]) % shards.Count
	return &pb.Holder{Area: ShardID(int(number)), Room: ShardRoom}
}

// The roots of an index's boards have the type IndexPrefix NAME, and their other nodes that with IndexNodeSuffix.
const (
	IndexPrefix     = "index."
	IndexNodeSuffix = ".node"
)

// IsIndexType reports whether a type is that of an index's roots or other nodes.
func IsIndexType(name string) bool { return strings.HasPrefix(name, IndexPrefix) }

// placedAs returns the address that picks the shard for another. A node of an index whose key is ID/BOARD
// lives with that board's root, so that the messages between them need no migration.
func placedAs(address *pb.Address) *pb.Address {
	rootType, isNode := strings.CutSuffix(address.GetType(), IndexNodeSuffix)
	_, board, namesBoard := strings.Cut(address.GetKey(), "/")
	if isNode && namesBoard && IsIndexType(rootType) {
		return &pb.Address{Type: rootType, Key: board}
	}
	return address
}

// MaxBytes is the most that the entity may hold, with its attachments.
func (e *Entity) MaxBytes() int {
	if e.Keyed != nil {
		return MaxKeyedBytes
	}
	return MaxEntityBytes
}

func (e *Entity) errTooLarge() error {
	if e.Keyed != nil {
		return refusal.New(refusal.TooLarge, "this %s is full: a keyed entity holds at most %d KiB", e.Type, MaxKeyedBytes>>10)
	}
	return ErrTooLarge
}

// IsEmptyAs reports whether a keyed entity of a type has nothing that a new one would lack. Such a one does not exist.
func (e *Entity) IsEmptyAs(kind *Type) bool {
	return e.IsUnusedAs(kind) && !HoldsAnything(e.Keyed.Account)
}

// IsUnusedAs is IsEmptyAs for the game's part alone. It differs for an account that has characters or a ban.
func (e *Entity) IsUnusedAs(kind *Type) bool {
	if e.Keyed == nil || e.Keyed.Furnished || len(e.Timers) > 0 || e.Owner != "" || e.Audience != nil || e.Unknown != nil {
		return false
	}
	for _, trait := range e.Traits {
		if declared := kind.DeclaredTrait(trait.Name); declared == nil || !bytes.Equal(trait.Value, declared.Default) {
			return false
		}
	}
	return !slices.ContainsFunc(e.Records, func(r Record) bool { return r.Rows.Len() > 0 })
}
