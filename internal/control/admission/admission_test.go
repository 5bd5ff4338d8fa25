package admission

import (
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
)

func TestRoom(t *testing.T) {
	gateway := func(headroom uint32, busy float64) *pb.Heartbeat {
		return &pb.Heartbeat{Service: "gateway", Headroom: &headroom, Busy: busy}
	}
	host := func(headroom uint32, busy float64) *pb.Heartbeat {
		return &pb.Heartbeat{Service: catalog.HostService, Headroom: &headroom, Busy: busy}
	}
	capped := &pb.Heartbeat{Service: "gateway", Headroom: new(uint32(3)), Capped: true}
	for name, c := range map[string]struct {
		beats          []*pb.Heartbeat
		players, grown int
		want           Room
	}{
		"no gateway":                     {nil, 0, 0, Room{0, ByGateways}},
		"the last seats":                 {[]*pb.Heartbeat{gateway(256, 0.1)}, 9990, 0, Room{10, ByMaxPlayers}},
		"no seat and no headroom":        {[]*pb.Heartbeat{gateway(0, 0.9)}, 10_000, 0, Room{0, ByMaxPlayers}},
		"a gateway's limit":              {[]*pb.Heartbeat{capped}, 5, 0, Room{3, ByMaxClients}},
		"a small world on a slow box":    {[]*pb.Heartbeat{gateway(246, 1), host(0, 1)}, 10, 0, Room{246, ByGateways}},
		"many small, saturated gateways": {[]*pb.Heartbeat{gateway(56, 0.95), gateway(56, 0.95)}, 400, 0, Room{0, ByGateways}},
		"one saturated of each":          {[]*pb.Heartbeat{gateway(0, 1), gateway(90, 0.5), host(0, 1), host(500, 0.2)}, 3000, 0, Room{90, ByGateways}},
		"saturated hosts":                {[]*pb.Heartbeat{gateway(256, 0.2), host(0, 0.9)}, 3000, 0, Room{0, ByHosts}},
		"logins since the heartbeats":    {[]*pb.Heartbeat{gateway(100, 0.5), gateway(100, 0.5)}, 3000, 150, Room{50, ByGateways}},
	} {
		if got := RoomIn(c.beats, c.players, 10_000, func(string) int { return c.grown }); got != c.want {
			t.Errorf("%s: the room is %+v, want %+v", name, got, c.want)
		}
	}
}

func TestALineIsInTheOrderOfItsRevisions(t *testing.T) {
	l := newLine()
	// A first reading may come in any order.
	l.add("c", 30, time.Minute)
	l.add("a", 10, time.Minute)
	l.add("late", 15, 0)
	l.add("b", 20, time.Minute)
	l.count(10 * time.Second)
	for account, want := range map[string]int{"a": 0, "late": 1, "b": 1, "c": 2} {
		if got := l.byAccount[account].ahead; got != want {
			t.Errorf("%d are ahead of %s, want %d", got, account, want)
		}
	}
	if lapsed := l.lapsed(time.Second, 10); len(lapsed) != 1 || lapsed[0].account != "late" {
		t.Errorf("the lapsed places are %v", lapsed)
	}
}

func TestOnlyASteadyQueueHasAnEstimate(t *testing.T) {
	for name, c := range map[string]struct {
		// perSecond has the logins that were let in, for each 20 s.
		perSecond []int
		want      time.Duration
	}{
		"steady":             {[]int{2, 2, 2}, 50 * time.Second},
		"steady since":       {[]int{100, 0, 1, 2, 3}, 50 * time.Second},
		"new":                {[]int{2, 2}, 0},
		"a burst":            {[]int{100, 1, 1}, 0},
		"it has come to end": {[]int{2, 2, 2, 0}, 0},
	} {
		var p progress
		now := time.Duration(0)
		for _, rate := range c.perSecond {
			for range 20 {
				for range rate {
					p.note(now)
				}
				now += time.Second
			}
		}
		if got := p.estimate(100, now); got != c.want {
			t.Errorf("%s: place 100 is told %s, want %s", name, got, c.want)
		}
	}
}

func TestALongQueueAsksRarely(t *testing.T) {
	var pace Pace
	perSecond := 0.0
	for place := 1; place <= 50_000; place++ {
		perSecond += 1 / pace.Retry(place).Seconds()
	}
	if pace.Retry(1) != time.Second || perSecond > 1900 {
		t.Errorf("the first asks every %s, and all %.0f times a second", pace.Retry(1), perSecond)
	}
	pace.Note(1250, time.Second)
	if got := pace.Retry(19_000); got > 4*time.Second {
		t.Errorf("a place that may be let in after 4 s waits %s", got)
	}
}

func TestLoginsAreSpreadOverAMeasure(t *testing.T) {
	var pace Pace
	for i := range 50 {
		if got := pace.Delay(50, time.Minute); got != time.Duration(i)*5*time.Millisecond {
			t.Fatalf("number %d of 50 waits %s", i+1, got)
		}
	}
	if got := pace.Delay(50, time.Hour); got != 0 {
		t.Errorf("a login after a lull waits %s", got)
	}
}

func BenchmarkCountingALine(b *testing.B) {
	l := newLine()
	for i := range 100_000 {
		l.add(strconv.Itoa(i), uint64(i+1), 1<<62)
	}
	for now := time.Second; b.Loop(); now += time.Second {
		l.count(now)
	}
}
