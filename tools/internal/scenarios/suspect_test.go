package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

const (
	strips = 9
	// badArea has the spawn point and the mine.
	badArea = "strip4"
)

// stripsFile has nine areas, so that the bad one always has company. Its low rates make minutes cheap.
func stripsFile() string {
	text := `
name: strips
scenes:
  overworld:
    tick_rate: 10
    send_rate: 10
    spawn_points: [[4500, 0, 0]]
    spawns:
      mine: {type: mine, at: [4500, 0, 20]}
    areas:
`
	for i := range strips {
		text += fmt.Sprintf("      strip%d: {min: [%d, -100, -500], max: [%d, 400, 2000]}\n", i, 1000*i, 1000*(i+1))
	}
	return text
}

// minefield is a world in which one area can end its host's process.
type minefield struct {
	*world
	// fuse is how long the bad area runs on a host before it ends that. It is negative while the area is harmless.
	fuse time.Duration
	// supervised has a host started a second after each has ended.
	supervised bool
	// lastWords, if set, runs as the area ends a host.
	lastWords func(host *simulator.Process)
	// deaths holds the times at which the area ended a host.
	deaths []time.Duration
	// host has had the bad area since hostSince.
	host      *simulator.Process
	hostSince time.Duration
}

func startMinefield(t *testing.T, hosts, balancers int) *minefield {
	t.Helper()
	m := &minefield{fuse: -1}
	g := game.New()
	g.Type("mine").OnTick(func(*game.Context) { m.tick() })
	m.world = start(t, setup{Game: g, File: stripsFile(), Copies: map[simulator.Service]int{simulator.Host: hosts, simulator.Balancer: balancers}})
	return m
}

// tick runs as a hook. A process that is killed there says nothing more, as after a fatal error.
func (m *minefield) tick() {
	if m.fuse >= 0 && m.hasRunFor(m.fuse) {
		m.explode()
	}
}

func (m *minefield) hasRunFor(length time.Duration) bool {
	placed := m.sim.Area(badArea)
	if m.sim.RunningArea(placed) == nil {
		return false
	}
	if host := m.sim.ProcessByID(placed.Host); host != m.host {
		m.host = host
		m.hostSince = m.sim.Uptime()
	}
	return m.sim.Uptime()-m.hostSince >= length
}

func (m *minefield) explode() {
	m.deaths = append(m.deaths, m.sim.Uptime())
	if m.lastWords != nil {
		m.lastWords(m.host)
	}
	m.kill(m.host)
}

func (m *minefield) kill(host *simulator.Process) {
	host.Kill()
	if m.supervised {
		m.sim.After(time.Second, func() { m.sim.Start(simulator.Host) })
	}
}

// explodeOffTheLoop has the area end each host after a while, and not from a hook: as a goroutine or the kernel would.
func (m *minefield) explodeOffTheLoop(after time.Duration) {
	if m.hasRunFor(after) {
		m.explode()
	}
	m.sim.After(47*time.Millisecond, func() { m.explodeOffTheLoop(after) })
}

// offline returns the names of the areas that no host is running.
func (m *minefield) offline() (names []string) {
	for _, area := range m.sim.Map("overworld").Areas {
		if m.sim.RunningArea(area) == nil {
			names = append(names, area.Name)
		}
	}
	return names
}

// runFor lets time pass, and returns the longest that any area but the bad one was offline.
func (m *minefield) runFor(length time.Duration) (longest time.Duration) {
	const step = 200 * time.Millisecond
	down := map[string]time.Duration{}
	for range length / step {
		m.sim.Advance(step)
		still := map[string]time.Duration{}
		for _, name := range m.offline() {
			if name != badArea {
				still[name] = down[name] + step
				longest = max(longest, still[name])
			}
		}
		down = still
	}
	return longest
}

func (m *minefield) wantOnlyTheBadAreaHeldBack() {
	m.T.Helper()
	if offline, info := m.offline(), m.Area(badArea); !slices.Equal(offline, []string{badArea}) || info.Online || info.HeldBack == "" {
		m.T.Fatalf("after deaths at %v, %v are offline, and the console says {%v}", m.deaths, offline, info)
	}
}

