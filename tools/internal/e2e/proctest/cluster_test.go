package proctest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// parentVariable makes the test binary run a cluster until it is killed. It names the binaries' folder.
const parentVariable = "PROCTEST_PARENT"

func actAsParent() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	c, err := cluster.New(cluster.Options{Areamesh: areamesh(), Dir: os.Args[1]})
	if err != nil {
		panic(err)
	}
	defer c.Close()
	child, err := c.Start(cluster.NATS)
	if err == nil {
		_, err = child.ReadyLine(ctx)
	}
	if err != nil {
		panic(err)
	}
	fmt.Println("ready nats=" + c.NatsURL)
	time.Sleep(2 * patience)
}

func TestChildrenEndWithAKilledParent(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	folder := t.TempDir()
	parent, err := cluster.Launch(cluster.Command{
		Name: "parent", Args: []string{self, folder}, Env: []string{parentVariable + "=" + binaries}, LogFile: filepath.Join(folder, "parent.log"),
	})
	check(t, err)
	defer parent.Kill()
	ready, err := parent.ReadyLine(patiently(t))
	check(t, err)
	nc, err := nats.Connect(ready["nats"], nats.NoReconnect())
	check(t, err)
	defer nc.Close()
	parent.Kill()
	eventually(t, "the parent's NATS is gone", nc.IsClosed)
}

func TestWaitingNamesTheProcessThatEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	waiting := w.start(cluster.Gateway)
	w.start(cluster.SceneRoom, "AREAMESH_REPLICAS=9")
	if err := w.WaitReady(patiently(t)); err == nil || !strings.Contains(err.Error(), "scene-room-1") || !strings.Contains(err.Error(), "AREAMESH_REPLICAS") {
		t.Errorf("waiting gave %v, want scene-room's own words", err)
	}
	w.Close()
	if waiting.Running() {
		t.Error("the gateway outlived its cluster")
	}
	if _, err := w.Restart(waiting); err == nil {
		t.Error("a closed cluster restarted a process")
	}
}
