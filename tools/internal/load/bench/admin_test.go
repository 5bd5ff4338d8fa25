package bench

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

func TestTickFiguresCoverOnlyTheMeasuredTime(t *testing.T) {
	began := time.Unix(0, 0)
	before := ticks{at: began, within: map[float64]float64{0.001: 0, 0.002: 0, math.Inf(1): 500}, busy: 5}
	after := ticks{at: began.Add(2 * time.Second), within: map[float64]float64{0.001: 50, 0.002: 100, math.Inf(1): 600}, busy: 5.1}
	idle := ticks{busy: 9}
	if durations, hz := busiestTicks([]ticks{idle, before}, []ticks{idle, after}); durations != (bots.Percentiles{P50: 1, P99: 1.98}) || hz != 50 {
		t.Errorf("got %+v at %v Hz", durations, hz)
	}
}
