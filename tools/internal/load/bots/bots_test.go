package bots_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

func TestBadOptionsAreNamed(t *testing.T) {
	for name, o := range map[string]bots.Options{
		"count": {}, "duration": {Count: 1, Duration: -1}, "pattern": {Count: 1, Pattern: "dance"},
		"delay": {Count: 1, Delay: time.Hour}, "jitter": {Count: 1, Jitter: -1}, "loss": {Count: 1, LossPercent: math.NaN()},
	} {
		if _, err := bots.Run(t.Context(), o); err == nil || !strings.HasPrefix(err.Error(), name+":") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
