package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// parentVariable makes the test binary run a cluster until it is killed. It names the areamesh command.
const parentVariable = "FAULTS_PARENT"

func actAsParent() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*worldtest.Patience)
	defer cancel()
	c, err := cluster.New(cluster.Options{Areamesh: os.Getenv(parentVariable), Dir: os.Args[1]})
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
	time.Sleep(2 * worldtest.Patience)
}

func TestChildrenEndWithAKilledParent(t *testing.T) {
	testload.Parallel(t, testload.Light)
	self, err := os.Executable()
	worldtest.Check(t, err)
	folder := t.TempDir()
	parent, err := cluster.Launch(cluster.Command{
		Name: "parent", Args: []string{self, folder}, Env: []string{parentVariable + "=" + worldtest.Binary("areamesh")}, LogFile: filepath.Join(folder, "parent.log"),
	})
	worldtest.Check(t, err)
	defer parent.Kill()
	ready, err := parent.ReadyLine(worldtest.Patiently(t))
	worldtest.Check(t, err)
	nc, err := nats.Connect(ready["nats"], nats.NoReconnect())
	worldtest.Check(t, err)
	defer nc.Close()
	parent.Kill()
	worldtest.Eventually(t, "the parent's NATS is gone", nc.IsClosed)
}

func TestWaitingNamesTheProcessThatEnded(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.NewProcesses(t, worldtest.ProcessOptions{})
	waiting := w.Begin(cluster.Gateway)
	w.Begin(cluster.SceneRoom, "AREAMESH_REPLICAS=9")
	if err := w.WaitReady(worldtest.Patiently(t)); err == nil || !strings.Contains(err.Error(), "scene-room-1") || !strings.Contains(err.Error(), "AREAMESH_REPLICAS") {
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
