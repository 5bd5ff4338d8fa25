package balance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

var policy = balance.Policy{Overloaded: 0.8, Underloaded: 0.3, CoolDown: 20 * time.Second, MinSize: 24, MaxEntities: 1000}

// model is a room on hosts, with players who each cost a share of a tick.
type model struct {
	t        *testing.T
	room     *pb.RoomMap
	hosts    []string
	draining string
	players  []motion.Vec
	cost     float64
	now      time.Time
	made     int
}

func strip(from, to float64) *worldfile.Area {
	return &worldfile.Area{Min: worldfile.Point{from, -1, 0}, Max: worldfile.Point{to, 1, 20}, MaxPlayers: 10}
}

func newModel(t *testing.T, areas map[string]*worldfile.Area, hosts ...string) *model {
	m := &model{t: t, room: &pb.RoomMap{Room: "room"}, hosts: hosts, now: start}
	m.declare(areas)
	for _, a := range m.room.Areas {
		a.Host = hosts[0]
	}
	return m
}

func (m *model) id() string {
	m.made++
	return fmt.Sprint("id", m.made)
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *model) declare(areas map[string]*worldfile.Area) {
	scene, ids := &worldfile.Scene{Areas: areas}, map[string]string{}
	for _, name := range scene.AreaNames() {
		ids[name] = m.id()
	}
	balance.OpenDeclared(m.room, scene, ids)
	if !balance.Declare(m.room, scene, ids, m.now) {
		m.t.Fatal("the scene was not declared")
	}
}

func (m *model) crowd(n int, from, gap float64) {
	for i := range n {
		m.players = append(m.players, motion.Vec{X: from + gap*float64(i), Z: 10})
	}
}

func (m *model) playersIn(a *pb.MapArea) []motion.Vec {
	return slices.DeleteFunc(slices.Clone(m.players), func(at motion.Vec) bool { return geo.AreaAt(m.room, at) != a })
}

func (m *model) split(a *pb.MapArea, host string, median motion.Vec) {
	cut, _ := balance.CutAt(geo.Box(a.Box), median, policy.MinSize)
	half := m.id()
	m.must(balance.OpenHalf(m.room, a.Id, half, cut))
	m.must(balance.Split(m.room, a.Id, half, host, cut, m.now))
}

// settle does what hosts do after an edit.
func (m *model) settle() {
	m.room.Areas = slices.DeleteFunc(m.room.Areas, func(a *pb.MapArea) bool { return a.State == pb.MapArea_DRAINING })
	for _, a := range m.room.Areas {
		a.Was = nil
		if a.NextHost != "" {
			balance.Assignment{Area: a.Id, Epoch: a.Epoch, Host: a.NextHost}.Apply(m.room)
		}
	}
}

// pass plans after a wait, carries the plan out, and returns its kinds of step.
func (m *model) pass(wait time.Duration) string {
	m.now = m.now.Add(wait)
	var alive []*pb.Heartbeat
	loads := map[*pb.MapArea]*pb.AreaLoad{}
	for _, host := range m.hosts {
		beat := &pb.Heartbeat{Id: host, Draining: host == m.draining}
		for _, a := range m.room.Areas {
			if n := uint32(len(m.playersIn(a))); a.Host == host {
				loads[a] = &pb.AreaLoad{Id: a.Id, Epoch: a.Epoch, Running: true, Players: n, Entities: n, Load: float64(n) * m.cost}
				beat.TickLoad += loads[a].Load
			}
		}
		alive = append(alive, beat)
	}
	var kinds []string
	world := balance.Survey{Rooms: []*pb.RoomMap{m.room}, Hosts: alive, LoadOf: func(a *pb.MapArea) *pb.AreaLoad { return loads[a] }}
	for _, step := range balance.Plan(policy, world, m.now) {
		switch kinds = append(kinds, step.Kind); step.Kind {
		case balance.KindSplit:
			a := geo.AreaByID(m.room, step.Area)
			inside := m.playersIn(a)
			m.split(a, step.Host, inside[len(inside)/2])
		case balance.KindMerge:
			m.must(balance.Merge(m.room, step.Other, m.now))
		default:
			m.must(balance.Move(m.room, step.Area, step.Host, m.now))
		}
	}
	m.settle()
	return strings.Join(kinds, " ")
}

func (m *model) rest() {
	m.t.Helper()
	for passes := 0; m.pass(time.Minute) != ""; passes++ {
		if passes == 20 {
			m.t.Fatalf("%d players of cost %g on %v never come to rest: %s", len(m.players), m.cost, m.hosts, m.layout())
		}
	}
}

func (m *model) layout() string {
	var active []string
	for _, a := range m.room.Areas {
		if box := geo.Box(a.Box); a.State == pb.MapArea_ACTIVE {
			active = append(active, fmt.Sprintf("%s:%g-%g", a.Name, box.Min.X, box.Max.X))
		}
	}
	slices.Sort(active)
	return strings.Join(active, " ")
}

