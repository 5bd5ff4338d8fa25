package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	worldKey   = "world"
	chunkBytes = 512 << 10
)

// LevelGrace is how long a replaced level stays stored and served, for the hosts, clients and backups that are still reading it.
const LevelGrace = 10 * time.Minute

func chunkKey(digest uint64, index int) string { return fmt.Sprintf("text.%x.%d", digest, index) }

// StoredWorld is the world file in force.
type StoredWorld struct {
	*worldfile.World
	Header   *pb.WorldFile
	Revision uint64
}

// ReadWorld returns the world in force. With store.ErrNotFound, Revision is what WriteWorld expects.
func ReadWorld(ctx context.Context, rooms store.Bucket) (StoredWorld, error) {
	entry, err := rooms.Get(ctx, worldKey)
	stored := StoredWorld{Revision: entry.Revision}
	if err != nil {
		return stored, fmt.Errorf("the world file: %w", err)
	}
	stored.Header, err = Decode[pb.WorldFile](entry)
	if err != nil {
		return stored, err
	}
	var text []byte
	for i := range int(stored.Header.Chunks) {
		chunk, err := rooms.Get(ctx, chunkKey(stored.Header.Digest, i))
		if err != nil {
			// Not wrapped: the world file exists, and has just been replaced.
			return stored, fmt.Errorf("part %d of the world file: %s", i, err.Error())
		}
		text = append(text, chunk.Value...)
	}
	stored.World, err = worldfile.Parse("the stored world file", text)
	return stored, err
}

// ReadDigest returns the [Digest] of the world file in force, which costs less than reading that.
func ReadDigest(ctx context.Context, rooms store.Bucket) (uint64, error) {
	entry, err := rooms.Get(ctx, worldKey)
	if err != nil {
		return 0, fmt.Errorf("the world file: %w", err)
	}
	header, err := Decode[pb.WorldFile](entry)
	return header.Digest, err
}

// Digest identifies a world file's contents.
func Digest(w *worldfile.World) uint64 { return xxhash.Sum64(w.JSON()) }

// WriteWorld puts a world in force in place of the one that was read, or gives store.ErrConflict.
// header says where the file came from; its digest and chunks are filled in.
func WriteWorld(ctx context.Context, rooms store.Bucket, w *worldfile.World, header *pb.WorldFile, replaced StoredWorld) error {
	text := w.JSON()
	header = proto.CloneOf(header)
	header.Digest = xxhash.Sum64(text)
	header.Chunks = 0
	for chunk := range slices.Chunk(text, chunkBytes) {
		if _, err := store.Update(ctx, rooms, chunkKey(header.Digest, int(header.Chunks)), func(store.Entry) ([]byte, error) { return chunk, nil }); err != nil {
			return err
		}
		header.Chunks++
	}
	if err := WriteHeader(ctx, rooms, header, replaced); err != nil {
		return err
	}
	for i := range int(replaced.Header.GetChunks()) {
		// A chunk written since belongs to a writer who is putting that file back.
		key := chunkKey(replaced.Header.Digest, i)
		if chunk, err := rooms.Get(ctx, key); err == nil && chunk.Revision < replaced.Revision {
			_ = rooms.Remove(ctx, key, chunk.Revision)
		}
	}
	return nil
}

// WriteHeader replaces the header of the world file that was read, or gives store.ErrConflict.
// Its success also proves that this file was still in force.
func WriteHeader(ctx context.Context, rooms store.Bucket, header *pb.WorldFile, read StoredWorld) error {
	value, err := proto.Marshal(header)
	if err != nil {
		return err
	}
	_, err = rooms.Swap(ctx, worldKey, value, read.Revision)
	return err
}

// FollowWorld waits for the world file and returns a function that gives the one in force.
// notify, if not nil, hears of each later one.
func FollowWorld(ctx context.Context, n *node.Node, notify func()) (func() *worldfile.World, error) {
	var current atomic.Pointer[StoredWorld]
	load := func(ctx context.Context) error {
		return n.Await(ctx, "the world file", func() error {
			stored, err := ReadWorld(ctx, n.Store.Rooms)
			if _, unreadable := errors.AsType[worldfile.Problems](err); unreadable {
				return node.Fatal(err)
			} else if err != nil {
				return err
			}
			// Followers tell files apart by their address, so a new header alone reloads nothing.
			if known := current.Load(); known != nil && known.Header.Digest == stored.Header.Digest {
				stored.World = known.World
			}
			current.Store(&stored)
			return nil
		})
	}
	if err := load(ctx); err != nil {
		return nil, err
	}
	n.Go(func(ctx context.Context) {
		n.Store.Rooms.Watch(ctx, worldKey, func(entry store.Entry) {
			if entry.Deleted || entry.Revision <= current.Load().Revision {
				return
			}
			if err := load(ctx); err != nil && ctx.Err() == nil {
				n.Log.Error("keeping the previous world file", "error", err)
			} else if err == nil && notify != nil {
				notify()
			}
		}, nil)
	})
	return func() *worldfile.World { return current.Load().World }, nil
}