func (m *minefield) awaitAllOnline(limit time.Duration) {
	m.T.Helper()
	if !m.sim.Until(limit, func() bool { return len(m.offline()) == 0 }) {
		m.T.Fatalf("%v are still offline after %v: %v", m.offline(), limit, m.sim.Map("overworld"))
	}
}

// startHeldBack returns a world in which the bad area has ended two of three hosts.
func startHeldBack(t *testing.T) *minefield {
	t.Helper()
	m := startMinefield(t, 3, 1)
	m.fuse = 0
	m.runFor(10 * time.Second)
	m.wantOnlyTheBadAreaHeldBack()
	return m
}

func TestAnAreaThatEndsHostsSparesTheLast(t *testing.T) {
	t.Parallel()
	for _, fuse := range []time.Duration{0, 20 * time.Second} {
		t.Run(fmt.Sprint("after ", fuse), func(t *testing.T) {
			m := startMinefield(t, 3, 2)
			events := m.overhear(m.sim.Subjects.Event("balance"))
			m.fuse = fuse
			if longest := m.runFor(2*fuse + 10*time.Second); longest > time.Second {
				t.Errorf("another area was offline for %v", longest)
			}
			m.wantOnlyTheBadAreaHeldBack()
			var holds []string
			for _, data := range *events {
				if event := simulator.Decode[schemas.BalanceEvent](data); event.Kind == "hold" {
					holds = append(holds, event.Name+": "+event.Reason)
				}
			}
			if len(holds) != 1 || !strings.HasPrefix(holds[0], badArea+": it brings hosts down, the last being "+m.host.ID) {
				t.Errorf("the events are %q", holds)
			}

			for _, balancer := range m.sim.Processes(simulator.Balancer) {
				balancer.Kill()
			}
			m.launch(simulator.Balancer)
			m.sim.Advance(balance.WatchFor + time.Minute)
			m.wantOnlyTheBadAreaHeldBack()
			if len(m.deaths) != 2 {
				t.Errorf("hosts died at %v, want two", m.deaths)
			}
		})
	}
}

func TestADeathThatTheWatchdogExplainsDoesNotCount(t *testing.T) {
	t.Parallel()
	m := startMinefield(t, 3, 1)
	m.lastWords = func(host *simulator.Process) {
		report := &schemas.Quarantine{Build: "another", Hangs: []*schemas.Hang{{Host: host.ID}}}
		_, err := quarantine.Add(t.Context(), m.sim.Storage.Direct.Rooms, report)
		driver.Check(t, err)
	}
	m.fuse = 0
	m.until("two hosts have ended", func() bool { return len(m.deaths) == 2 })
	m.fuse = -1
	m.awaitAllOnline(time.Second)
}

func TestASuspectWaitsLongerEachTime(t *testing.T) {
	t.Parallel()
	m := startMinefield(t, 2, 1)
	m.supervised = true
	m.fuse = 0
	if longest := m.runFor(70 * time.Second); longest > 2*time.Second {
		t.Errorf("another area was offline for %v", longest)
	}
	// The first two deaths find it out. The waits are then at least 2, 4, 8, 16 and 32 s, and under twice that.
	if len(m.deaths) < 6 || len(m.deaths) > 7 {
		t.Fatalf("hosts died at %v", m.deaths)
	}
	for i := 2; i < len(m.deaths); i++ {
		least := time.Second << (i - 1)
		if wait := m.deaths[i] - m.deaths[i-1]; wait < least-time.Second || wait > 2*least+time.Second {
			t.Errorf("hosts died at %v: want about %v to twice that before death %d", m.deaths, least, i+1)
		}
	}
	// Once it is cured, it comes back by itself, and in time its past is forgotten.
	m.fuse = -1
	m.awaitAllOnline(2 * time.Minute)
	m.sim.Advance(balance.WatchFor + time.Second)
	m.kill(m.sim.HostOf(badArea))
	m.sim.Advance(time.Millisecond)
	m.awaitAllOnline(time.Second)
}

