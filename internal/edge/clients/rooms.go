package clients

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// rooms holds the rooms that some client of this gateway is in.
type rooms struct {
	ports  Ports
	reader *feedReader
	// all is in order of opening, and byID holds the same.
	all  []*room
	byID map[string]*room
	// geometries is by scene name, so that a scene's rooms share one.
	geometries map[string]*sceneGeometry
}

func newRooms(ports Ports, subjects bus.Subjects) rooms {
	return rooms{
		ports: ports, reader: &feedReader{ports: ports, subjects: subjects},
		byID: map[string]*room{}, geometries: map[string]*sceneGeometry{},
	}
}

// open returns a room, and starts to follow its feed if it is new. It returns nil until the room's map and scene are known.
func (rs *rooms) open(id string) *room {
	if r := rs.byID[id]; r != nil {
		return r
	}
	layout, scene := rs.ports.Room(id)
	if layout == nil || scene == nil {
		return nil
	}
	r := newRoom(rs.reader, id, layout, scene, rs.geometry(scene))
	rs.byID[id] = r
	rs.all = append(rs.all, r)
	return r
}

func (rs *rooms) geometry(scene *worldfile.Scene) *sceneGeometry {
	g := rs.geometries[scene.Name]
	if g == nil || g.scene != scene {
		g = newSceneGeometry(scene)
		rs.geometries[scene.Name] = g
	}
	return g
}

// TakeFeedBytes returns the bytes of frames and beacons that have arrived since the last call.
func (h *Hub) TakeFeedBytes() int {
	received := h.rooms.reader.received
	h.rooms.reader.received = 0
	return received
}

// Cells counts the cells that the gateway is subscribed to one by one.
func (h *Hub) Cells() (cells int) {
	for _, r := range h.rooms.all {
		cells += len(r.cells)
	}
	return cells
}

func (rs *rooms) requestKeyframes() {
	for _, r := range rs.all {
		r.requestKeyframes()
	}
}

// sweep brings each room's map and scene up to date, and closes the rooms that nobody is in.
func (rs *rooms) sweep(now time.Duration) {
	for _, r := range rs.all {
		layout, scene := rs.ports.Room(r.id)
		r.Sweep(now)
		if r.Empty() || rs.needsNewRoom(r, scene) {
			r.close()
			delete(rs.byID, r.id)
			continue
		}
		if scene != nil {
			r.scene = scene
			r.ViewLimit = scene.ViewLimit
		}
		if layout != nil && layout != r.layout.Map() {
			r.setLayout(layout)
		}
	}
	rs.all = slices.DeleteFunc(rs.all, func(r *room) bool { return r.closed })
	if len(rs.all) == 0 {
		clear(rs.geometries)
	}
}

// needsNewRoom reports whether the scene of a newer world file changes what SceneChanged told the room's clients.
func (rs *rooms) needsNewRoom(r *room, scene *worldfile.Scene) bool {
	if scene == nil || scene == r.scene {
		return false
	}
	return scene.SendRate != r.SendRate || scene.ViewDistance != r.ViewDistance || rs.geometry(scene).digest != r.geometry.digest
}
