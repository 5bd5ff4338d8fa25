package gcpace

import (
	"testing"
	"time"
)

func TestOnlyABusyProcessWithASmallHeapCollectsLessOften(t *testing.T) {
	for name, c := range map[string]struct {
		from     int
		interval time.Duration
		live     uint64
		want     int
	}{
		"busy and tiny":  {100, time.Millisecond, 1 << 20, 1600},
		"busy and small": {100, time.Millisecond, 20 << 20, 200},
		"busy and large": {100, time.Millisecond, 1 << 30, 100},
		"grown large":    {1600, time.Millisecond, 1 << 30, 100},
		"quiet":          {100, 2 * time.Second, 1 << 20, 100},
		"no longer busy": {1600, time.Minute, 1 << 20, 100},
	} {
		percent := c.from
		for range 10 {
			percent = nextPercent(percent, c.interval, c.live)
		}
		if percent != c.want {
			t.Errorf("%s: it settles at %d%%, want %d%%", name, percent, c.want)
		}
	}
}
