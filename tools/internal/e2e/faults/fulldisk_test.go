package faults

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

var realDisks = flag.String("disks", "", "three `folders`, with commas between, each on a small file system of its own that BenchmarkFullDisk may fill")

const (
	// largestRealDisk keeps a mistake in -disks from filling a disk that matters.
	largestRealDisk = 256 << 20
	earners         = 4
)

// diskWorld is a coinWorld whose disks can be filled, and in which some players earn coins all the while.
type diskWorld struct {
	*coinWorld
	// disks has a folder for each NATS node, or is empty if their writes are made to fail instead.
	disks []string
	admin string
	// idle asks only when the test does, so none of its requests is under way when a disk fills.
	idle    *player
	earners []*player
	// earned holds what each earner has been told that it has.
	earned      [earners]atomic.Int64
	stopEarning func()
	before      map[string]placement
}

func startDiskWorld(t testing.TB, nodes int, disks []string) *diskWorld {
	options := worldtest.ProcessOptions{File: fixture.PurseFile, Command: worldtest.Must(os.Executable())}
	if nodes > 1 {
		options.Nodes = plainNodes(nodes)
	}
	w := &diskWorld{coinWorld: &coinWorld{Processes: worldtest.NewProcesses(t, options), t: t}, disks: disks, admin: worldtest.FreeAddress(t)}
	for i, folder := range disks[:min(nodes, len(disks))] {
		if size := worldtest.Must(disk.SpaceOf(folder)).Total; size > largestRealDisk {
			t.Fatalf("%s is on a file system of %s, which is too large to fill", folder, store.MiB(size))
		}
		data, name := worldtest.Must(os.MkdirTemp(folder, "nats-")), "data"
		t.Cleanup(func() {
			w.Close()
			worldtest.Check(t, os.RemoveAll(data))
		})
		if nodes > 1 {
			name = nodeName(i)
		}
		worldtest.Check(t, os.Symlink(data, filepath.Join(w.Dir(), name)))
	}
	copies := map[cluster.Service]int{cluster.NATS: nodes, cluster.Host: 2}
	worldtest.Check(t, w.StartWorldWith(worldtest.Patiently(t), copies, func(service cluster.Service) (env []string, _ error) {
		if service == cluster.Session {
			env = append(env, "AREAMESH_ADMIN_LISTEN="+w.admin)
		}
		return env, nil
	}))
	w.AwaitReady()
	w.idle = w.join(client.Options{})
	for range earners {
		w.earners = append(w.earners, w.join(client.Options{}))
	}
	w.before = w.placements()
	w.startEarning()
	return w
}

func nodeName(i int) string { return fmt.Sprintf("%s-%d", cluster.NATS, i+1) }

// plainNodes describes a cluster whose nodes reach each other directly.
func plainNodes(count int) []cluster.Node {
	nodes := make([]cluster.Node, count)
	routes := make([]string, count)
	for i := range nodes {
		clusterPort := worldtest.Must(cluster.FreePort())
		routes[i] = fmt.Sprintf("127.0.0.1:%d", clusterPort)
		nodes[i] = cluster.Node{Port: worldtest.Must(cluster.FreePort()), ClusterPort: clusterPort, Routes: routes, Advertise: routes[i]}
	}
	return nodes
}

// startEarning checks each sum, which shows a request that was lost, and one that was refused and done all the same.
func (w *diskWorld) startEarning() {
	var stopped atomic.Bool
	var earning task.Group
	for i, p := range w.earners {
		earning.Go(w.t.Context(), func() error {
			for ; !stopped.Load(); time.Sleep(50 * time.Millisecond) {
				err := p.add("coins", 1, int(w.earned[i].Load())+1)
				if err == nil {
					w.earned[i].Add(1)
				} else if refusal.Code(err) != refusal.StorageFull {
					return err
				}
			}
			return nil
		})
	}
	w.stopEarning = func() {
		stopped.Store(true)
		worldtest.Check(w.t, earning.Wait(w.t.Context()))
	}
	w.awaitEarnings()
}

// awaitEarnings waits until a further request of every earner has been saved.
func (w *diskWorld) awaitEarnings() {
	w.t.Helper()
	for i := range w.earned {
		had := w.earned[i].Load()
		worldtest.Eventually(w.t, "players earn again", func() bool { return w.earned[i].Load() > had })
	}
}

// fill makes the disks of some nodes full, until free is called.
func (w *diskWorld) fill(nodes ...int) (free func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var filling sync.WaitGroup
	for _, node := range nodes {
		if len(w.disks) > 0 {
			filling.Go(func() { keepFull(ctx, w.t, w.disks[node]) })
			continue
		}
		marker := worldtest.WriteFile(w.t, w.FullDiskFile(nodeName(node)), "")
		filling.Go(func() {
			<-ctx.Done()
			if err := os.Remove(marker); err != nil {
				w.t.Error(err)
			}
		})
	}
	free = func() {
		cancel()
		filling.Wait()
	}
	w.t.Cleanup(free)
	return free
}

// keepFull is another program, which takes every byte that is or becomes free until ctx ends.
func keepFull(ctx context.Context, t testing.TB, folder string) {
	ballast := worldtest.Must(os.CreateTemp(folder, "ballast-"))
	defer os.Remove(ballast.Name())
	defer ballast.Close()
	for block := make([]byte, 1<<20); ctx.Err() == nil; {
		if _, err := ballast.Write(block); disk.IsFull(err) {
			time.Sleep(10 * time.Millisecond)
		} else if err != nil {
			t.Error(err)
			return
		}
	}
}