func (m *model) want(got, want string) {
	m.t.Helper()
	if got != want {
		m.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAnySteadyCrowdComesToRestAndMergesBackWhenItLeaves(t *testing.T) {
	for hosts := range 4 {
		for players := 0; players < 60; players += 3 {
			for _, cost := range []float64{0, 0.02, 0.07, 0.2, 0.9} {
				m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 2000)}, []string{"h1", "h2", "h3", "h4"}[:hosts+1]...)
				m.cost = cost
				m.crowd(players, 30, 30)
				m.rest()
				for _, a := range m.room.Areas {
					if n := len(m.playersIn(a)); n > 8 {
						t.Fatalf("%s is left with %d players", a.Name, n)
					}
				}
				m.players = nil
				m.rest()
				m.want(m.layout(), "a:0-2000")
			}
		}
	}
}

func TestALoneEntityIsNotSplitHoweverCostly(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 2000)}, "h1", "h2")
	m.cost = 0.9
	m.crowd(1, 500, 0)
	m.want(m.pass(time.Minute), "")
}

func TestSleepingRoomsWeighLessThanABusyArea(t *testing.T) {
	busy, sleepy := &pb.Heartbeat{Id: "busy", AreaCount: 1, TickLoad: 0.6}, &pb.Heartbeat{Id: "sleepy", AreaCount: 1000}
	if got := balance.Weigh(busy, sleepy).Give(0); got != "sleepy" {
		t.Errorf("the area went to %q", got)
	}
	if got := balance.Weigh(sleepy, &pb.Heartbeat{Id: "vacant"}).Give(0); got != "vacant" {
		t.Errorf("among idle hosts the area went to %q", got)
	}
}

func TestAChangedAreaCoolsDown(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 2000)}, "h1", "h2")
	m.crowd(9, 30, 30)
	m.want(m.pass(0), "split")
	m.players = nil
	m.want(m.pass(policy.CoolDown-time.Millisecond), "")
	m.want(m.pass(time.Millisecond), "merge")
	m.crowd(9, 30, 30)
	m.want(m.pass(policy.CoolDown-time.Millisecond), "")
	m.want(m.pass(time.Millisecond), "split")
}

func TestSplitsStopAtTheSmallestSize(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 100)}, "h1", "h2")
	m.crowd(10, 1, 0)
	m.rest()
	m.want(m.layout(), "a.1:24-100 a:0-24")
}

func TestANewHostIsPutToUseUnlessItIsDraining(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 100), "b": strip(100, 200)}, "h1")
	m.want(m.pass(time.Minute), "")
	m.hosts = []string{"h1", "h2"}
	m.draining = "h2"
	m.want(m.pass(time.Minute), "")
	m.draining = ""
	m.want(m.pass(time.Minute), "move")
	m.want(m.pass(time.Minute), "")
}

func TestACostlyAreaSplitsOnlyOntoAnotherHost(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 200)}, "h1", "h2")
	m.crowd(4, 30, 30)
	m.cost = 0.25
	m.draining = "h2"
	m.want(m.pass(time.Minute), "")
	m.draining = ""
	m.want(m.pass(time.Minute), "split")
	m.want(m.room.Areas[1].Host, "h2")
}

func TestEditsRefuseAnAreaThatIsNotAtRest(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 200)}, "h1")
	a, cut := m.room.Areas[0], balance.Cut{AlongX: true, At: 50}
	m.must(balance.OpenHalf(m.room, a.Id, "rival", cut))
	m.split(a, "h2", motion.Vec{X: 100})
	m.want(refusal.Code(balance.Move(m.room, a.Id, "h2", m.now)), refusal.Busy)
	m.want(refusal.Code(balance.Merge(m.room, m.room.Areas[2].Id, m.now)), refusal.Busy)
	m.settle()
	m.want(refusal.Code(balance.Split(m.room, a.Id, "rival", "h2", cut, m.now)), refusal.Busy)
	m.want(m.layout(), "a.1:100-200 a:0-100")
}

func TestDeclareKeepsSplitsUnlessItResizes(t *testing.T) {
	m := newModel(t, map[string]*worldfile.Area{"a": strip(0, 200), "b": strip(200, 300)}, "h1")
	m.split(m.room.Areas[0], "h1", motion.Vec{X: 100})
	roomier := strip(0, 200)
	roomier.MaxPlayers = 77
	m.declare(map[string]*worldfile.Area{"a": roomier, "c": strip(200, 400)})
	m.want(m.layout(), "a.1:100-200 a:0-100 c:200-400")
	m.want(fmt.Sprint(m.room.Areas[2].MaxPlayers), "77")
	m.declare(map[string]*worldfile.Area{"a": strip(0, 50), "b": strip(200, 300)})
	m.want(m.layout(), "a:0-50 b:200-300")
	if was := geo.Box(m.room.Areas[0].Was); was.Max.X != 200 {
		t.Errorf("entities may still be up to x = 200, but the map remembers %v", was)
	}
}
