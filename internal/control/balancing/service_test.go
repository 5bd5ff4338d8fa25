package balancing

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/memnode"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// silentBeats never finishes loading.
type silentBeats struct{ store.Beats }

func (silentBeats) Watch(ctx context.Context, _ string, _ func(store.Entry), _ func()) {
	task.AwaitEnd(ctx)
}

// What New has started in the background runs until the node stops, also when the rest of New has failed.
func TestAMapMayChangeAfterTheStartHasFailed(t *testing.T) {
	scheduler := virtual.New(1, time.Unix(0, 0))
	defer scheduler.Close()
	cluster := memnode.NewCluster(scheduler, "w")
	cluster.Store.Heartbeats = silentBeats{}
	n, _ := cluster.NewNode("balancer")
	file, err := worldfile.Parse("world.yaml", []byte("name: w\nscenes: {main: {}}"))
	if err != nil {
		t.Fatal(err)
	}
	if err := catalog.WriteWorld(n.Life(), n.Store.Rooms, file, &pb.WorldFile{}, catalog.StoredWorld{}); err != nil {
		t.Fatal(err)
	}
	starting, cancel := task.WithTimeout(n.Life(), time.Second)
	defer cancel()
	if _, err := New(starting, n, Config{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the start ended with %v", err)
	}
	if _, err := n.Store.Areas.Swap(n.Life(), "main", nil, 0); err != nil {
		t.Fatal(err)
	}
	scheduler.Advance(time.Second)
}
