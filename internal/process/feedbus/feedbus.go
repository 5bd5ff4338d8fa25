// Package feedbus routes beacons and keyframe requests, so that a reader of some cells of a large room hears only the
// areas around them, and a host is asked only for cells near its own. Frames need none of this, since each cell has a subject.
//
// Tools, and readers of a whole room, use the room's public subjects instead. Hosts serve both.
package feedbus

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// blockSide is the side, in cells, of the squares that share a subject for keyframe requests. It is a power of two.
	blockSide = 8
	// margin is how many metres from an area's box a cell counts as near it. That covers entities that are about to be handed off.
	margin = 8
)

// Applies reports whether a room can have many areas. A clone has one, and its public subjects are narrow enough.
func Applies(room *pb.RoomMap) bool { return room.GetRoom() == room.GetScene() }

// BlockOf returns the first cell of a cell's block. Everywhere is a block of its own.
func BlockOf(cell feed.Cell) feed.Cell {
	return feed.Cell{X: cell.X &^ (blockSide - 1), Z: cell.Z &^ (blockSide - 1)}
}

// Ask has send called with a part of a request for each block that it names. A request for all cells goes to the whole room.
func Ask(subjects bus.Subjects, room string, request *schemas.KeyframeRequest, send func(subject string, part *schemas.KeyframeRequest)) {
	if len(request.Cells) == 0 {
		send(subjects.Keyframe(room), request)
		return
	}
	var blocks []feed.Cell
	parts := map[feed.Cell]*schemas.KeyframeRequest{}
	for _, cell := range request.Cells {
		block := BlockOf(feed.CellOf(cell))
		if parts[block] == nil {
			parts[block] = &schemas.KeyframeRequest{Area: request.Area}
			blocks = append(blocks, block)
		}
		parts[block].Cells = append(parts[block].Cells, cell)
	}
	for _, block := range blocks {
		send(subjects.BlockKeyframe(room, block), parts[block])
	}
}

// BeaconSubject returns where a Listener hears an area's beacon. That is the area's own subject, unless it lists a cell
// whose readers could not tell from the map that the area concerns them.
func BeaconSubject(subjects bus.Subjects, index *geo.Index, beacon *schemas.Beacon) string {
	area := index.ByID(beacon.Area)
	for _, message := range beacon.Cells {
		cell := feed.CellOf(message)
		if cell == feed.Everywhere || area == nil || !geo.Box(area.Box).Overlaps(surroundings(cell)) {
			return subjects.WideBeacon(index.Map().GetRoom())
		}
	}
	return subjects.AreaBeacon(beacon.Area)
}

// surroundings returns the column over a cell and its margin.
func surroundings(cell feed.Cell) motion.Box {
	x, z := float64(cell.X)*feed.CellSize, float64(cell.Z)*feed.CellSize
	return motion.Box{
		Min: motion.Vec{X: x - margin, Y: -math.MaxFloat64, Z: z - margin},
		Max: motion.Vec{X: x + feed.CellSize + margin, Y: math.MaxFloat64, Z: z + feed.CellSize + margin},
	}
}
