package lockstep

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

// cutMaxPlayers is high, so that how a scene is cut does not decide who gets in.
const cutMaxPlayers = 10_000

// layOut returns the map of the first room.
func layOut(scene *worldfile.Scene, cut int) (*pb.RoomMap, error) {
	room := &pb.RoomMap{Room: scene.Name, Scene: scene.Name, OpenedUnixMs: openedUnixMs}
	add := func(name string, box motion.Box, maxPlayers int) {
		room.Areas = append(room.Areas, &pb.MapArea{Id: name, Name: name, Declared: name, Box: geo.BoxMessage(box), MaxPlayers: uint32(maxPlayers)})
	}
	low, high := scene.Bounds()
	whole := motion.Box{Min: geo.Point(low), Max: geo.Point(high)}
	west, east := whole, whole
	west.Max.X = 0
	east.Min.X = 0
	switch cut {
	case 0:
		for _, name := range scene.AreaNames() {
			declared := scene.Areas[name]
			add(name, motion.Box{Min: geo.Point(declared.Min), Max: geo.Point(declared.Max)}, declared.MaxPlayers)
		}
	case 1:
		add("whole", whole, cutMaxPlayers)
	case 2:
		add("west", west, cutMaxPlayers)
		add("east", east, cutMaxPlayers)
	case 4:
		quarter := func(name string, half motion.Box) {
			south, north := half, half
			south.Max.Z = 0
			north.Min.Z = 0
			add("south"+name, south, cutMaxPlayers)
			add("north"+name, north, cutMaxPlayers)
		}
		quarter("west", west)
		quarter("east", east)
	default:
		return nil, fmt.Errorf("a scene is cut into 1, 2 or 4 areas, not %d", cut)
	}
	for _, a := range room.Areas {
		if box := geo.Box(a.Box); !box.Overlaps(box) {
			return nil, fmt.Errorf("scene %s cannot be cut into %d: it does not reach to both sides of 0", scene.Name, cut)
		}
	}
	return room, nil
}
