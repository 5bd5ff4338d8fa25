package quarantine

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// key is the list's, in the rooms bucket.
const key = "quarantine"

// decode takes a value that cannot be read for an empty list. That costs at most two failovers for each
// function that hangs, whereas an error would keep every host from starting.
func decode(value []byte) *pb.StoredQuarantines {
	list := &pb.StoredQuarantines{}
	if proto.Unmarshal(value, list) != nil {
		return &pb.StoredQuarantines{}
	}
	return list
}

// edit changes the list, and returns the result. It writes even if nothing changed, since only a write
// proves that what it read was not stale. change may be called again, and be shown its own earlier result.
func edit(ctx context.Context, rooms store.Bucket, change func(*pb.StoredQuarantines)) (store.Entry, error) {
	return store.Update(ctx, rooms, key, func(current store.Entry) ([]byte, error) {
		list := decode(current.Value)
		list.Writes++
		change(list)
		return proto.MarshalOptions{Deterministic: true}.Marshal(list)
	})
}

// Add stores a report, which is a quarantine with one hang. It returns the quarantine that now holds that hang.
// After an error, it is safe to add the same report again.
func Add(ctx context.Context, rooms store.Bucket, report *schemas.Quarantine) (*schemas.Quarantine, error) {
	var holding *schemas.Quarantine
	_, err := edit(ctx, rooms, func(list *pb.StoredQuarantines) { holding = add(list, report) })
	if err != nil {
		return nil, err
	}
	return holding, nil
}

// Clear ends the quarantines that are chosen, and returns them.
func (f *Follower) Clear(ctx context.Context, chosen func(*schemas.Quarantine) bool) ([]*schemas.Quarantine, error) {
	// A try that got no answer may have cleared what the next one no longer finds, so the tries add up.
	var cleared []*schemas.Quarantine
	entry, err := edit(ctx, f.node.Store.Rooms, func(list *pb.StoredQuarantines) {
		for _, q := range list.Quarantines {
			if chosen(q) && !slices.ContainsFunc(cleared, func(earlier *schemas.Quarantine) bool { return earlier.Id == q.Id }) {
				cleared = append(cleared, q)
			}
		}
		list.Quarantines = slices.DeleteFunc(list.Quarantines, chosen)
	})
	if err != nil {
		return nil, err
	}
	f.learn(entry)
	return cleared, nil
}
