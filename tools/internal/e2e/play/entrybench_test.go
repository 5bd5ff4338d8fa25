package play

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

const hillsBehindAPortal = `
name: hills
start: field
scenes:
  field:
    spawn_points: [[0, 0, 0]]
    portals: {gate: {at: [3, 0, 0], size: [2, 3, 4], to: hills}}
  hills:
    %s
    level: hills.glb
    view_distance: 150
    spawn_points: [[0, 5, 0]]
    areas: {all: {min: [-180, -10, -180], max: [180, 50, 180]}}
`

// timings are in milliseconds.
type timings []float64

func (t *timings) add(took time.Duration) { *t = append(*t, took.Seconds()*1000) }

func (t timings) report(b *testing.B, name string) {
	slices.Sort(t)
	b.ReportMetric(t[len(t)/2], name+"-median-ms")
	b.ReportMetric(t[len(t)-1], name+"-max-ms")
}

// walker is a new client, with an empty cache, that walks east.
type walker struct {
	*client.Client
	// touchedPortalAt is when its predicted body first reached the portal of hillsBehindAPortal.
	touchedPortalAt atomic.Pointer[time.Time]
	// moved gets the time at which the server first says that it has walked in a scene.
	moved chan time.Time
}

func connectWalker(b *testing.B, w *worldtest.World, name, scene string) *walker {
	p := &walker{moved: make(chan time.Time, 1)}
	inScene := false
	var err error
	p.Client, err = client.Connect(worldtest.Patiently(b), client.Options{
		URL: w.LoginURL, Name: name, Step: arena.Step,
		Input: func(self motion.State) motion.Input {
			if self.Position.X > 1.6 {
				p.touchedPortalAt.CompareAndSwap(nil, new(time.Now()))
			}
			return motion.Input{Forward: 1, Yaw: math.Pi / 2}
		},
		On: client.Handlers{
			Scene: func(entered, _ string) { inScene = entered == scene },
			Snapshot: func(s client.Snapshot) {
				if inScene && len(s.InputDelays) > 0 && s.Motion.Velocity.X > 0 {
					inScene = false
					p.moved <- time.Now()
				}
			},
		},
	})
	worldtest.Check(b, err)
	return p
}

// leaveOnceMoved returns when the walker first moved.
func (p *walker) leaveOnceMoved(b *testing.B, w *worldtest.World) (movedAt time.Time) {
	select {
	case movedAt = <-p.moved:
	case <-worldtest.Patiently(b).Done():
		b.Fatalf("the player does not move: %+v, %+v", p.Self(), p.Loading())
	}
	player := p.Self().Player
	p.Close()
	w.Await(func() error { return worldtest.Unless(w.Players()[player] == nil, "the player is still in the world") })
	return movedAt
}

// BenchmarkEnterLevel measures how long a client with an empty cache takes to move on a level of 1,000,000 triangles:
// from touching a portal, and from starting a login, until a snapshot confirms its first step there. For the first player,
// session has read no file yet, and in a clone scene no host has the level.
func BenchmarkEnterLevel(b *testing.B) {
	folder := leveltest.Folder(map[string][]byte{"hills.glb": leveltest.Rolling(1_000_000, 0.5).GLB()})
	for _, scene := range []struct{ name, keys string }{{"normal", "kind: normal"}, {"clone", "kind: multi_clone\n    linger: 60"}} {
		b.Run(scene.name, func(b *testing.B) {
			w := worldtest.Start(b, worldtest.Options{Game: arena.New(), File: fmt.Sprintf(hillsBehindAPortal, scene.keys), Folder: folder})
			var portal, login timings
			for b.Loop() {
				name := fmt.Sprint("Walker", len(portal))
				p := connectWalker(b, w, name, "hills")
				portal.add(p.leaveOnceMoved(b, w).Sub(*p.touchedPortalAt.Load()))
				began := time.Now()
				login.add(connectWalker(b, w, name, "hills").leaveOnceMoved(b, w).Sub(began))
			}
			b.ReportMetric(portal[0], "first-portal-ms")
			portal.report(b, "portal")
			login.report(b, "login")
		})
	}
}

// BenchmarkEnterLargeGeometry logs in to a scene of 4,096 obstacles and a terrain of 257 by 257 heights. A client of version 1
// is sent them, and is timed until they have come. Today's client fetches them, and is timed until a snapshot confirms its first step.
func BenchmarkEnterLargeGeometry(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]string, 257)
	for z := range rows {
		heights := make([]string, 257)
		for x := range heights {
			heights[x] = fmt.Sprintf("%.3f", leveltest.RollingHeight(float64(4*x), float64(4*z))+random.Float64()/10)
		}
		rows[z] = "[" + strings.Join(heights, ",") + "]"
	}
	file := fmt.Sprintf("name: rocks\nscenes:\n  field:\n    %s\n    terrain: {origin: [-512, -512], spacing: 4, heights: [%s]}", fixture.Obstacles(4096), strings.Join(rows, ","))
	w := worldtest.Start(b, worldtest.Options{Game: arena.New(), File: file})
	var sent, fetched timings
	for b.Loop() {
		began := time.Now()
		fetched.add(connectWalker(b, w, fmt.Sprint("New", len(sent)), "field").leaveOnceMoved(b, w).Sub(began))
		began = time.Now()
		old := w.ConnectBare(post(b, w, "login", fmt.Sprintf(`{"name": "Old%d"}`, len(sent))).Token, 0)
		old.Hello(wire.FirstVersion, wire.FirstVersion)
		old.Await("the scene", func(m *schemas.ServerMessage) bool { return m.GetScene() != nil })
		sent.add(time.Since(began))
	}
	sent.report(b, "sent")
	fetched.report(b, "fetched")
}
