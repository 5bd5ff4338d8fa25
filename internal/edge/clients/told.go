package clients

import (
	"time"
	"unique"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// offlineAfter is how overdue an area's update may be before its clients are told.
const offlineAfter = time.Second

// toldState is what a client was last told about its surroundings. Its methods return the message
// that brings the client up to date, which the caller must send, or nil if none is needed.
type toldState struct {
	// manifest and areaMap are digests.
	manifest, areaMap uint64
	// mapTurn is when the client may next be told of a change of the map.
	mapTurn time.Duration
	area    areaID
	physics bool
	// scene is the version of the scene that physics was last checked against.
	scene *worldfile.Scene
}

func (t *toldState) forgetRoom() {
	t.areaMap = 0
	t.area = noArea
}

// describe fills in what the gateway that the client is moving to need not tell it again.
func (t *toldState) describe(handover *pb.Handover) {
	handover.Manifest = t.manifest
	handover.AreaMap = t.areaMap
	handover.Physics = t.physics
	if t.area != noArea {
		handover.Area = t.area.Value()
	}
}

// adopt goes on from what describe said at the client's last gateway.
func (t *toldState) adopt(handover *pb.Handover) {
	*t = toldState{manifest: handover.Manifest, areaMap: handover.AreaMap, physics: handover.Physics}
	if handover.Area != "" {
		t.area = unique.Make(handover.Area)
	}
}

// mapChange lets a change wait until the client's next turn, unless the client has come to another area.
// Those turns count from each client's arrival, so a gateway does not send a map to all of them at once.
func (t *toldState) mapChange(at *location) *schemas.ServerMessage {
	if t.area == at.route.area && at.updatedAt < t.mapTurn {
		return nil
	}
	current := at.room.layout.seenFrom(at.route.area)
	if current == nil {
		return nil
	}
	t.mapTurn = at.updatedAt + current.spacing
	// Most changes of a large map are far away.
	if current.digest == t.areaMap {
		return nil
	}
	t.areaMap = current.digest
	return current.message
}

func (t *toldState) areaChange(at *location) *schemas.ServerMessage {
	if t.area == at.route.area && t.scene == at.room.scene {
		return nil
	}
	area := at.room.layout.ByID(at.route.area.Value())
	if area == nil {
		return nil
	}
	t.scene = at.room.scene
	physics := t.scene.SettingsOf(area.Declared).Physics
	if t.area == at.route.area && t.physics == physics {
		return nil
	}
	t.area = at.route.area
	t.physics = physics
	changed := &schemas.AreaChanged{Area: area.Id, Name: area.Name, NoPhysics: !physics}
	return &schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaChanged{AreaChanged: changed}}
}

// areaOffline says that the player's area has stopped. Its silence shows that before any map does.
func (t *toldState) areaOffline(now time.Duration, at *location) *schemas.ServerMessage {
	if t.area == noArea || now-at.updatedAt < offlineAfter+time.Second/time.Duration(at.room.SendRate) {
		return nil
	}
	offline := &schemas.AreaOffline{Area: t.area.Value(), Name: at.room.layout.ByID(t.area.Value()).GetName()}
	t.area = noArea
	return &schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaOffline{AreaOffline: offline}}
}
