// Package replay writes down all that happens to an area, and makes it happen again.
// An area is a pure state machine, so its start and the events since are all of its state.
package replay

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// Version is that of the tapes written, and the newest that is played. Each only adds to the one before.
	Version = 2
	// RenewEvery is how often a recorder repeats its lease.
	RenewEvery = 500 * time.Millisecond

	leaseLife  = 5 * time.Second
	maxLeases  = 8
	pieceBytes = 256 << 10
)

var recorderID = regexp.MustCompile(`^[A-Za-z0-9]{1,48}$`)

// Recorders knows who records which room, for one host. It is for one goroutine.
type Recorders struct {
	now     func() time.Duration
	publish func(recorder string, piece *pb.TapePiece)
	leases  map[string]*lease
}

type lease struct {
	recorder, room string
	until          time.Duration
	// files holds the digests of the world files that the recorder has been sent.
	files map[*worldfile.World]uint64
	// maps holds the latest that it has been sent, oldest first.
	maps []sentMap
	// level is the latest that it has been told of.
	level level.Digest
}

// NewRecorders returns a list with no recorder in it.
func NewRecorders(now func() time.Duration, publish func(recorder string, piece *pb.TapePiece)) *Recorders {
	return &Recorders{now: now, publish: publish, leases: map[string]*lease{}}
}

// Renew takes a recorder's lease. If that is new, the room's areas must start again to be taped for it.
func (rs *Recorders) Renew(wish *pb.TapeLease) (isNew bool) {
	maps.DeleteFunc(rs.leases, func(_ string, l *lease) bool { return rs.lapsed(l) })
	switch l := rs.leases[wish.Recorder]; {
	case l != nil && wish.Ended:
		l.until = 0
	case l != nil:
		l.until = rs.now() + leaseLife
	case !wish.Ended && len(rs.leases) < maxLeases && recorderID.MatchString(wish.Recorder):
		rs.leases[wish.Recorder] = &lease{recorder: wish.Recorder, room: wish.Room, until: rs.now() + leaseLife, files: map[*worldfile.World]uint64{}}
		return true
	}
	return false
}

func (rs *Recorders) lapsed(l *lease) bool { return rs.now() >= l.until }

// Start starts an area, and tapes it for those who record its room at this moment. The tape is nil if nobody does.
func (rs *Recorders) Start(loaded *area.Loaded) (*area.Area, *Tape) {
	config := loaded.Config
	var listeners []*lease
	for _, recorder := range slices.Sorted(maps.Keys(rs.leases)) {
		if l := rs.leases[recorder]; l.room == config.Map.Room && !rs.lapsed(l) {
			listeners = append(listeners, l)
		}
	}
	if len(listeners) == 0 {
		return loaded.Start(nil), nil
	}
	t := &Tape{recorders: rs, listeners: listeners, area: config.ID, epoch: config.Epoch, flushedAt: loaded.Tick}
	start := &pb.TapeStart{Setting: t.describe(config.Setting), GraceSeconds: config.GraceSeconds, Journal: loaded.Journal, Tick: loaded.Tick}
	start.Bans = loaded.Bans
	start.Map, start.MapDigest = t.shareMap(config.Map)
	t.add(&pb.TapeStep{Kind: pb.TapeStep_START, Message: marshal(start)})
	a := loaded.Start(t)
	t.flush()
	return a, t
}

// send cuts data into pieces that are labelled like the first, and returns the number of the piece that comes next.
func (rs *Recorders) send(to *lease, first *pb.TapePiece, data []byte) uint64 {
	number := first.Number
	for part := range slices.Chunk(data, pieceBytes) {
		data = data[len(part):]
		rs.publish(to.recorder, &pb.TapePiece{
			Version: Version, Area: first.Area, Epoch: first.Epoch, OfMap: first.OfMap, Number: number, Data: part, More: len(data) > 0,
		})
		number++
	}
	return number
}

// marshal cannot fail: each message came from the wire, or is about to go there.
func marshal(m proto.Message) []byte {
	data, _ := proto.Marshal(m)
	return data
}
