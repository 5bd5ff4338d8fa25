package clients

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// A client is told the whole of a map of up to maxWholeMap areas, and of a larger one the nearbyAreas around its own.
// All of 4,096 would hold up its other messages for many seconds, at every change.
const (
	maxWholeMap = 256
	nearbyAreas = 25
)

// mapBytesPerSecond is about the most that changes of the map cost a client. A smaller map is sent at each change.
const mapBytesPerSecond = 1 << 10

// clientMap is a map, or a part of one, as clients are sent it.
type clientMap struct {
	message *schemas.ServerMessage
	digest  uint64
	// spacing is the time between two such messages to a client.
	spacing time.Duration
}

// layout is one version of a room's map, and what clients are told of it.
type layout struct {
	*geo.Index
	// whole is nil if the map is too large. nearby then holds the parts that have been asked for.
	whole  *clientMap
	nearby map[areaID]*clientMap
}

func newLayout(m *pb.RoomMap) layout {
	l := layout{Index: geo.NewIndex(m)}
	active := slices.DeleteFunc(slices.Clone(m.Areas), func(a *pb.MapArea) bool { return a.State != pb.MapArea_ACTIVE })
	if len(active) <= maxWholeMap {
		l.whole = newClientMap(active)
	} else {
		l.nearby = map[areaID]*clientMap{}
	}
	return l
}

// seenFrom returns the map for the players of an area, or nil if that must wait for a map that has the area.
func (l layout) seenFrom(id areaID) *clientMap {
	if l.whole != nil {
		return l.whole
	}
	if known := l.nearby[id]; known != nil {
		return known
	}
	own := l.ByID(id.Value())
	if own == nil {
		return nil
	}
	box := geo.Box(own.Box)
	areas := l.Nearest(box.Min.Add(box.Max).Scale(0.5), nearbyAreas)
	slices.SortFunc(areas, func(a, b *pb.MapArea) int { return cmp.Compare(a.Name, b.Name) })
	l.nearby[id] = newClientMap(areas)
	return l.nearby[id]
}

func newClientMap(areas []*pb.MapArea) *clientMap {
	m := &schemas.AreaMap{}
	for _, a := range areas {
		m.Areas = append(m.Areas, &schemas.AreaMap_Area{Id: a.Id, Name: a.Name, Host: a.Host, Box: a.Box})
	}
	// This cannot fail, since the map's texts have all been decoded from the same form.
	encoded, _ := proto.Marshal(m)
	return &clientMap{
		message: &schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaMap{AreaMap: m}},
		digest:  xxhash.Sum64(encoded),
		spacing: time.Duration(len(encoded)/mapBytesPerSecond) * time.Second,
	}
}