func TestOneSupervisedHostIsRidOfTheAreaThatEndsIt(t *testing.T) {
	t.Parallel()
	for _, fuse := range []time.Duration{0, 10 * time.Second} {
		t.Run(fmt.Sprint("after ", fuse), func(t *testing.T) {
			m := startMinefield(t, 1, 1)
			m.supervised = true
			m.fuse = fuse
			if longest := m.runFor(90 * time.Second); longest > 4*time.Second {
				t.Errorf("another area was offline for %v", longest)
			}
			m.wantOnlyTheBadAreaHeldBack()
			if len(m.deaths) != 3 {
				t.Errorf("hosts died at %v, want three", m.deaths)
			}
		})
	}
}

func TestAnAreaThatEndsHostsFromOutsideTheLoopIsFoundByTiming(t *testing.T) {
	t.Parallel()
	t.Run("on one supervised host", func(t *testing.T) {
		m := startMinefield(t, 1, 1)
		m.supervised = true
		m.explodeOffTheLoop(100 * time.Millisecond)
		m.sim.Advance(2 * time.Minute)
		deaths := len(m.deaths)
		m.sim.Advance(2 * time.Minute)
		m.wantOnlyTheBadAreaHeldBack()
		if deaths > 8 || len(m.deaths) > deaths+1 {
			t.Errorf("hosts died at %v", m.deaths)
		}
	})
	t.Run("on three hosts", func(t *testing.T) {
		m := startMinefield(t, 3, 1)
		m.explodeOffTheLoop(100 * time.Millisecond)
		m.sim.Advance(time.Minute)
		if len(m.deaths) != 2 || m.Area(badArea).HeldBack == "" {
			t.Errorf("hosts died at %v, and the console says {%v}", m.deaths, m.Area(badArea))
		}
	})
	t.Run("slowly", func(t *testing.T) {
		m := startMinefield(t, 2, 1)
		m.supervised = true
		m.explodeOffTheLoop(3 * time.Second)
		m.sim.Advance(3 * time.Minute)
		// Without any wait there would be 48.
		if len(m.deaths) > 16 {
			t.Errorf("hosts died at %v", m.deaths)
		}
	})
}

func TestHostsThatAreKilledFromOutsideHoldNothingBack(t *testing.T) {
	t.Parallel()
	for _, hosts := range []int{1, 3} {
		t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) {
			m := startMinefield(t, hosts, 1)
			m.supervised = hosts == 1
			for range map[int]int{1: 7, 3: 2}[hosts] {
				m.kill(m.sim.HostOf(badArea))
				m.awaitAllOnline(2 * time.Second)
				m.sim.Advance(2 * time.Second)
			}
			if holds := m.Counter("balance_hold"); holds != 0 {
				t.Errorf("%d areas were held back", holds)
			}
		})
	}
}

func TestNoRunOfKillsLeavesAnAreaOfflineForGood(t *testing.T) {
	t.Parallel()
	t.Run("two of three hosts in a row", func(t *testing.T) {
		m := startMinefield(t, 3, 1)
		for range 2 {
			m.awaitAllOnline(time.Second)
			m.kill(m.sim.HostOf(badArea))
		}
		m.sim.Advance(5 * time.Minute)
		m.awaitAllOnline(5 * time.Second)
	})
	t.Run("every host, as soon as it runs", func(t *testing.T) {
		m := startMinefield(t, 1, 1)
		m.supervised = true
		for range 4 {
			m.awaitAllOnline(time.Minute)
			m.kill(m.sim.HostOf(badArea))
		}
		m.awaitAllOnline(time.Minute)
	})
	t.Run("everything, again and again", func(t *testing.T) {
		m := startMinefield(t, 2, 1)
		services := []simulator.Service{simulator.SceneRoom, simulator.Host, simulator.Router, simulator.Balancer, simulator.Session, simulator.Gateway}
		for range 4 {
			for _, service := range services {
				for _, p := range m.sim.Processes(service) {
					p.Kill()
					m.sim.Start(service)
				}
			}
			m.awaitAllOnline(10 * time.Second)
			m.sim.Advance(3 * time.Second)
		}
	})
}

