package mapedit

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// A room's map is one stored value, and so must fit in a NATS message. Giving an area to a host must never fail
// for that, so each area counts with the room that this may take. It is the other edits that are refused.

const (
	// maxMapBytes leaves room, in NATS's default limit, for headers and for the map's own fields.
	maxMapBytes = 1<<20 - 4<<10
	// areaBytes is the most that an area takes beside its names, its next host, its old box and its suspicion.
	areaBytes   = 158
	oldBoxBytes = 60
	// firstLineageBytes is what an area grows by when it is first split.
	firstLineageBytes = 3
)

// reservedBytes returns how large a map can become without an edit that may be refused.
func reservedBytes(m *pb.RoomMap) (bytes int) {
	for _, a := range m.Areas {
		bytes += areaBytes + len(a.Name) + len(a.Declared)
		if a.Lineage != "" {
			bytes += 2 + len(a.Lineage)
		}
		if a.NextHost != "" {
			bytes += 2 + len(a.NextHost)
		}
		// The half of a split that is under way holds room for the rest of it, or other halves could take that.
		if a.State == pb.MapArea_OPENING && a.Lineage != "" {
			bytes += oldBoxBytes + firstLineageBytes
		}
		if a.Was != nil {
			bytes += oldBoxBytes
		}
	}
	return bytes
}

// shedSuspicions makes a map fit, if need be, by forgetting which areas were on hosts that died. No room is reserved for that,
// since it only speeds the search for an area that brings hosts down. What is known of suspects goes last.
func shedSuspicions(m *pb.RoomMap) {
	excess := proto.Size(m) - maxMapBytes
	for _, suspects := range []bool{false, true} {
		for _, a := range m.Areas {
			if excess > 0 && a.Suspicion != nil && a.Suspicion.Suspect == suspects {
				excess -= proto.Size(a.Suspicion)
				a.Suspicion = nil
			}
		}
	}
}

// CheckGrowth refuses an edit that makes a map larger, and too large.
func CheckGrowth(before, after *pb.RoomMap) error {
	bytes := reservedBytes(after)
	if bytes <= maxMapBytes || bytes <= reservedBytes(before) {
		return nil
	}
	return refusal.New(refusal.TooLarge, "the map of room %s is full: with %d areas it could take %d bytes, and the limit is %d",
		after.Room, len(after.Areas), bytes, maxMapBytes)
}

// CheckDeclare refuses a scene that Declare could not give to a normal room, whose map holds
// both the old areas and the new ones until the entities have moved.
func CheckDeclare(m *pb.RoomMap, scene *worldfile.Scene) error {
	ids := map[string]string{}
	for name := range scene.Areas {
		ids[name] = "new " + name
	}
	after := proto.CloneOf(m)
	balance.OpenDeclared(after, scene, ids)
	balance.Declare(after, scene, ids, time.Time{})
	if err := CheckGrowth(m, after); err != nil {
		return refusal.New(refusal.TooLarge, "%s; areas that go or change count until they are empty, so change fewer at a time",
			refusal.From(err).Message)
	}
	return nil
}
