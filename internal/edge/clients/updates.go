package clients

import (
	"slices"
	"unique"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// dueSnapshots holds the areas' lines until all that has arrived is read.
type dueSnapshots struct {
	lines   []line
	owners  []*Conn
	order   []uint64
	updates pb.PlayerUpdates
	rest    []byte
}

// decodeUpdates returns nil if data is not one. Its Motions are part of data.
func (d *dueSnapshots) decodeUpdates(data []byte) *pb.PlayerUpdates {
	u := &d.updates
	*u = pb.PlayerUpdates{
		Entities: u.Entities[:0], Sessions: u.Sessions[:0], Generations: u.Generations[:0],
		LastInputs: u.LastInputs[:0], QueuedInputs: u.QueuedInputs[:0],
	}
	d.rest = packedpb.Peel(d.rest[:0], data, func(field protowire.Number, value []byte) bool {
		switch field {
		case 6:
			return packedpb.Fixed64s(&u.Entities, value)
		case 7:
			return packedpb.Varints(&u.Sessions, value)
		case 8:
			return packedpb.Varints(&u.Generations, value)
		case 9:
			return packedpb.Varints(&u.LastInputs, value)
		case 10:
			return packedpb.Varints(&u.QueuedInputs, value)
		case 11:
			u.Motions = value
			return true
		}
		return false
	})
	if (proto.UnmarshalOptions{Merge: true}).Unmarshal(d.rest, u) != nil {
		return nil
	}
	return u
}

func (h *Hub) receiveUpdates(data []byte) {
	u := h.decodeUpdates(data)
	if u == nil {
		return
	}
	if r := h.rooms[u.Room]; r != nil {
		// A replaced host may not know it yet.
		if u.Epoch < r.epochs[u.Area] {
			return
		}
		r.epochs[u.Area] = u.Epoch
	}
	// Notices go first, so that they ride with this snapshot.
	for _, n := range u.Notices {
		if c := h.bySession[n.Session]; c != nil {
			c.notice(u.Room, n)
		}
	}
	from := &origin{area: unique.Make(u.Area), room: u.Room, epoch: u.Epoch, tick: u.Tick, manifest: u.ManifestDigest}
	motions, known := u.Motions, len(h.lines)
	for i := range min(len(u.Entities), len(u.Sessions), len(u.Generations), len(u.LastInputs), len(u.QueuedInputs)) {
		var state motion.State
		rest, err := motioncodec.Read(motions, &state)
		if err != nil {
			break
		}
		h.lines = append(h.lines, line{
			origin: from, generation: u.Generations[i], entity: u.Entities[i],
			lastInput: u.LastInputs[i], queuedInputs: u.QueuedInputs[i], at: state.Position, own: motions[:len(motions)-len(rest)],
		})
		motions = rest
	}
	for _, session := range u.Sessions[:len(h.lines)-known] {
		h.owners = append(h.owners, h.bySession[session])
	}
}

// SnapshotsDue reports that areas' updates have arrived since SendSnapshots.
func (h *Hub) SnapshotsDue() bool { return len(h.lines) > 0 }

// SendSnapshots sends each client one, from the newest of its lines, so a gateway that has fallen
// behind does less. Tick calls it too.
func (h *Hub) SendSnapshots() {
	for i, c := range h.owners {
		if c != nil && (c.dueLine == 0 || !h.lines[i].route().before(h.lines[c.dueLine-1].route())) {
			c.dueLine = int32(i + 1)
		}
	}
	// Neighbours see the same entities, which stay in the cache if they go one after the other.
	h.order = h.order[:0]
	for i, c := range h.owners {
		if c != nil && c.dueLine == int32(i+1) {
			cell := feed.CellAt(h.lines[i].at)
			c.dueLine = 0
			h.order = append(h.order, uint64(uint16(cell.X))<<48|uint64(uint16(cell.Z))<<32|uint64(i))
		}
	}
	h.strain.skipped += uint64(len(h.lines) - len(h.order))
	slices.Sort(h.order)
	for group := range slices.Chunk(h.order, prefetch.Group) {
		for level := range warmLevels {
			for _, key := range group {
				h.owners[uint32(key)].warmForSnapshot(level, &h.lines[uint32(key)])
			}
		}
		for _, key := range group {
			h.owners[uint32(key)].update(&h.lines[uint32(key)])
		}
		if h.Interlude != nil {
			h.Interlude()
		}
	}
	clear(h.owners)
	clear(h.lines)
	h.lines = h.lines[:0]
	h.owners = h.owners[:0]
	if cap(h.lines) > 4*h.Len()+1024 {
		h.lines = nil
		h.owners = nil
	}
}

// warmLevels is how deep a connection's state lies.
const warmLevels = 4

func (c *Conn) warmForSnapshot(level int, l *line) {
	switch level {
	case 0:
		prefetch.Value(c)
		prefetch.Value(l)
		return
	case 1:
		prefetch.Slice(l.own, 0)
		prefetch.Slice(c.inputs, 0)
	}
	if level <= 2 {
		c.channel.warm(level - 1)
	}
	if c.viewer != nil {
		c.viewer.Warm(level - 1)
	}
}
