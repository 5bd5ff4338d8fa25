package clients

import (
	"fmt"
	"testing"
	"time"
	"unique"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// rowOf returns a map whose areas lie in a row, and of which the first has a given host.
func rowOf(areas int, host string) *pb.RoomMap {
	m := &pb.RoomMap{}
	for i := range areas {
		box := motion.Box{Min: motion.Vec{X: float64(i), Y: -1, Z: -1}, Max: motion.Vec{X: float64(i + 1), Y: 1, Z: 1}}
		m.Areas = append(m.Areas, &pb.MapArea{Id: fmt.Sprintf("%012d", i), Name: fmt.Sprint("a", i), Host: "area-sim-12345678", Box: geo.BoxMessage(box)})
	}
	m.Areas[0].Host = host
	return m
}

func TestAMapThatKeepsChangingCostsAClientLittleAndEndsUpRight(t *testing.T) {
	const changes, pause = 150, 200 * time.Millisecond
	for _, areas := range []int{2, maxWholeMap, maxWholeMap + 1} {
		at := &location{room: &room{}}
		at.route.area = unique.Make("000000000000")
		told := toldState{area: at.route.area}
		var last *schemas.ServerMessage
		messages, bytes := 0, 0
		for step := range 2 * changes {
			if step < changes {
				at.room.layout = newLayout(rowOf(areas, fmt.Sprint("host", step)))
			}
			at.updatedAt += pause
			if message := told.mapChange(at); message != nil {
				last = message
				messages++
				bytes += proto.Size(message)
			}
		}
		t.Logf("%d areas: %d messages, %d bytes", areas, messages, bytes)
		if host := last.GetAreaMap().Areas[0].Host; host != fmt.Sprint("host", changes-1) {
			t.Errorf("%d areas: the last map names %s", areas, host)
		}
		if areas == 2 && messages != changes {
			t.Errorf("a small map was sent %d times for %d changes", messages, changes)
		}
		if allowed := mapBytesPerSecond*int(at.updatedAt.Seconds()) + proto.Size(last); bytes > allowed {
			t.Errorf("%d areas: %d bytes were sent, and %d are allowed", areas, bytes, allowed)
		}
	}
}
