package clients

import (
	"math"
	"testing"
	"time"
)

func TestTheMeanReportSaysHowEarlyInputsCome(t *testing.T) {
	const tick = time.Second / 60
	for name, test := range map[string]struct {
		// The JavaScript SDK sends each input by itself, and the Go client sends two at a time.
		bunch         uint64
		early, jitter time.Duration
		want          float64
	}{
		"single inputs just in time":   {bunch: 1, early: leastMargin, want: 0.5},
		"pairs just in time":           {bunch: 2, early: leastMargin, want: 0.5},
		"single inputs that are early": {bunch: 1, early: leastMargin + tick/2, want: 1},
		"pairs that are early":         {bunch: 2, early: leastMargin + tick/2, want: 1},
		"an unsteady link":             {bunch: 1, early: leastMargin, jitter: 3 * tick / 4, want: 0},
	} {
		var p pacing
		var sum, reports float64
		for now := uint64(1); now <= 3600; now++ {
			if pollAt := time.Duration(now) * tick; now%test.bunch == 0 {
				p.notePacket(now, pollAt-test.early-time.Duration(now%2)*test.jitter, pollAt, tick)
			}
			if now%3 != 0 {
				continue
			}
			// The area applies an input on each tick, so the rest of the last packet is waiting.
			reported := p.report(&playerUpdate{
				updateSource: &updateSource{tick: now + test.bunch}, lastInput: now + 1, queuedInputs: uint32(test.bunch - 1 - now%test.bunch),
			}, tick)
			if now > 1800 {
				sum += float64(reported)
				reports++
			}
		}
		if mean := sum / reports; math.Abs(mean-test.want) > 0.02 {
			t.Errorf("%s: the mean is %.3f, want %v", name, mean, test.want)
		}
	}
}
