package clients

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// room is a room that some client of this gateway is in.
type room struct {
	*view.Room
	hub      *Hub
	id       string
	scene    *worldfile.Scene
	geometry *schemas.Geometry
	layout   *pb.RoomMap
	// areaMap is layout as clients are told it.
	areaMap *schemas.AreaMap
	// epochs holds the highest epoch that each area has sent updates under.
	epochs  map[string]uint64
	cancels []func()
	cells   map[feed.Cell]func()
	// fresh is set until an unlimited room has asked for its first keyframes.
	fresh bool
	// closed is set once the hub has let the room go. Clients still in it must enter its successor.
	closed bool
}

// room returns nil until the room's map and scene are known.
func (h *Hub) room(id string) *room {
	if r := h.rooms[id]; r != nil {
		return r
	}
	layout, scene := h.ports.Room(id)
	if layout == nil || scene == nil {
		return nil
	}
	r := &room{hub: h, id: id, scene: scene, geometry: h.geometry(scene), cells: map[feed.Cell]func(){}}
	r.Room = view.NewRoom(view.Settings{TickRate: scene.TickRate, SendRate: scene.SendRate, ViewDistance: scene.ViewDistance}, r)
	r.setLayout(layout)
	r.cancels = append(r.cancels, h.ports.Subscribe(h.Subjects.Beacon(id), r.receiveBeacon))
	if r.Unlimited() {
		r.cancels = append(r.cancels, h.ports.Subscribe(h.Subjects.WholeFeed(id), r.receiveFrame))
		r.fresh = true
	}
	h.rooms[id] = r
	return r
}

type sceneGeometry struct {
	scene   *worldfile.Scene
	message *schemas.Geometry
}

func (h *Hub) geometry(scene *worldfile.Scene) *schemas.Geometry {
	g := h.geometries[scene.Name]
	if g.scene != scene {
		g = sceneGeometry{scene, scene.Geometry()}
		h.geometries[scene.Name] = g
	}
	return g.message
}

func (r *room) setLayout(layout *pb.RoomMap) {
	r.layout = layout
	r.areaMap = &schemas.AreaMap{}
	heard := r.epochs
	r.epochs = map[string]uint64{}
	for _, a := range layout.Areas {
		r.epochs[a.Id] = heard[a.Id]
		if a.State != pb.MapArea_ACTIVE {
			continue
		}
		r.areaMap.Areas = append(r.areaMap.Areas, &schemas.AreaMap_Area{Id: a.Id, Name: a.Name, Host: a.Host, Box: a.Box})
	}
}

// Subscribe implements view.Feed.
func (r *room) Subscribe(cell feed.Cell) {
	r.cells[cell] = r.hub.ports.Subscribe(r.hub.Subjects.Feed(r.id, cell), r.receiveFrame)
}

// Unsubscribe implements view.Feed.
func (r *room) Unsubscribe(cell feed.Cell) {
	r.cells[cell]()
	delete(r.cells, cell)
}

func (r *room) receiveFrame(data []byte) {
	if frame := r.hub.frames.Decode(data); frame != nil {
		r.Mirror.Apply(frame, r.hub.now)
	}
}

func (r *room) receiveBeacon(data []byte) {
	if beacon := new(schemas.Beacon); proto.Unmarshal(data, beacon) == nil {
		r.Mirror.Beacon(beacon, r.hub.now)
	}
}

func (h *Hub) requestKeyframes() {
	for _, r := range h.rooms {
		request := r.Mirror.Request()
		if r.fresh {
			request = &schemas.KeyframeRequest{}
			r.fresh = false
		}
		if request != nil {
			h.ports.Publish(h.Subjects.Keyframe(r.id), request)
		}
	}
}

func (h *Hub) sweepRooms() {
	for id, r := range h.rooms {
		layout, scene := h.ports.Room(id)
		r.Sweep(h.now)
		if r.Empty() || !r.follow(scene) {
			r.close()
		} else if layout != nil && layout != r.layout {
			r.setLayout(layout)
		}
	}
}

// follow takes on the scene of a newer world file, unless that changes what SceneChanged told clients.
func (r *room) follow(scene *worldfile.Scene) bool {
	if scene == nil || scene == r.scene {
		return true
	}
	if scene.SendRate != r.SendRate || scene.ViewDistance != r.ViewDistance || !proto.Equal(r.hub.geometry(scene), r.geometry) {
		return false
	}
	r.scene = scene
	return true
}

func (r *room) close() {
	for _, cancel := range r.cancels {
		cancel()
	}
	for _, cancel := range r.cells {
		cancel()
	}
	r.closed = true
	delete(r.hub.rooms, r.id)
	if len(r.hub.rooms) == 0 {
		clear(r.hub.geometries)
	}
}
