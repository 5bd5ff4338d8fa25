package rooms

import (
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// chores sorts the maps as they change, so that the service's periodic work looks only at the rooms that may need it.
type chores struct {
	lock sync.Mutex
	// byScene holds the maps by scene and room, and sceneOf each room's scene.
	byScene map[string]map[string]*pb.RoomMap
	sceneOf map[string]string
	// halfDone holds the rooms with an area that is opening or has retired.
	halfDone map[string]*pb.RoomMap
	// areas counts those of all other maps than the shards', which needs no chore.
	areas, shards int
}

func newChores() *chores {
	return &chores{byScene: map[string]map[string]*pb.RoomMap{}, sceneOf: map[string]string{}, halfDone: map[string]*pb.RoomMap{}}
}

// setMap takes a room's new map, or nil if the room is gone.
func (c *chores) setMap(room string, m *pb.RoomMap) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if room == entity.ShardRoom {
		c.shards = len(m.GetAreas())
		return
	}
	c.forget(room)
	if m == nil {
		return
	}
	if c.byScene[m.Scene] == nil {
		c.byScene[m.Scene] = map[string]*pb.RoomMap{}
	}
	c.byScene[m.Scene][room] = m
	c.sceneOf[room] = m.Scene
	c.areas += len(m.Areas)
	if slices.ContainsFunc(m.Areas, func(a *pb.MapArea) bool { return a.State == pb.MapArea_OPENING || a.State == pb.MapArea_RETIRED }) {
		c.halfDone[room] = m
	}
}

func (c *chores) forget(room string) {
	scene := c.sceneOf[room]
	c.areas -= len(c.byScene[scene][room].GetAreas())
	delete(c.byScene[scene], room)
	if len(c.byScene[scene]) == 0 {
		delete(c.byScene, scene)
	}
	delete(c.sceneOf, room)
	delete(c.halfDone, room)
}

// halfDoneRooms returns the rooms with an area that is opening or has retired.
func (c *chores) halfDoneRooms() []*pb.RoomMap {
	c.lock.Lock()
	defer c.lock.Unlock()
	return inOrder(c.halfDone)
}

// roomsWithoutScene returns the rooms whose scene a world file lacks.
func (c *chores) roomsWithoutScene(file *worldfile.World) (rooms []*pb.RoomMap) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, scene := range slices.Sorted(maps.Keys(c.byScene)) {
		if file.Scenes[scene] == nil {
			rooms = append(rooms, inOrder(c.byScene[scene])...)
		}
	}
	return rooms
}

func (c *chores) areaCount() int {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.areas + c.shards
}

func inOrder(rooms map[string]*pb.RoomMap) (sorted []*pb.RoomMap) {
	for _, id := range slices.Sorted(maps.Keys(rooms)) {
		sorted = append(sorted, rooms[id])
	}
	return sorted
}