// awaitSession waits until the session service's admin port gives an answer.
func (w *diskWorld) awaitSession(path string, status int, words string) {
	w.t.Helper()
	worldtest.Await(w.t, func() error {
		response, err := http.Get("http://" + w.admin + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return worldtest.Unless(response.StatusCode == status && strings.Contains(string(body), words), "%s gives %d %.500q", path, response.StatusCode, body)
	})
}

// wantEveryoneTold checks what players and operators meet while storage is full, and returns when a request was first refused.
func (w *diskWorld) wantEveryoneTold() (refusedAt time.Time) {
	w.t.Helper()
	w.awaitSession("/readyz", http.StatusServiceUnavailable, "storage is full")
	w.Await(func() error {
		// The host hears when the session service does, but on a busy machine it may take a moment longer.
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
		defer cancel()
		err := w.idle.Call(ctx, "add_coins", 0, nil)
		return worldtest.Unless(refusal.Code(err) == refusal.StorageFull, "a request gave %v", err)
	})
	refusedAt = time.Now()
	driver.WantRefusal(w.t, w.idle.Call(w.t.Context(), "add_coins", 1, nil), refusal.StorageFull)
	_, err := connect(w.t, client.Options{URL: w.LoginURL})
	driver.WantRefusal(w.t, err, refusal.StorageFull)
	w.awaitSession("/readyz?exclude=storage", http.StatusOK, "ok")
	w.awaitSession("/healthz", http.StatusOK, "ok")
	w.awaitSession("/metrics", http.StatusOK, `state="full"} 1`)
	w.Await(func() error {
		status, err := w.Console.Status(w.t.Context())
		return worldtest.Unless(strings.Contains(status.GetStorageReason(), "cannot write to its disk"), "the console says %v (%v)", status, err)
	})
	w.idle.walkNorth(1)
	return refusedAt
}

// wantNothingLost ends by replacing the hosts, so that the coins must come from the disks.
func (w *diskWorld) wantNothingLost() {
	w.t.Helper()
	w.awaitSession("/readyz", http.StatusOK, "ok")
	w.join(client.Options{})
	w.stopEarning()
	if after := w.placements(); !maps.Equal(w.before, after) {
		w.t.Errorf("the areas were at %v and are now at %v", w.before, after)
	}
	worldtest.Check(w.t, w.FirstEnded())
	for _, host := range w.Members(cluster.Host) {
		host.Kill()
	}
	w.Begin(cluster.Host)
	for i, p := range w.earners {
		worldtest.Check(w.t, p.add("coins", 0, int(w.earned[i].Load())))
	}
	worldtest.Check(w.t, w.idle.add("coins", 0, 0))
	w.Audit(earners + 2)
}

func TestAWorldOutlivesAFullDisk(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startDiskWorld(t, 1, nil)
	free := w.fill(0)
	w.wantEveryoneTold()
	// The command must first find the world, which storage cannot name just now.
	status, err := exec.CommandContext(t.Context(), worldtest.Binary("areamesh"), "world", "status", "--nats", w.NatsURL).CombinedOutput()
	if err != nil || !strings.Contains(string(status), "storage is full") {
		t.Errorf("world status gave %s (%v)", status, err)
	}
	free()
	w.awaitEarnings()
	w.wantNothingLost()
}

// BenchmarkFullDisk measures how soon requests are refused once the disks are full, and how soon every player's
// requests are saved again once they are not. With -disks it fills real file systems.
func BenchmarkFullDisk(b *testing.B) {
	var disks []string
	if *realDisks != "" {
		disks = strings.Split(*realDisks, ",")
		if len(disks) != 3 {
			b.Fatalf("-disks names %d folders, not 3", len(disks))
		}
	}
	for _, c := range []struct {
		name  string
		nodes int
		// fillings lists the nodes whose disks are filled, 15 s after the last were freed.
		fillings [][]int
		length   time.Duration
	}{
		{"one_node", 1, [][]int{{0}}, 15 * time.Second},
		{"three_nodes", 3, [][]int{{0, 1, 2}}, 15 * time.Second},
		{"three_nodes_twice", 3, [][]int{{0, 1, 2}, {0, 1, 2}}, 2 * time.Second},
		{"one_node_then_another", 3, [][]int{{0}, {1}}, 2 * time.Second},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := startDiskWorld(b, c.nodes, disks)
			var toRefuse, toResume time.Duration
			var freedAt time.Time
			for b.Loop() {
				for _, nodes := range c.fillings {
					time.Sleep(time.Until(freedAt.Add(15 * time.Second)))
					filledAt := time.Now()
					free := w.fill(nodes...)
					if len(nodes) == c.nodes {
						toRefuse = max(toRefuse, w.wantEveryoneTold().Sub(filledAt))
					}
					time.Sleep(time.Until(filledAt.Add(c.length)))
					free()
					freedAt = time.Now()
					w.awaitEarnings()
					toResume = max(toResume, time.Since(freedAt))
				}
			}
			w.wantNothingLost()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(toRefuse.Seconds(), "s-to-refuse")
			b.ReportMetric(toResume.Seconds(), "s-to-resume")
		})
	}
}
