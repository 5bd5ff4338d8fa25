package dashboard

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
)

// lingering is how long a room is followed after its last page has gone. A page that moves its focus connects anew.
const lingering = time.Second

// following is the subscriptions to one room. Unless it is whole, each cell that is followed has its own.
type following struct {
	whole     bool
	room      []*nats.Subscription
	cells     map[feed.Cell][]*nats.Subscription
	watchedAt time.Time
}

// followWatchedRooms follows what pages look at and nothing else. It talks to NATS outside the lock, since that may stall.
func (l *live) followWatchedRooms() {
	connected := l.conn.IsConnected()
	var wanted map[string]map[feed.Cell]bool
	l.locked(func() {
		l.troubles[aboutNATS] = ""
		if !connected {
			l.troubles[aboutNATS] = "NATS cannot be reached. This is the last that was heard of the world."
		}
		l.state.advance(time.Since(l.state.began))
		// The list of areas says which rooms are too crowded.
		if _, asked := l.troubles[balancer]; asked {
			wanted = l.chooseCells()
		}
	})
	for room, cells := range wanted {
		l.follow(room, cells)
	}
	for room, f := range l.followed {
		if time.Since(f.watchedAt) > lingering {
			l.letGo(room)
		}
	}
}

// chooseCells returns the cells to follow of each watched room, or nil for all of them.
func (b *Board) chooseCells() map[string]map[feed.Cell]bool {
	wanted := map[string]map[feed.Cell]bool{}
	clear(b.state.squares)
	for at := range b.audiences {
		areas := b.state.areasOf[at.room]
		switch {
		case at.room == "":
		case len(areas) == 0 && b.state.areas.GetNext() != "":
			// The next poll asks for a watched room that a partial list lacks.
		case !isTooCrowded(areas):
			wanted[at.room] = nil
		default:
			square := squareAround(at.focusAmong(areas), areas, len(b.audiences))
			b.state.squares[at] = square
			if wanted[at.room] == nil {
				wanted[at.room] = map[feed.Cell]bool{feed.Everywhere: true}
			}
			for cell := range square.Cells {
				wanted[at.room][cell] = true
			}
		}
	}
	return wanted
}

func (l *live) follow(room string, cells map[feed.Cell]bool) {
	whole := cells == nil
	if f := l.followed[room]; f != nil && f.whole != whole {
		l.letGo(room)
	}
	if l.followed[room] == nil && l.startFollowing(room, whole) != nil {
		return
	}
	f := l.followed[room]
	f.watchedAt = time.Now()
	for cell, subs := range f.cells {
		if !cells[cell] {
			unsubscribe(subs)
			delete(f.cells, cell)
			l.locked(func() { l.state.mirrors[room].Unwatch(cell) })
		}
	}
	for cell := range cells {
		if f.cells[cell] == nil {
			// After a failure, the next round tries again.
			f.cells[cell], _ = l.subscribe(l.subjects.Feed(room, cell))
			l.locked(func() { l.state.mirrors[room].Watch(cell) })
		}
	}
	var request *schemas.KeyframeRequest
	l.locked(func() { request = l.state.mirrors[room].Request() })
	if request != nil {
		bus.Publish(natsbus.Over(l.conn), l.subjects.Keyframe(room), request)
	}
}

func (l *live) startFollowing(room string, whole bool) error {
	subjects := []string{l.subjects.Beacon(room)}
	if whole {
		subjects = append(subjects, l.subjects.WholeFeed(room))
	}
	subs, err := l.subscribe(subjects...)
	if err != nil {
		return err
	}
	l.followed[room] = &following{whole: whole, room: subs, cells: map[feed.Cell][]*nats.Subscription{}}
	l.locked(func() { l.state.mirrors[room] = feed.NewMirror(feed.Unobserved{}, whole) })
	if whole {
		bus.Publish(natsbus.Over(l.conn), l.subjects.Keyframe(room), &schemas.KeyframeRequest{})
	}
	return nil
}

func (l *live) letGo(room string) {
	unsubscribe(l.followed[room].room)
	for _, subs := range l.followed[room].cells {
		unsubscribe(subs)
	}
	delete(l.followed, room)
	l.locked(func() { delete(l.state.mirrors, room) })
}
