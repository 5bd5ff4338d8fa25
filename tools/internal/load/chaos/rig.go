package chaos

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	natsNodes = 3
	copies    = 2
	// patience bounds the wait for a world without faults to be whole.
	patience     = 90 * time.Second
	tryTimeout   = 3 * time.Second
	loginTimeout = 5 * time.Second
	// tellEvery is how often a long wait says what it is for.
	tellEvery = 10 * time.Second
)

// rig is a world whose every link to or between NATS nodes runs through a proxy.
type rig struct {
	*cluster.Cluster
	// linkEnds holds each process's end of the links between NATS and its clients.
	linkEnds map[cluster.Service][]*linkEnd
	// routes holds each NATS node's end of the links between the nodes.
	routes [natsNodes]linkEnd
	// pairs holds a further end for the links of each two nodes.
	pairs    [natsNodes][natsNodes]linkEnd
	nodes    []cluster.Node
	sessions []string
	logins   atomic.Uint32
	conn     *nats.Conn
	// streams names every stream that NATS has been seen to hold.
	streams []string
	// releases gives back the ports that were reserved.
	releases []func()
	progress func(format string, args ...any)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// open opens the proxies between nodes, which last as long as ctx, and starts nothing.
func (r *rig) open(ctx context.Context, options cluster.Options) (err error) {
	r.linkEnds = map[cluster.Service][]*linkEnd{}
	r.nodes = make([]cluster.Node, natsNodes)
	for i := range r.nodes {
		node := &r.nodes[i]
		node.Port, err = r.reservePort()
		if err != nil {
			return err
		}
		node.ClusterPort, err = r.reservePort()
		if err != nil {
			return err
		}
		// Nodes dial the addresses that they hear of, which would take them round a cut.
		node.Advertise, err = deadEnd(ctx)
		if err != nil {
			return err
		}
		r.linkEnds[cluster.NATS] = append(r.linkEnds[cluster.NATS], &linkEnd{})
	}
	for from := range r.nodes {
		for to, node := range r.nodes {
			ends := []*linkEnd{&r.routes[from], &r.routes[to], r.between(from, to)}
			if from == to {
				ends = nil
			}
			route, err := proxy(ctx, loopback(node.ClusterPort), ends...)
			if err != nil {
				return err
			}
			r.nodes[from].Routes = append(r.nodes[from].Routes, route)
		}
	}
	options.Nodes = r.nodes
	r.Cluster, err = cluster.New(options)
	return err
}

// reservePort returns a port that no other run takes while its process is down.
func (r *rig) reservePort() (int, error) {
	port, release, err := cluster.ReservePort()
	if err == nil {
		r.releases = append(r.releases, release)
	}
	return port, err
}

func (r *rig) start(ctx context.Context) (err error) {
	for range natsNodes {
		// At this level NATS logs its elections.
		if _, err := r.Start(cluster.NATS, "AREAMESH_LOG_LEVEL=debug"); err != nil {
			return err
		}
	}
	if err := r.awaitNATS(ctx); err != nil {
		return err
	}
	for _, service := range cluster.Services {
		for range copies {
			if err := r.startService(ctx, service); err != nil {
				return err
			}
		}
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	// Only now is it certain that every stream exists.
	return r.awaitNATS(ctx)
}

func (r *rig) startService(ctx context.Context, service cluster.Service) error {
	own := &linkEnd{}
	r.linkEnds[service] = append(r.linkEnds[service], own)
	var urls []string
	for i, node := range r.nodes {
		address, err := proxy(ctx, loopback(node.Port), own, r.linkEnds[cluster.NATS][i])
		if err != nil {
			return err
		}
		urls = append(urls, "nats://"+address)
	}
	env := []string{"AREAMESH_NATS_URL=" + strings.Join(urls, ",")}
	if service == cluster.Session {
		port, err := r.reservePort()
		if err != nil {
			return err
		}
		r.sessions = append(r.sessions, loopback(port))
		env = append(env, "AREAMESH_LOGIN_LISTEN="+loopback(port))
	}
	_, err := r.Start(service, env...)
	return err
}

func (r *rig) close() {
	if r.conn != nil {
		r.conn.Close()
	}
	if r.Cluster != nil {
		r.Close()
	}
	for _, release := range r.releases {
		release()
	}
}

// RoundTrip sends each login to the next session service, as a load balancer would.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = r.sessions[r.logins.Add(1)%copies]
	request.Close = true
	return http.DefaultTransport.RoundTrip(request)
}

// settle waits until NATS has all its copies, every process answers and every area is online.
func (r *rig) settle(ctx context.Context) error {
	if err := r.awaitNATS(ctx); err != nil {
		return err
	}
	// This asks one process after another, which takes a while on a busy machine.
	return r.awaitTrying(ctx, 4*tryTimeout, r.WaitReady)
}

// await repeats check until it passes.
func (r *rig) await(ctx context.Context, check func(context.Context) error) error {
	return r.awaitTrying(ctx, tryTimeout, check)
}

// awaitTrying is await with the given time for each try.
func (r *rig) awaitTrying(ctx context.Context, perTry time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	told := time.Now()
	for {
		try, cancel := context.WithTimeout(ctx, perTry)
		err := check(try)
		cancel()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if time.Since(told) > tellEvery {
			told = time.Now()
			r.progress("still waiting: %v", last)
		}
		if task.Sleep(ctx, 250*time.Millisecond) != nil {
			return fmt.Errorf("gave up waiting: %w", last)
		}
	}
}
