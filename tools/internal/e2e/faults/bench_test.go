package faults

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// watchWalk follows a walker until done. It returns the longest time for which the server's word
// on the position stood still.
func (p *player) watchWalk(done func() bool) (pause time.Duration) {
	z, moved := p.at().Z, time.Now()
	for began := moved; !done(); time.Sleep(time.Millisecond) {
		if now := p.at().Z; now != z {
			pause = max(pause, time.Since(moved))
			z, moved = now, time.Now()
		}
		worldtest.Check(p.t, worldtest.Unless(time.Since(began) < worldtest.Patience, "the player does not move again"))
	}
	return pause
}

// BenchmarkPlannedMove reports the worst gap between a player's positions, usually 50 ms, while
// an area of 1,000 entities moves.
func BenchmarkPlannedMove(b *testing.B) {
	w := startCoinWorld(b, 2)
	ada := w.join(client.Options{})
	for range 20 {
		worldtest.Check(b, ada.Call(b.Context(), "drop", 50, nil))
		ada.walkNorth(0.2)
	}
	w.Audit(1001)
	var worst time.Duration
	for area := ada.Self().Area; b.Loop(); {
		_, other := w.hosts(area)
		to, moved := w.Beat(other).Id, make(chan error, 1)
		go func() {
			_, err := w.Console.Move(b.Context(), area, to)
			moved <- err
		}()
		goal := ada.at().Z + 4
		pause := ada.watchWalk(func() bool { return len(moved) > 0 && ada.at().Z > goal })
		worldtest.Check(b, <-moved)
		worldtest.Check(b, worldtest.Unless(w.placements()[area].host == to, "the area has not moved"))
		worst = max(worst, pause)
	}
	b.ReportMetric(worst.Seconds()*1000, "pause_ms")
}
