package balance

import (
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

func declaredBox(a *worldfile.Area) motion.Box {
	return motion.Box{Min: geo.Point(a.Min), Max: geo.Point(a.Max)}
}

// activeParts returns, for each declared area, the active areas into which it is split. That may be just itself.
func activeParts(m *pb.RoomMap) map[string][]*pb.MapArea {
	parts := map[string][]*pb.MapArea{}
	for _, a := range m.Areas {
		if a.State == pb.MapArea_ACTIVE {
			parts[a.Declared] = append(parts[a.Declared], a)
		}
	}
	return parts
}

// OpenDeclared adds the scene's areas that a normal room's map lacks, under ids by name.
// They take nothing until Declare.
func OpenDeclared(m *pb.RoomMap, scene *worldfile.Scene, ids map[string]string) {
	partsOf, byID := activeParts(m), geo.AreasByID(m)
	for _, name := range scene.AreaNames() {
		if len(partsOf[name]) == 0 && byID[ids[name]] == nil {
			m.Areas = append(m.Areas, &pb.MapArea{
				Id: ids[name], Name: name, Declared: name, Box: geo.BoxMessage(declaredBox(scene.Areas[name])), State: pb.MapArea_OPENING,
			})
		}
	}
}

// Declare makes a normal room's map match its scene in one step: it starts the areas that
// OpenDeclared added, drains those that are gone, and undoes the splits of those that are resized.
// It reports false, and the map must not be stored, if an area that it needs is not there.
func Declare(m *pb.RoomMap, scene *worldfile.Scene, ids map[string]string, now time.Time) bool {
	for _, a := range m.Areas {
		if a.State == pb.MapArea_ACTIVE && scene.Areas[a.Declared] == nil {
			a.State = pb.MapArea_DRAINING
		}
	}
	partsOf, byID := activeParts(m), geo.AreasByID(m)
	for _, name := range scene.AreaNames() {
		declared := scene.Areas[name]
		parts := partsOf[name]
		if len(parts) == 0 {
			added := byID[ids[name]]
			if added.GetState() != pb.MapArea_OPENING {
				return false
			}
			added.State = pb.MapArea_ACTIVE
			parts = []*pb.MapArea{added}
		}
		covered := geo.Box(parts[0].Box)
		for _, part := range parts {
			covered = geo.Union(covered, geo.Box(part.Box))
			part.MaxPlayers = uint32(declared.MaxPlayers)
		}
		if covered == declaredBox(declared) {
			continue
		}
		// The part that stayed in every split takes the whole new box.
		for _, part := range parts {
			if strings.Contains(part.Lineage, "1") {
				part.State = pb.MapArea_DRAINING
			} else {
				Reshape(part, declaredBox(declared), now)
				setLineage(part, "")
			}
		}
	}
	return true
}
