package clients

import (
	"slices"

	"github.com/areamesh/areamesh/internal/base/readahead"
)

// snapshotRound holds the players' updates until all that has arrived is read.
type snapshotRound struct {
	updates []playerUpdate
	// conns has the connection for each update, or nil if there is none.
	conns []*Conn
	order []sortKey
	// severalHosts is set if an update is from a room that has more than one host.
	severalHosts bool
}

// sortKey has a connection's number in its upper half, and the index of an update in its lower.
type sortKey uint64

func (k sortKey) index() uint32 { return uint32(k) }

// choose returns each connection's newest update, in the order in which the connections were made. That is
// mostly their order in memory too, and that of their views.
func (r *snapshotRound) choose() []sortKey {
	for i, c := range r.conns {
		if c != nil && (c.newestUpdate == 0 || !r.updates[i].route().before(r.updates[c.newestUpdate-1].route())) {
			c.newestUpdate = int32(i + 1)
		}
	}
	r.order = r.order[:0]
	for i, c := range r.conns {
		if c != nil && c.newestUpdate == int32(i+1) {
			c.newestUpdate = 0
			r.order = append(r.order, sortKey(c.number)<<32|sortKey(i))
		}
	}
	slices.Sort(r.order)
	return r.order
}

// readAhead reads what a group's snapshots need: the connections, and then what those point to.
func (r *snapshotRound) readAhead(group []sortKey) {
	for _, key := range group {
		readahead.Value(r.conns[key.index()])
	}
	for _, key := range group {
		out := &r.conns[key.index()].out
		out.channel.readAhead()
		if out.viewer != nil {
			out.viewer.ReadAhead()
		}
	}
}

// reset empties the round, and gives back the memory that a stall needed.
func (r *snapshotRound) reset(clients int) {
	r.severalHosts = false
	clear(r.updates)
	clear(r.conns)
	r.updates = r.updates[:0]
	r.conns = r.conns[:0]
	if cap(r.updates) > 4*clients+1024 {
		r.updates = nil
		r.conns = nil
	}
}

// SnapshotsDue reports that areas' updates have arrived since SendSnapshots.
func (h *Hub) SnapshotsDue() bool { return len(h.round.updates) > 0 }

// FramesMayFollow reports that the snapshots which are due may yet gain from frames of their tick. A host sends
// all its frames before any update, so those can only be another host's.
func (h *Hub) FramesMayFollow() bool { return h.round.severalHosts }

// SendSnapshots sends each client one, from the newest of its updates, so a gateway that has fallen
// behind does less. Tick calls it too.
func (h *Hub) SendSnapshots() {
	round := &h.round
	chosen := round.choose()
	h.overload.noteSkipped(len(round.updates) - len(chosen))
	for group := range slices.Chunk(chosen, readahead.Group) {
		round.readAhead(group)
		for _, key := range group {
			h.applyUpdate(round.conns[key.index()], &round.updates[key.index()])
		}
		if h.Interlude != nil {
			h.Interlude()
		}
	}
	round.reset(h.Len())
}
