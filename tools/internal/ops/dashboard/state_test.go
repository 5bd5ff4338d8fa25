package dashboard

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

func tell(t *testing.T, s *state, subject string, m proto.Message) {
	t.Helper()
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	s.receive(subject, data)
}

func TestACrowdedMapKeepsItsPlayers(t *testing.T) {
	s := newState("w", time.Time{})
	s.follow("r")
	frame := &schemas.Frame{Area: "a", Keyframe: true}
	for id := range uint64(maxEntities + 10) {
		frame.Entered = append(frame.Entered, &schemas.EntityState{Id: id + 1, Type: "tree", Position: &schemas.Vector{}})
	}
	frame.Entered = append(frame.Entered, &schemas.EntityState{Id: 1 << 60, Type: "player", Player: true, Owner: "p", Position: &schemas.Vector{X: 3}})
	tell(t, s, "feed.r.0.0", frame)
	s.take(&schemas.PlayerList{Players: []*schemas.PlayerInfo{{Id: "p", Name: "Ada"}}, Next: "p"})
	if v := s.mapView(viewpoint{room: "r"}); len(v.Entities) != maxEntities || v.Total != maxEntities+11 || v.Entities[0].Name != "Ada" || v.Entities[0].X != 3 {
		t.Errorf("%d of %d entities, the first %+v", len(v.Entities), v.Total, v.Entities[0])
	}
	if partial := s.worldView(viewpoint{room: "r"}).Partial; !slices.Equal(partial, []string{"players"}) {
		t.Errorf("partial lists: %v", partial)
	}
}

func TestMigrationsDoNotPushAFailoverOutOfTheLog(t *testing.T) {
	s := newState("w", time.Time{})
	tell(t, s, "event.failover", &schemas.FailoverEvent{Area: "a", Name: "town", FromHost: "one", ToHost: "two"})
	s.receive("event.migration", []byte{0xff})
	for range 10 * keptEvents {
		tell(t, s, "event.migration", &schemas.MigrationEvent{Cause: "border"})
	}
	events := s.worldView(viewpoint{room: ""}).Events
	if last := events[len(events)-1]; len(events) != keptEvents+1 || last.Text != "town was taken from one and given to two" || last.Areas[0] != "a" {
		t.Errorf("%d events, the oldest %+v", len(events), last)
	}
}

func TestANewAreaIsNamedOnceItIsListed(t *testing.T) {
	s := newState("w", time.Time{})
	s.take(&schemas.MigrationEvent{Cause: "login", Sources: []string{"vault"}, Target: "x7", Entities: []uint64{1}})
	s.take(&schemas.AreaList{Areas: []*schemas.AreaInfo{{Id: "x7", Name: "town.1"}}})
	if text := s.worldView(viewpoint{room: ""}).Events[0].Text; text != "a player: vault → town.1 (login, 0.0 ms)" {
		t.Error(text)
	}
}

func TestPlotsForgetOldSamples(t *testing.T) {
	s := newState("w", time.Time{})
	for second := range time.Duration(500) {
		s.advance(second * time.Second)
		s.take(&schemas.AreaList{Areas: []*schemas.AreaInfo{{Id: "a", Room: "r", Online: true, TickMeanMs: 1, TickPeakMs: 2}}})
	}
	if samples := s.worldView(viewpoint{room: "r"}).Ticks["a"]; len(samples) != 121 || samples[120] != (tickSample{499, 1, 2}) {
		t.Errorf("samples: %v", samples)
	}
}

func TestViewersAreBounded(t *testing.T) {
	b := newBoard(newState("w", time.Time{}))
	for range maxViewers {
		b.join(viewpoint{room: "r"})
	}
	if b.join(viewpoint{room: "other"}) != nil {
		t.Error("a viewer past the limit was let in")
	}
	for range maxViewers {
		b.leave(viewpoint{room: "r"})
	}
	if len(b.audiences) != 0 || b.join(viewpoint{room: "other"}) == nil {
		t.Errorf("after all have left: %v", b.audiences)
	}
}
