package clients

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/feedbus"
	"github.com/areamesh/areamesh/schemas"
)

// feedReader is what a gateway's rooms share to read their feeds.
type feedReader struct {
	ports    Ports
	subjects bus.Subjects
	decoder  feed.Decoder
	now      time.Duration
	// received counts the bytes of frames and beacons since the hub was last asked for them.
	received int
}

// room is a gateway's knowledge of a room: its scene, its map, and a mirror of the cells that clients can see.
type room struct {
	*view.Room
	reader   *feedReader
	id       string
	scene    *worldfile.Scene
	geometry *sceneGeometry
	layout   layout
	// severalHosts is set if the map has areas on more than one host.
	severalHosts bool
	// epochs holds the highest epoch that each area has sent updates under.
	epochs map[string]uint64
	// cancels ends the subscriptions that are for the whole room, and cells those for one cell.
	cancels []func()
	cells   map[feed.Cell]func()
	// beacons is nil in a room that is followed whole, or has one area. Those use the room's public subjects.
	beacons *feedbus.Listener
	// wantsAllKeyframes is set until a room with an unlimited view has asked for its first keyframes.
	wantsAllKeyframes bool
	// closed is set once the gateway has let the room go. Clients still in it must enter its successor.
	closed bool
}

func newRoom(reader *feedReader, id string, m *pb.RoomMap, scene *worldfile.Scene, geometry *sceneGeometry) *room {
	r := &room{reader: reader, id: id, scene: scene, geometry: geometry, epochs: map[string]uint64{}, cells: map[feed.Cell]func(){}}
	r.Room = view.NewRoom(view.Settings{TickRate: scene.TickRate, SendRate: scene.SendRate, ViewDistance: scene.ViewDistance, ViewLimit: scene.ViewLimit}, r)
	r.setLayout(m)
	subscribeToBeacons := func(subject string) func() { return reader.ports.Subscribe(subject, r.receiveBeacon) }
	if feedbus.Applies(m) && !r.Unlimited() {
		r.beacons = feedbus.Listen(reader.subjects, r.layout.Index, subscribeToBeacons)
		r.cancels = append(r.cancels, r.beacons.Close)
	} else {
		r.cancels = append(r.cancels, subscribeToBeacons(reader.subjects.Beacon(id)))
	}
	if r.Unlimited() {
		r.cancels = append(r.cancels, reader.ports.Subscribe(reader.subjects.WholeFeed(id), r.receiveFrame))
		r.wantsAllKeyframes = true
	}
	return r
}

func (r *room) setLayout(m *pb.RoomMap) {
	r.layout = newLayout(m)
	r.severalHosts = slices.ContainsFunc(m.Areas, func(a *pb.MapArea) bool { return a.Host != m.Areas[0].Host })
	if r.beacons != nil {
		r.beacons.SetMap(r.layout.Index)
	}
	maps.DeleteFunc(r.epochs, func(area string, _ uint64) bool { return r.layout.ByID(area) == nil })
}

func (r *room) tickLength() time.Duration { return time.Second / time.Duration(r.TickRate) }

// acceptEpoch returns false for a host that has been replaced, and may not know it yet.
func (r *room) acceptEpoch(area string, epoch uint64) bool {
	if epoch < r.epochs[area] {
		return false
	}
	r.epochs[area] = epoch
	return true
}

// Subscribe implements view.Feed.
func (r *room) Subscribe(cell feed.Cell) {
	r.cells[cell] = r.reader.ports.Subscribe(r.reader.subjects.Feed(r.id, cell), r.receiveFrame)
	if r.beacons != nil {
		r.beacons.Watch(cell)
	}
}

// Unsubscribe implements view.Feed.
func (r *room) Unsubscribe(cell feed.Cell) {
	r.cells[cell]()
	delete(r.cells, cell)
	if r.beacons != nil {
		r.beacons.Unwatch(cell)
	}
}

func (r *room) receiveFrame(data []byte) {
	r.reader.received += len(data)
	if frame := r.reader.decoder.Decode(data); frame != nil {
		if r.beacons != nil {
			r.beacons.NoteFrame(frame.Area)
		}
		r.Mirror.Apply(frame, r.reader.now)
	}
}

func (r *room) receiveBeacon(data []byte) {
	r.reader.received += len(data)
	if beacon := new(schemas.Beacon); proto.Unmarshal(data, beacon) == nil {
		if r.beacons != nil {
			r.beacons.NoteBeacon(beacon)
		}
		r.Mirror.Beacon(beacon, r.reader.now)
	}
}

// requestKeyframes asks the room's areas for what the mirror lacks.
func (r *room) requestKeyframes() {
	request := r.Mirror.Request()
	if r.wantsAllKeyframes {
		r.wantsAllKeyframes = false
		request = &schemas.KeyframeRequest{}
	}
	ports, subjects := r.reader.ports, r.reader.subjects
	switch {
	case request == nil:
	case r.beacons == nil:
		ports.Publish(subjects.Keyframe(r.id), request)
	default:
		feedbus.Ask(subjects, r.id, request, func(subject string, part *schemas.KeyframeRequest) { ports.Publish(subject, part) })
	}
}

func (r *room) close() {
	for _, cancel := range r.cancels {
		cancel()
	}
	for _, cancel := range r.cells {
		cancel()
	}
	r.closed = true
}
