package view_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
)

// update is what an area tells a gateway of one player.
type update struct {
	viewer   *view.Viewer
	position motion.Vec
}

// serve is a step for blind clients that touches nothing of theirs.
func (r *rig) serve(updates []update) {
	r.applyFrames()
	for _, u := range updates {
		u.viewer.Look(r.tick, u.position)
		u.viewer.SendChanges(packetBytes)
		u.viewer.AppendEntries(r.packet, r.tick/period, packetBytes)
		u.viewer.Acked(r.tick / period)
	}
}

// BenchmarkRound measures a gateway's mirror and views over one send period. ns/look is the median round's time for each player.
func BenchmarkRound(b *testing.B) {
	for _, test := range []struct {
		name    string
		players int
		reach   float64
	}{
		{"roam 2000", 2000, math.Sqrt(2000*math.Pi*viewDistance*viewDistance/50) / 2},
		{"crowd 500", 500, 44},
		{"crowd 2000", 2000, 44},
		{"crowd 8000", 8000, 44},
	} {
		b.Run(test.name, func(b *testing.B) {
			r := newRig(b, 1, view.Settings{ViewDistance: viewDistance})
			for range test.players {
				r.connect(r.addPlayer(r.within(test.reach), r.roam(test.reach))).blind = true
			}
			r.run(3)
			// Between two rounds, the kernel and the other processes empty the caches.
			others := make([]byte, 64<<20)
			var updates []update
			var rounds []time.Duration
			before := r.clients[0]
			sent := before.messages
			for b.Loop() {
				r.publish()
				slices.SortFunc(r.clients, func(a, b *client) int { return feed.CellAt(a.Motion.Position).Compare(feed.CellAt(b.Motion.Position)) })
				updates = updates[:0]
				for _, c := range r.clients {
					updates = append(updates, update{c.viewer, c.Motion.Position})
				}
				for i := 0; i < len(others); i += 64 {
					others[i]++
				}
				start := time.Now()
				r.serve(updates)
				rounds = append(rounds, time.Since(start))
			}
			slices.Sort(rounds)
			b.ReportMetric(float64(rounds[len(rounds)/2])/float64(test.players), "ns/look")
			b.ReportMetric(float64(before.messages-sent)/float64(len(rounds))*sendRate, "messages/s")
			b.ReportMetric(0, "ns/op")
		})
	}
}
