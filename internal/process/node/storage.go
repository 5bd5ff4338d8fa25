package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// refusalLife is how long a write that found no room counts. It spans several of a journal's attempts.
const refusalLife = time.Second

var refusedCondition = store.Shortage(store.Full, "NATS refuses writes, at max_file_store or a limit of the account or of a stream; raise that")

// storageView is what a node knows of its storage: what it has been told, and what its own writes have met.
type storageView struct {
	lock     sync.Mutex
	reported store.Condition
	// beatRefused lasts until a heartbeat is stored, since a cluster refuses one write for lack of room and then falls silent.
	beatRefused bool
	// writeRefused lasts until the uptime refusedUntil.
	writeRefused bool
	refusedUntil time.Duration
	changed      task.Signal
}

// Storage returns the condition of the world's storage, as far as this node knows.
func (n *Node) Storage() store.Condition {
	v := &n.storage
	v.lock.Lock()
	defer v.lock.Unlock()
	if v.beatRefused || v.writeRefused {
		return v.reported.Worse(refusedCondition)
	}
	return v.reported
}

// AwaitStorageChange returns the storage's state once it is no longer the known one.
func (n *Node) AwaitStorageChange(ctx context.Context, known store.State) (store.State, error) {
	state := known
	err := n.storage.changed.Until(ctx, func() bool {
		state = n.Storage().State
		return state != known
	})
	return state, err
}

// ReportStorage is how whoever runs the node says what it knows of the storage.
func (n *Node) ReportStorage(condition store.Condition) {
	n.storage.update(func(v *storageView) { v.reported = condition })
}

// NameFullStorage gives an error its code if a write found no room, and so was certainly not applied.
// It returns any other as it is.
func (n *Node) NameFullStorage(err error) error {
	if !errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrUnknown) {
		return err
	}
	return store.Full.Refusal()
}

// NoteNoRoom says that a write has failed with store.ErrFull, and will be tried again.
func (n *Node) NoteNoRoom() {
	var begins bool
	n.storage.update(func(v *storageView) {
		if v.explainsRefusals() {
			return
		}
		begins = !v.writeRefused
		v.writeRefused = true
		v.refusedUntil = n.Clock.Uptime() + refusalLife
	})
	if begins {
		n.Go(n.forgetRefusal)
	}
}

func (n *Node) forgetRefusal(ctx context.Context) {
	for left := refusalLife; left > 0 && task.Sleep(ctx, left) == nil; {
		n.storage.update(func(v *storageView) {
			left = v.refusedUntil - n.Clock.Uptime()
			v.writeRefused = left > 0
		})
	}
}

// noteBeat takes the outcome of a heartbeat's write.
func (v *storageView) noteBeat(err error) {
	v.update(func(v *storageView) {
		if err == nil {
			v.beatRefused = false
		} else if errors.Is(err, store.ErrFull) && v.reported.State != store.Full {
			v.beatRefused = true
		}
	})
}

// explainsRefusals reports whether the process itself holds writes back, in which case their failure is no news.
func (v *storageView) explainsRefusals() bool {
	return v.reported.State == store.Scarce || v.reported.State == store.Full
}

func (v *storageView) update(change func(*storageView)) {
	v.lock.Lock()
	reported, refused := v.reported, v.beatRefused || v.writeRefused
	change(v)
	same := reported == v.reported && refused == (v.beatRefused || v.writeRefused)
	v.lock.Unlock()
	if !same {
		v.changed.Raise()
	}
}
