package feedbus

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const subjects = bus.Subjects("w")

// row returns a map of areas along x, each 1,000 m wide. An empty name leaves a gap.
func row(ids ...string) *geo.Index {
	m := &pb.RoomMap{Room: "plain", Scene: "plain"}
	for i, id := range ids {
		box := motion.Box{Min: motion.Vec{X: float64(i) * 1000, Y: -50}, Max: motion.Vec{X: float64(i+1) * 1000, Y: 50, Z: 1000}}
		if id != "" {
			m.Areas = append(m.Areas, &pb.MapArea{Id: id, Box: geo.BoxMessage(box)})
		}
	}
	return geo.NewIndex(m)
}

func beaconOf(area string, cells ...feed.Cell) *schemas.Beacon {
	beacon := &schemas.Beacon{Area: area}
	for _, cell := range cells {
		beacon.Cells = append(beacon.Cells, cell.Message())
	}
	return beacon
}

// subscriptions is what a listener is subscribed to.
type subscriptions map[string]bool

func (s subscriptions) subscribe(subject string) func() {
	s[subject] = true
	return func() { delete(s, subject) }
}

func (s subscriptions) want(t *testing.T, areas ...string) {
	t.Helper()
	want := subscriptions{subjects.WideBeacon("plain"): true}
	for _, area := range areas {
		want[subjects.AreaBeacon(area)] = true
	}
	if !maps.Equal(s, want) {
		t.Fatalf("subscribed to %v, want %v", s, want)
	}
}

func TestAListenerHearsTheAreasNearItsCells(t *testing.T) {
	heard := subscriptions{}
	l := Listen(subjects, row("a", "b", "c"), heard.subscribe)
	inside, onBorder := feed.Cell{X: 2, Z: 2}, feed.Cell{X: 7, Z: 2}
	l.Watch(feed.Everywhere)
	l.Watch(inside)
	heard.want(t, "a")
	l.Watch(onBorder)
	heard.want(t, "a", "b")
	l.SetMap(row("a", "d", "c"))
	heard.want(t, "a", "d")
	l.Unwatch(onBorder)
	heard.want(t, "a")
	l.Close()
	if len(heard) > 0 {
		t.Errorf("still subscribed to %v", heard)
	}
}

func TestADistantAreaIsHeardUntilItStopsListingAWatchedCell(t *testing.T) {
	heard := subscriptions{}
	l := Listen(subjects, row("a", "b", "c"), heard.subscribe)
	cell := feed.Cell{X: 2, Z: 2}
	l.Watch(cell)
	l.NoteFrame("c")
	l.NoteBeacon(beaconOf("b", cell))
	l.SetMap(row("a", "b", "c", "d"))
	heard.want(t, "a", "b", "c")
	l.NoteBeacon(beaconOf("c", feed.Cell{X: 20}))
	l.NoteBeacon(beaconOf("a"))
	heard.want(t, "a", "b")
	l.SetMap(row("a", "", "c"))
	heard.want(t, "a")
}

func TestEveryReaderOfACellHearsABeaconThatListsIt(t *testing.T) {
	index := row("a", "b", "c")
	cells := slices.Collect(feed.Span{Low: feed.Cell{X: -2, Z: -2}, High: feed.Cell{X: 25, Z: 10}}.Cells)
	narrow := 0
	for _, cell := range append(cells, feed.Everywhere) {
		heard := subscriptions{}
		Listen(subjects, index, heard.subscribe).Watch(cell)
		for _, area := range []string{"a", "b", "c", "unmapped"} {
			subject := BeaconSubject(subjects, index, beaconOf(area, cell))
			if !heard[subject] {
				t.Errorf("a reader of %v does not hear %s on %s", cell, area, subject)
			}
			if area == "b" && subject == subjects.AreaBeacon(area) {
				narrow++
			}
		}
	}
	if narrow != 9*9 {
		t.Errorf("%d cells keep an area's beacon on its own subject, want the 81 in and around its box", narrow)
	}
}

func TestARequestIsDividedByBlock(t *testing.T) {
	ask := func(cells ...feed.Cell) (sent []string) {
		request := &schemas.KeyframeRequest{Cells: beaconOf("", cells...).Cells}
		Ask(subjects, "plain", request, func(subject string, part *schemas.KeyframeRequest) {
			sent = append(sent, fmt.Sprint(subject, " ", len(part.Cells)))
		})
		return sent
	}
	got := ask(feed.Cell{X: -1, Z: 7}, feed.Cell{}, feed.Cell{X: 7, Z: 7}, feed.Cell{X: 8})
	if want := []string{"w.v1.svc.keyframe.plain.-8.0 1", "w.v1.svc.keyframe.plain.0.0 2", "w.v1.svc.keyframe.plain.8.0 1"}; !slices.Equal(got, want) {
		t.Errorf("sent %q, want %q", got, want)
	}
	if got := ask(); !slices.Equal(got, []string{"w.v1.keyframe.plain 0"}) {
		t.Errorf("a request for all cells went out as %q", got)
	}
}
