package dashboard

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/schemas"
)

func TestFollowsAWatchedRoomAndSaysWhatIsAway(t *testing.T) {
	log, subjects := slog.New(slog.DiscardHandler), bus.Subjects("w")
	server, err := natsd.Start(natsd.Options{Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	area, err := natsbus.Connect(server.URL(), "area", log)
	if err != nil {
		t.Fatal(err)
	}
	defer area.Close()
	frame := &schemas.Frame{Area: "a", Keyframe: true, Entered: []*schemas.EntityState{{Id: 1, Position: &schemas.Vector{}}}}
	_, err = area.Subscribe(subjects.Keyframe("r"), func(*nats.Msg) { bus.Publish(natsbus.Over(area), subjects.Feed("r", feed.Cell{}), frame) })
	if err != nil || area.Flush() != nil {
		t.Fatal("cannot subscribe:", err)
	}

	board, stop := Follow(server.URL(), "w", log)
	defer stop()
	await := func(what string, holds func() bool) {
		t.Helper()
		for held, began := false, time.Now(); !held; time.Sleep(10 * time.Millisecond) {
			board.locked(func() { held = holds() })
			if !held && time.Since(began) > 20*time.Second {
				t.Fatal("still waiting for", what)
			}
		}
	}
	says := func(words string) {
		t.Helper()
		await(words, func() bool {
			return strings.Contains(strings.Join(board.worldView(viewpoint{room: "r"}).Troubles, " "), words)
		})
	}
	board.join(viewpoint{room: "r"})
	await("the room's entity", func() bool { return board.state.mapView(viewpoint{room: "r"}).Total == 1 })
	says("The session service does not answer")
	board.leave(viewpoint{room: "r"})
	await("the room to be let go", func() bool { return len(board.state.mirrors) == 0 })
	server.Close()
	says("NATS cannot be reached")
}
