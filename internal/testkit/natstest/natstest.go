// Package natstest starts NATS servers on loopback that stop when the test ends.
package natstest

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/testkit/testload"
)

const clusterSize = 3

// Single starts one server and returns its URL.
func Single(t testing.TB) string {
	t.Helper()
	server, err := natsd.Start(natsd.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.URL()
}

// Each runs test against one server, and beside that against a cluster. Subtests can
// share either by using different world names.
func Each(t *testing.T, test func(t *testing.T, url string, replicas int)) {
	t.Helper()
	t.Run("single", func(t *testing.T) {
		testload.Parallel(t, testload.Light)
		test(t, Single(t), 1)
	})
	t.Run("cluster", func(t *testing.T) {
		testload.Parallel(t, testload.Medium)
		test(t, Cluster(t).URL(), clusterSize)
	})
}

// Connect opens a connection that reconnects quickly and closes with the test.
func Connect(t testing.TB, url string) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.Timeout(10*time.Second))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Nodes is a cluster of three servers, numbered from 0.
type Nodes struct {
	t       testing.TB
	options [clusterSize]natsd.Options
	servers [clusterSize]*natsd.Server
}

// Cluster starts three servers and waits until they can hold a replicated stream.
func Cluster(t testing.TB) *Nodes {
	t.Helper()
	n := &Nodes{t: t}
	// Holding each port until its node starts keeps others from taking it.
	var reserved [clusterSize][2]net.Listener
	var routes []string
	for i := range reserved {
		reserved[i] = [2]net.Listener{reservePort(t), reservePort(t)}
		routes = append(routes, reserved[i][1].Addr().String())
	}
	for i, ports := range reserved {
		n.options[i] = natsd.Options{
			Name:        fmt.Sprintf("node-%d", i),
			ClusterName: "test",
			DataDir:     t.TempDir(),
			NoSync:      true,
			Routes:      routes,
			Port:        releasePort(ports[0]),
			ClusterPort: releasePort(ports[1]),
		}
		n.Restart(i)
		t.Cleanup(func() { n.Stop(i) })
	}
	n.awaitJetStream()
	return n
}

// URL lists every node's address, in order and separated by commas.
func (n *Nodes) URL() string {
	var urls []string
	for _, o := range n.options {
		urls = append(urls, fmt.Sprintf("nats://127.0.0.1:%d", o.Port))
	}
	return strings.Join(urls, ",")
}

// Stop shuts node i down if it is running, and keeps its data.
func (n *Nodes) Stop(i int) {
	if n.servers[i] != nil {
		n.servers[i].Close()
	}
}

// Restart starts node i with its ports and data, stopping it first if need be.
// It does not wait for the node to catch up.
func (n *Nodes) Restart(i int) {
	n.t.Helper()
	n.Stop(i)
	server, err := natsd.Start(n.options[i])
	if err != nil {
		n.t.Fatal(err)
	}
	n.servers[i] = server
}

func (n *Nodes) awaitJetStream() {
	n.t.Helper()
	conn := Connect(n.t, n.URL())
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		n.t.Fatal(err)
	}
	probe := jetstream.StreamConfig{Name: "natstest_probe", Replicas: clusterSize, Storage: jetstream.MemoryStorage}
	n.eventually(250*time.Millisecond, func(ctx context.Context) error {
		_, err := js.AccountInfo(ctx)
		return err
	})
	n.eventually(2*time.Second, func(ctx context.Context) error {
		_, err := js.CreateStream(ctx, probe)
		return err
	})
	n.eventually(10*time.Second, func(ctx context.Context) error { return js.DeleteStream(ctx, probe.Name) })
}

func (n *Nodes) eventually(timeout time.Duration, try func(context.Context) error) {
	n.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			n.t.Fatalf("the NATS cluster did not form: %v", err)
		}
	}
}

// reservePort hangs up on callers, so that a node which dials a route early
// tries again at once instead of waiting for a greeting.
func reservePort(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	return listener
}

func releasePort(listener net.Listener) int {
	_ = listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
