package dashboard

import (
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const playersInACell = 25

// crowdedWorld plays a world whose room "plain" has 64 by 64 areas of one cell each, and comes after keptAreas clones in the list.
// It counts the cells whose keyframes are asked for.
func crowdedWorld(t *testing.T, conn *nats.Conn, subjects bus.Subjects) (cellsAsked *atomic.Int64) {
	var areas []*schemas.AreaInfo
	for i := range keptAreas {
		areas = append(areas, &schemas.AreaInfo{Id: fmt.Sprint(i), Name: "main", Room: fmt.Sprintf("cave-%04d", i), Players: 1})
	}
	cornerOf := func(c feed.Cell) motion.Vec {
		return motion.Vec{X: float64(c.X), Z: float64(c.Z)}.Scale(feed.CellSize)
	}
	plain := feed.Span{High: feed.Cell{X: 63, Z: 63}}
	for cell := range plain.Cells {
		name := fmt.Sprintf("x%02d-z%02d", cell.X, cell.Z)
		box := motion.Box{Min: cornerOf(cell), Max: cornerOf(feed.Cell{X: cell.X + 1, Z: cell.Z + 1})}
		areas = append(areas, &schemas.AreaInfo{
			Id: name, Name: name, Room: "plain", Host: "host", Online: true, Players: playersInACell, Entities: playersInACell, Box: geo.BoxMessage(box),
		})
	}
	keyOf := func(a *schemas.AreaInfo) string { return a.Room + " " + a.Name }
	_, listErr := conn.Subscribe(subjects.Console("areas"), func(m *nats.Msg) {
		var page schemas.Page
		_ = proto.Unmarshal(m.Data, &page)
		first, _ := slices.BinarySearchFunc(areas, page.After+"\x00", func(a *schemas.AreaInfo, key string) int { return strings.Compare(keyOf(a), key) })
		list := &schemas.AreaList{Areas: areas[first:min(len(areas), first+500)]}
		if first+500 < len(areas) {
			list.Next = keyOf(list.Areas[499])
		}
		answer, _ := proto.Marshal(list)
		_ = m.Respond(answer)
	})
	cellsAsked = &atomic.Int64{}
	_, feedErr := conn.Subscribe(subjects.Keyframe("plain"), func(m *nats.Msg) {
		var request schemas.KeyframeRequest
		_ = proto.Unmarshal(m.Data, &request)
		if len(request.Cells) == 0 {
			cellsAsked.Add(64 * 64)
		}
		for _, asked := range request.Cells {
			cellsAsked.Add(1)
			cell := feed.CellOf(asked)
			frame := &schemas.Frame{Area: fmt.Sprintf("x%02d-z%02d", cell.X, cell.Z), Cell: asked, Keyframe: true}
			for i := 0; i < playersInACell && plain.Contains(cell); i++ {
				at := cornerOf(cell).Add(motion.Vec{X: float64(i * 5), Z: float64(i * 37 % feed.CellSize)})
				id := uint64(cell.X)<<16 + uint64(cell.Z)<<8 + uint64(i+1)
				frame.Entered = append(frame.Entered, &schemas.EntityState{Id: id, Type: "player", Position: geo.Vector(at)})
			}
			bus.Publish(natsbus.Over(conn), subjects.Feed("plain", cell), frame)
		}
	})
	if listErr != nil || feedErr != nil || conn.Flush() != nil {
		t.Fatal("cannot subscribe:", listErr, feedErr)
	}
	return cellsAsked
}

func TestOfACrowdedRoomOnlyWhatPagesLookAtIsFollowed(t *testing.T) {
	address := natstest.Single(t)
	cellsAsked := crowdedWorld(t, natstest.Connect(t, address), "w")
	board, stop := Follow(address, "w", slog.New(slog.DiscardHandler))
	defer stop()
	// A square of 11 by 11 cells would touch 144 areas, which hold too many players.
	const side = 9

	for _, focus := range []feed.Cell{{X: 10, Z: 10}, {X: 50, Z: 40}} {
		at := viewpoint{room: "plain", focus: focus, hasFocus: true}
		board.join(at)
		var world *worldView
		var seen mapView
		followed := 0
		for began := time.Now(); seen.Square == nil || seen.Total != side*side*playersInACell || followed != seen.Total; time.Sleep(20 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Fatalf("at %v, %d entities are shown and %d followed", focus, seen.Total, followed)
			}
			board.locked(func() {
				seen = board.state.mapView(at)
				followed = board.state.mapView(viewpoint{room: "plain"}).Total
			})
		}
		board.locked(func() { world = board.worldView(at) })
		isNear := func(a *schemas.AreaInfo) bool { return a.Name == fmt.Sprintf("x%02d-z%02d", focus.X+side, focus.Z) }
		if !world.NeedsFocus || len(world.Areas) != maxAreas || !slices.ContainsFunc(world.Areas, isNear) || seen.Square.West != int(focus.X-side/2)*feed.CellSize {
			t.Errorf("at %v the page is sent %d areas, and the square %v", focus, len(world.Areas), seen.Square)
		}
		board.leave(at)
	}
	if asked := cellsAsked.Load(); asked > 3*side*side {
		t.Errorf("the keyframes of %d cells were asked for", asked)
	}
}

func TestAFocusMustBeACell(t *testing.T) {
	for query, isValid := range map[string]bool{"room=r": true, "room=r&x=-3&z=4": true, "room=r&x=1": false, "x=NaN&z=0": false, "x=2147483647&z=0": false} {
		values, _ := url.ParseQuery(query)
		if _, err := parseViewpoint(values); (err == nil) != isValid {
			t.Errorf("%s gave %v", query, err)
		}
	}
}
