package mapedit

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/pkg/motion"
)

// writeTimeout bounds one write of a map, and the purges that follow it.
const writeTimeout = 10 * time.Second

// Editor makes a host's edits of its own areas. Those that come while a room's map is being written all go into the
// next write. One write for each would cost the square of the room's areas when many change at once.
// Any task may use it. After an error an edit may still be made.
type Editor struct {
	node *node.Node

	lock sync.Mutex
	// next has a key for each room that is being written, and the edits that wait for it, or nil.
	next map[string]*batch
}

// batch is the edits of one write.
type batch struct {
	edits []areaEdit
	// retires is set if the write may leave areas to be collected.
	retires bool

	// revision and err may be read once done is set.
	revision uint64
	err      error
	done     atomic.Bool
	finished task.Signal
}

type areaEdit struct {
	area string
	// change reports whether it changed anything, and may be shown its own earlier result.
	change  func(*pb.MapArea) bool
	retires bool
}

// NewEditor returns an editor that works in the node's background.
func NewEditor(n *node.Node) *Editor { return &Editor{node: n, next: map[string]*batch{}} }

// HandOver gives an area to its next host, if it is still at the epoch that the last one ran it under.
func (e *Editor) HandOver(ctx context.Context, at *pb.Holder, epoch uint64, host string) error {
	_, err := e.edit(ctx, at.Room, areaEdit{area: at.Area, change: func(a *pb.MapArea) bool {
		return balance.Assignment{Area: at.Area, Epoch: epoch, Host: host}.ApplyTo(a)
	}})
	return err
}

// EndReshape notes that all of an area's entities are within its box, unless its box or its epoch has changed again.
func (e *Editor) EndReshape(ctx context.Context, at *pb.Holder, epoch uint64, box motion.Box) (revision uint64, err error) {
	return e.edit(ctx, at.Room, areaEdit{area: at.Area, change: func(a *pb.MapArea) bool {
		if a.Was == nil || a.Epoch != epoch || geo.Box(a.Box) != box {
			return false
		}
		a.Was = nil
		return true
	}})
}

// Retire notes that an area has journaled its retirement, and then tries to Collect it.
func (e *Editor) Retire(ctx context.Context, at *pb.Holder) error {
	_, err := e.edit(ctx, at.Room, areaEdit{area: at.Area, change: retire, retires: true})
	return err
}

func (e *Editor) edit(ctx context.Context, room string, edit areaEdit) (revision uint64, err error) {
	e.lock.Lock()
	b, isBeingWritten := e.next[room]
	if b == nil {
		b = &batch{}
		e.next[room] = b
	}
	b.edits = append(b.edits, edit)
	b.retires = b.retires || edit.retires
	e.lock.Unlock()
	if !isBeingWritten {
		e.node.Go(func(ctx context.Context) {
			for b := e.take(room); b != nil; b = e.take(room) {
				e.write(ctx, room, b)
			}
		})
	}
	if err := b.finished.Until(ctx, b.done.Load); err != nil {
		return 0, err
	}
	return b.revision, b.err
}

// take returns the edits that wait for a room. If there are none, the room is no longer being written.
func (e *Editor) take(room string) *batch {
	e.lock.Lock()
	defer e.lock.Unlock()
	b := e.next[room]
	if b == nil {
		delete(e.next, room)
	} else {
		e.next[room] = nil
	}
	return b
}

func (e *Editor) write(ctx context.Context, room string, b *batch) {
	ctx, cancel := task.WithTimeout(ctx, writeTimeout)
	defer cancel()
	b.revision, b.err = Edit(ctx, e.node.Store.Areas, room, func(m *pb.RoomMap) (changed bool) {
		byID := geo.AreasByID(m)
		for _, edit := range b.edits {
			if a := byID[edit.area]; a != nil && edit.change(a) {
				changed = true
			}
		}
		return changed
	})
	if b.err == nil && b.retires {
		if err := Collect(ctx, e.node.Store, room); err != nil {
			e.node.Log.Debug("retired areas are left for others to clear away", "room", room, "error", err)
		}
	}
	b.done.Store(true)
	b.finished.Raise()
}
