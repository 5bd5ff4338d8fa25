package holder

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
)

func TestAWatchShowsAHookOnlyWhileItRuns(t *testing.T) {
	var watch HookWatch
	owl := &Resident{Entity: &entity.Entity{ID: 7, Type: "owl"}}
	look := func() RunningHook {
		seen := make(chan RunningHook)
		go func() { seen <- watch.Running() }()
		return <-seen
	}
	for serial := uint64(1); serial <= 3; serial++ {
		if seen := look(); seen.Serial != 0 {
			t.Fatalf("before call %d, the watch showed %+v", serial, seen)
		}
		watch.Begin("wood", owl, "timer", "hoot")
		want := RunningHook{Serial: serial, Area: "wood", Entity: 7, Type: "owl", Hook: "timer", Name: "hoot"}
		for range 2 {
			if seen := look(); seen != want {
				t.Fatalf("the watch showed %+v, want %+v", seen, want)
			}
		}
		watch.End()
	}
}
