package area_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/testkit/pbtest"
	"github.com/areamesh/areamesh/schemas"
)

func decodeStored[M proto.Message](t *testing.T, data []byte, into M) M {
	t.Helper()
	if err := proto.Unmarshal(data, into); err != nil {
		t.Fatal(err)
	}
	return into
}

func encodeLater(t *testing.T, message proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(pbtest.Later(message))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// newLaterRig is newRoomRig on a journal that a later release wrote, with more entities.
func newLaterRig(t *testing.T, room *pb.RoomState, more ...*entity.Entity) *rig {
	r := newRoomRig(t, 0, room)
	entry := decodeStored(t, r.journal[0], &pb.Entry{})
	entry.Seats = []*pb.Seat{{Migration: "waiting", Ticket: 1, Entities: 1}}
	for _, e := range more {
		entry.Entities = append(entry.Entities, e.Encode())
	}
	for i, data := range entry.Entities {
		entry.Entities[i] = encodeLater(t, decodeStored(t, data, &pb.Entity{}))
	}
	r.journal[0] = encodeLater(t, entry)
	config := newConfig(1)
	config.Scene.AI = true
	var err error
	r.Area, err = area.Restore(config, r.journal, r.Now())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAnAreaKeepsTheFieldsOfALaterRelease(t *testing.T) {
	const walkerID = 500
	route := &pb.Route{Speed: 5, Waypoints: []*schemas.Vector{{X: 0.1}, {X: 50}}}
	r := newLaterRig(t, &pb.RoomState{Owner: "ann", Members: []string{"ann"}}, &entity.Entity{ID: walkerID, Type: "crate", Route: route})
	r.sendNote(`"changed"`)
	r.repeat(10)
	last := r.stored().Last
	// These are this release's own work.
	last.Deltas = nil
	pbtest.WantAllKept(t, last)

	// A checkpoint then replaces all that the later release wrote.
	r.Step(area.Suspend())
	r.write()
	stored := r.stored()
	pbtest.WantAllKept(t, stored.Last)
	player, walker := stored.Entities[playerID], stored.Entities[walkerID]
	if len(r.journal) != 1 || player.Trait("note") == nil || len(walker.Route.GetWaypoints()) != 1 {
		t.Fatalf("the journal has %d entries, with the player %+v and the walker %+v", len(r.journal), player, walker)
	}
	pbtest.WantKept(t, decodeStored(t, player.Encode(), &pb.Entity{}))
	pbtest.WantKept(t, player.Player)
	pbtest.WantAllKept(t, decodeStored(t, walker.Encode(), &pb.Entity{}))
}
