package catalog

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// idBlock is how many entity ids a process reserves at once.
const idBlock = 1 << 20

// IDs hands out entity ids from blocks of the world's counter. A block is reserved before any of
// its ids is used and dies with its process, so no id is ever issued twice.
type IDs struct {
	node *node.Node
	lock sync.Mutex
	// next and end are the unused part of the current block.
	next, end uint64
	// spare is the first id of the block after it, or 0. fetching is set while that is being reserved.
	spare    uint64
	fetching bool
}

// NewIDs waits for a first block.
func NewIDs(ctx context.Context, n *node.Node) (*IDs, error) {
	ids := &IDs{node: n}
	return ids, ids.reserve(ctx)
}

func (ids *IDs) reserve(ctx context.Context) error {
	return ids.node.Await(ctx, "entity ids", func() error {
		var block uint64
		_, err := store.Update(ctx, ids.node.Store.Rooms, "ids", func(current store.Entry) ([]byte, error) {
			counter, err := Decode[pb.IDCounter](current)
			if err != nil {
				return nil, err
			}
			counter.Blocks++
			block = counter.Blocks
			return proto.Marshal(counter)
		})
		if err == nil {
			ids.lock.Lock()
			ids.spare = block * idBlock
			ids.fetching = false
			ids.lock.Unlock()
		}
		return err
	})
}

// Next never waits. It returns 0 if half a block went by without NATS granting another.
func (ids *IDs) Next() uint64 {
	ids.lock.Lock()
	defer ids.lock.Unlock()
	if ids.next == ids.end {
		if ids.spare == 0 {
			return 0
		}
		ids.next = ids.spare
		ids.end = ids.spare + idBlock
		ids.spare = 0
	}
	if ids.end-ids.next < idBlock/2 && ids.spare == 0 && !ids.fetching {
		ids.fetching = true
		ids.node.Go(func(ctx context.Context) { _ = ids.reserve(ctx) })
	}
	ids.next++
	return ids.next - 1
}
