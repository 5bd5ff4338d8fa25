package dashboard

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// keptAreas bounds the one list that is read for many pages.
const keptAreas = 5000

// ask makes a console request. Thousands of idle clones may come before the rooms that matter, so if the areas or the
// rooms do not fit a page, it asks again for the others. The list then keeps its Next, to show that it is partial.
func (l *live) ask(ctx context.Context, name string, answer proto.Message) error {
	call := func(request, answer proto.Message) error {
		return bus.Call(ctx, natsbus.Over(l.conn), l.subjects.Console(name), pollTimeout, request, answer)
	}
	if err := call(nil, answer); err != nil {
		return err
	}
	switch list := answer.(type) {
	case *schemas.AreaList:
		if err := addBusyAreas(list, call); err != nil || list.Next == "" {
			return err
		}
		return l.addWatchedAreas(ctx, list)
	case *schemas.RoomList:
		return addBusyRooms(list, call)
	}
	return nil
}

// addBusyAreas adds the areas that follow a first page, less the idle clones.
func addBusyAreas(list *schemas.AreaList, call func(request, answer proto.Message) error) error {
	for after := list.Next; after != "" && len(list.Areas) < keptAreas; {
		var page schemas.AreaList
		if err := call(&schemas.Page{After: after, WithoutIdleClones: true}, &page); err != nil || len(page.Areas) == 0 {
			return err
		}
		list.Areas = append(list.Areas, page.Areas...)
		after = page.Next
	}
	return nil
}

// addWatchedAreas completes a partial list with the areas of the rooms that pages look at.
func (l *live) addWatchedAreas(ctx context.Context, list *schemas.AreaList) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	watched := map[string]bool{}
	l.locked(func() {
		for at := range l.audiences {
			watched[at.room] = true
		}
	})
	delete(watched, "")
	list.Areas = slices.DeleteFunc(list.Areas, func(a *schemas.AreaInfo) bool { return watched[a.Room] })
	for room := range watched {
		areas, err := console.Client{Conn: l.conn, World: string(l.subjects)}.AreasOf(ctx, room)
		if err != nil {
			return err
		}
		list.Areas = append(list.Areas, slices.DeleteFunc(areas, func(a *schemas.AreaInfo) bool { return a.Room != room })...)
	}
	return nil
}

// addBusyRooms adds a page of the rooms that follow a first page, less the idle clones.
func addBusyRooms(list *schemas.RoomList, call func(request, answer proto.Message) error) error {
	if list.Next == "" {
		return nil
	}
	var page schemas.RoomList
	err := call(&schemas.Page{After: list.Next, WithoutIdleClones: true}, &page)
	list.Rooms = append(list.Rooms, page.Rooms...)
	return err
}
