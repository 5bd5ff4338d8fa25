// Package replay writes down all that happens to an area, and makes it happen again.
// An area is a pure state machine, so its start and the calls since are all of its state.
package replay

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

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

// Deck knows who records which room, for one host. It is for one goroutine.
type Deck struct {
	now     func() time.Duration
	publish func(recorder string, piece *pb.TapePiece)
	leases  map[string]*lease
}

type lease struct {
	recorder, room string
	until          time.Duration
	// files holds the digests of the world files that the recorder has been sent.
	files map[*worldfile.World]uint64
}

// NewDeck returns a deck with no recorder.
func NewDeck(now func() time.Duration, publish func(recorder string, piece *pb.TapePiece)) *Deck {
	return &Deck{now: now, publish: publish, leases: map[string]*lease{}}
}

// Renew takes a recorder's lease. If that is new, the room's areas must start again to be taped for it.
func (d *Deck) Renew(wish *pb.TapeLease) (isNew bool) {
	maps.DeleteFunc(d.leases, func(_ string, l *lease) bool { return d.lapsed(l) })
	switch l := d.leases[wish.Recorder]; {
	case l != nil && wish.Ended:
		l.until = 0
	case l != nil:
		l.until = d.now() + leaseLife
	case !wish.Ended && len(d.leases) < maxLeases && recorderID.MatchString(wish.Recorder):
		d.leases[wish.Recorder] = &lease{wish.Recorder, wish.Room, d.now() + leaseLife, map[*worldfile.World]uint64{}}
		return true
	}
	return false
}

func (d *Deck) lapsed(l *lease) bool { return d.now() >= l.until }

// Restore is area.Restore. The area is taped for those who record its room at this moment.
func (d *Deck) Restore(config area.Config, journal [][]byte, tick uint64) (*Area, error) {
	a := &Area{}
	var listeners []*lease
	for _, l := range d.leases {
		if l.room == config.Map.Room && !d.lapsed(l) {
			listeners = append(listeners, l)
		}
	}
	if len(listeners) > 0 {
		a.reel = &reel{deck: d, listeners: listeners, area: config.ID, epoch: config.Epoch}
		a.note(pb.TapeStep_START, &pb.TapeStart{
			Map: marshal(config.Map), Setting: a.reel.describe(config.Setting), GraceSeconds: config.GraceSeconds, Journal: journal, Tick: tick,
		})
		newID := config.NewID
		config.NewID = func() uint64 {
			id := newID()
			a.noteNumber(pb.TapeStep_NEW_ID, id)
			return id
		}
	}
	var err error
	a.Area, err = area.Restore(config, journal, tick)
	if err != nil {
		return nil, err
	}
	a.flush()
	return a, nil
}

// reel is the tape of one epoch of an area, while it is written.
type reel struct {
	deck      *Deck
	listeners []*lease
	area      string
	epoch     uint64
	pieces    uint64
	pending   pb.TapeSteps
	flushedAt uint64
	census    census
}

// send returns the number of the piece that comes next.
func (d *Deck) send(to *lease, area string, epoch, number uint64, data []byte) uint64 {
	for part := range slices.Chunk(data, pieceBytes) {
		data = data[len(part):]
		d.publish(to.recorder, &pb.TapePiece{Version: Version, Area: area, Epoch: epoch, Number: number, Data: part, More: len(data) > 0})
		number++
	}
	return number
}

// flush sends the steps so far, and ends the taping once nobody listens.
func (a *Area) flush() {
	r := a.reel
	if r == nil {
		return
	}
	r.listeners = slices.DeleteFunc(r.listeners, r.deck.lapsed)
	if len(r.listeners) == 0 {
		a.reel = nil
		return
	}
	data, first := marshal(&r.pending), r.pieces
	for _, l := range r.listeners {
		r.pieces = r.deck.send(l, r.area, r.epoch, first, data)
	}
	r.pending.Steps, r.flushedAt = nil, a.Now()
}

// describe first sends a setting's world files to those who lack them.
func (r *reel) describe(setting area.Setting) *pb.TapeSetting {
	return &pb.TapeSetting{SceneFile: r.share(setting.SceneFile), RulesFile: r.share(setting.RulesFile)}
}

func (r *reel) share(file *worldfile.World) (digest uint64) {
	for _, l := range r.listeners {
		if _, sent := l.files[file]; !sent {
			text := file.JSON()
			l.files[file] = xxhash.Sum64(text)
			r.deck.send(l, "", l.files[file], 0, text)
		}
		digest = l.files[file]
	}
	return digest
}

// marshal cannot fail: each message came from the wire, or is about to go there.
func marshal(m proto.Message) []byte {
	data, _ := proto.Marshal(m)
	return data
}
