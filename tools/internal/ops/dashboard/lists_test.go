package dashboard

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

func TestIdleClonesDoNotHideTheRoomsThatMatter(t *testing.T) {
	rooms := &schemas.RoomList{Next: "den-499"}
	areas := &schemas.AreaList{Next: "den-499 inside x"}
	for i := range 500 {
		rooms.Rooms = append(rooms.Rooms, &schemas.RoomInfo{Id: fmt.Sprintf("den-%03d", i), Kind: "multi_clone"})
	}
	call := func(request, answer proto.Message) error {
		if !request.(*schemas.Page).WithoutIdleClones {
			t.Errorf("the dashboard asked for more idle clones: %v", request)
		}
		switch list := answer.(type) {
		case *schemas.RoomList:
			list.Rooms = []*schemas.RoomInfo{{Id: "den-999", Kind: "multi_clone", Players: 1}, {Id: "overworld", Kind: "normal"}}
		case *schemas.AreaList:
			list.Areas = []*schemas.AreaInfo{{Id: "forest", Room: "overworld"}}
		}
		return nil
	}
	if addBusyRooms(rooms, call) != nil || addBusyAreas(areas, call) != nil {
		t.Fatal("a list failed")
	}
	s := &state{}
	s.take(rooms)
	s.take(areas)
	view := s.worldView(viewpoint{room: "overworld"})
	for _, id := range []string{"overworld", "den-999"} {
		if !slices.ContainsFunc(view.Rooms, func(r *schemas.RoomInfo) bool { return r.Id == id }) {
			t.Errorf("room %s is not among the %d that are shown", id, len(view.Rooms))
		}
	}
	if len(view.Areas) != 1 || !slices.Contains(view.Partial, "rooms") {
		t.Errorf("the view has areas %v, and calls %v partial", view.Areas, view.Partial)
	}
}
