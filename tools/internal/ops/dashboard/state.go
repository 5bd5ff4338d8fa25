// Package dashboard shows a running world, or a recording of one, in a browser. It only reads.
//
// Both feed the same messages to a state, which does no I/O. A Board streams views of it to pages.
package dashboard

import (
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/schemas"
)

// historySpan is how far back the plots go.
const historySpan = 2 * time.Minute

// state is what is known of a world. Its times count from began.
type state struct {
	world string
	began time.Time
	now   time.Duration

	// Each is nil until it is first heard.
	status  *schemas.WorldStatus
	areas   *schemas.AreaList
	hosts   *schemas.HostList
	rooms   *schemas.RoomList
	players *schemas.PlayerList
	pending *schemas.PendingList

	areaByID map[string]*schemas.AreaInfo
	// areasOf is by room.
	areasOf map[string][]*schemas.AreaInfo
	ticks   map[string][]tickSample
	// mirrors has the rooms that are followed.
	mirrors map[string]*feed.Mirror
	// squares has the part that each page is shown of a room that is too crowded to be followed whole.
	squares map[viewpoint]feed.Span
	frames  feed.Decoder
	log     eventLog
}

// tickSample is a time in seconds, then the mean and the peak in milliseconds.
type tickSample [3]float32

func newState(world string, began time.Time) *state {
	return &state{world: world, began: began, mirrors: map[string]*feed.Mirror{}, squares: map[viewpoint]feed.Span{}}
}

func (s *state) follow(room string) { s.mirrors[room] = feed.NewMirror(feed.Unobserved{}, true) }

func (s *state) advance(now time.Duration) {
	s.now = now
	for _, mirror := range s.mirrors {
		mirror.Expire(now)
	}
}

// receive takes a message whose subject lacks "WORLD.v1.". It ignores what it does not know or cannot read.
func (s *state) receive(subject string, data []byte) {
	kind, rest, _ := strings.Cut(subject, ".")
	room, _, _ := strings.Cut(rest, ".")
	switch mirror := s.mirrors[room]; {
	case kind == "feed" && mirror != nil:
		if frame := s.frames.Decode(data); frame != nil {
			mirror.Apply(frame, s.now)
		}
	case kind == "beacon" && mirror != nil:
		if beacon := new(schemas.Beacon); proto.Unmarshal(data, beacon) == nil {
			mirror.Beacon(beacon, s.now)
		}
	case messageTypes[subject] != nil:
		if message := messageTypes[subject].ProtoReflect().New().Interface(); proto.Unmarshal(data, message) == nil {
			s.take(message)
		}
	}
}

var messageTypes = map[string]proto.Message{
	"console.areas":    &schemas.AreaList{},
	"console.hosts":    &schemas.HostList{},
	"event.migration":  &schemas.MigrationEvent{},
	"event.balance":    &schemas.BalanceEvent{},
	"event.failover":   &schemas.FailoverEvent{},
	"event.session":    &schemas.SessionEvent{},
	"event.room":       &schemas.RoomInfo{},
	"event.quarantine": &schemas.QuarantineEvent{},
	"event.cheat":      &schemas.CheatEvent{},
}

// take keeps an answer of the console, or logs an event.
func (s *state) take(message proto.Message) {
	switch m := message.(type) {
	case *schemas.WorldStatus:
		s.status = m
	case *schemas.AreaList:
		s.takeAreas(m)
	case *schemas.HostList:
		s.hosts = m
	case *schemas.RoomList:
		s.rooms = m
	case *schemas.PlayerList:
		s.players = m
	case *schemas.PendingList:
		s.pending = m
	default:
		e := s.describe(message)
		e.At = s.began.Add(s.now).UnixMilli()
		s.log.add(e)
	}
}

func (s *state) takeAreas(list *schemas.AreaList) {
	before := s.ticks
	s.areas = list
	s.areaByID = map[string]*schemas.AreaInfo{}
	s.areasOf = map[string][]*schemas.AreaInfo{}
	s.ticks = map[string][]tickSample{}
	now := float32(s.now.Seconds())
	for _, a := range list.Areas {
		history := before[a.Id]
		for len(history) > 0 && now-history[0][0] > float32(historySpan.Seconds()) {
			history = history[1:]
		}
		if a.Online && (len(history) == 0 || now-history[len(history)-1][0] >= 0.5) {
			history = append(history, tickSample{now, rounded(a.TickMeanMs), rounded(a.TickPeakMs)})
		}
		s.areaByID[a.Id] = a
		s.areasOf[a.Room] = append(s.areasOf[a.Room], a)
		s.ticks[a.Id] = history
	}
	s.log.nameTargets(s.areaByID)
}
