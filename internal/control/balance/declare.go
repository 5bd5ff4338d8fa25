package balance

import (
	"slices"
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

// partsOf returns the active areas into which a declared area is split, which may be just itself.
func partsOf(m *pb.RoomMap, declared string) []*pb.MapArea {
	return slices.DeleteFunc(slices.Clone(m.Areas), func(a *pb.MapArea) bool { return a.Declared != declared || a.State != pb.MapArea_ACTIVE })
}

// OpenDeclared adds the scene's areas that a normal room's map lacks, under ids by name.
// They take nothing until Declare.
func OpenDeclared(m *pb.RoomMap, scene *worldfile.Scene, ids map[string]string) {
	for _, name := range scene.AreaNames() {
		if len(partsOf(m, name)) == 0 && geo.AreaByID(m, ids[name]) == nil {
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
	for _, name := range scene.AreaNames() {
		declared := scene.Areas[name]
		parts := partsOf(m, name)
		if len(parts) == 0 {
			added := geo.AreaByID(m, ids[name])
			if added.GetState() != pb.MapArea_OPENING {
				return false
			}
			added.State = pb.MapArea_ACTIVE
			parts = []*pb.MapArea{added}
		}
		covered := geo.Box(parts[0].Box)
		for _, part := range parts {
			covered = union(covered, geo.Box(part.Box))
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