func TestAStopIsNoDeath(t *testing.T) {
	t.Parallel()
	m := startMinefield(t, 1, 1)
	for i := range 4 {
		old := m.sim.HostOf(badArea)
		// A host that cannot reach its journals runs out of time, and leaves its areas to a failover.
		mend := m.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
			if i%2 == 0 || r.By != old || r.Stream != simulator.Journal {
				serve()
			}
		})
		m.stop(old)
		mend()
		m.launch(simulator.Host)
		m.awaitAllOnline(2 * time.Second)
	}
	for _, area := range m.sim.Map("overworld").Areas {
		if area.Suspicion != nil {
			t.Errorf("%s has the suspicion {%v}", area.Name, area.Suspicion)
		}
	}
}

func TestAHeldBackAreaIsTriedAgainWhenSomethingHasChanged(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*minefield){
		"an operator asks": func(m *minefield) {
			if _, err := m.Console.Retry(m.Context(), "strip0"); refusal.Code(err) != refusal.Invalid {
				m.T.Errorf("retrying a healthy area gave %v", err)
			}
			_, err := m.Console.Retry(m.Context(), badArea)
			driver.Check(m.T, err)
		},
		"a host is added":                  func(m *minefield) { m.launch(simulator.Host) },
		"the last host runs another build": func(m *minefield) { m.sim.Processes(simulator.Host)[0].SetBuild("mended") },
	} {
		t.Run(name, func(t *testing.T) {
			m := startHeldBack(t)
			m.fuse = -1
			change(m)
			m.awaitAllOnline(2 * time.Second)
			if info := m.Area(badArea); info.HeldBack != "" {
				t.Errorf("the console says {%v}", info)
			}
		})
	}
}

func (m *minefield) applyAnotherFile() {
	m.T.Helper()
	_, err := m.Console.Apply(m.Context(), simulator.ParseFile(strings.Replace(stripsFile(), "send_rate: 10", "send_rate: 5", 1)))
	driver.Check(m.T, err)
}

func TestANewWorldFileRisksOnlyAHostThatWouldBeReplaced(t *testing.T) {
	t.Parallel()
	t.Run("the last of three", func(t *testing.T) {
		m := startHeldBack(t)
		m.applyAnotherFile()
		m.runFor(10 * time.Second)
		m.wantOnlyTheBadAreaHeldBack()
	})
	t.Run("one supervised host", func(t *testing.T) {
		m := startMinefield(t, 1, 1)
		m.supervised = true
		m.fuse = 0
		m.runFor(20 * time.Second)
		m.wantOnlyTheBadAreaHeldBack()
		m.fuse = -1
		m.applyAnotherFile()
		m.awaitAllOnline(2 * time.Second)
	})
}

func TestNoMoveCarriesASuspectToTheLastHealthyHost(t *testing.T) {
	t.Parallel()
	m := startHeldBack(t)
	m.fuse = -1
	spare := m.launch(simulator.Host)
	m.awaitAllOnline(2 * time.Second)
	driver.Check(t, m.Console.Drain(m.Context(), spare.ID))
	m.sim.Advance(balance.WatchFor + time.Second)
	m.wantOnlyTheBadAreaHeldBack()
	if holds := m.Counter("balance_hold"); holds != 2 {
		t.Errorf("the area was said to be held back %d times, want after the death and after the drain", holds)
	}
}

func TestPlayersAreToldThatTheirAreaIsHeldBack(t *testing.T) {
	t.Parallel()
	m := startMinefield(t, 3, 1)
	ada := joinSurvivor(m.world, "Ada")
	m.Join("Bob")
	m.fuse = 0
	ada.awaitOffline()
	m.sim.Advance(5 * time.Second)
	if _, err := m.Connect(client.Options{Name: "Bob", Reconnect: client.Reconnect{Off: true}}); err == nil || !strings.Contains(err.Error(), "held back") {
		t.Errorf("a login to the area gave %v", err)
	}
	if _, err := m.Console.AreaStatus(m.Context(), badArea); refusal.Code(err) != refusal.AreaOffline || !strings.Contains(err.Error(), "brings hosts down") {
		t.Errorf("the area's status gave %v", err)
	}
	// A new character starts next door.
	if area := m.Join("Cyd").Self().AreaName; area == badArea {
		t.Errorf("Cyd is in %s", area)
	}
	m.fuse = -1
	m.launch(simulator.Host)
	ada.walkNorth(2)
}
