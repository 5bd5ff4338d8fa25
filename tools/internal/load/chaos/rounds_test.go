package chaos

import (
	"slices"
	"testing"
	"time"
)

func TestARunFailsIfItsFaultsDidNotHappen(t *testing.T) {
	onlyFill := map[faultKind]bool{fill: true}
	for _, c := range []struct {
		duration time.Duration
		happened map[faultKind]bool
		want     []string
	}{
		{time.Minute, nil, []string{"no fault happened"}},
		{time.Minute, onlyFill, nil},
		{10 * time.Minute, onlyFill, []string{"no fault of the kind hang happened"}},
	} {
		options := Options{Duration: c.duration, Faults: []string{"fill", "hang"}}
		if got := options.lackingFaults(c.happened); !slices.Equal(got, c.want) {
			t.Errorf("%v with %v has the problems %q, want %q", c.duration, c.happened, got, c.want)
		}
	}
}
