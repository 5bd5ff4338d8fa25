package chaos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	natsNodes = 3
	copies    = 2
	// patience bounds the wait for a world without faults to be whole.
	patience     = 90 * time.Second
	tryTimeout   = 3 * time.Second
	loginTimeout = 5 * time.Second
)

// rig is a world whose every link to or between NATS nodes runs through a proxy.
type rig struct {
	*cluster.Cluster
	// linkEnds holds each process's end of the links between NATS and its clients.
	linkEnds map[cluster.Service][]*linkEnd
	// routes holds each NATS node's end of the links between the nodes.
	routes   [natsNodes]linkEnd
	nodes    []cluster.Node
	sessions []string
	logins   atomic.Uint32
	conn     *nats.Conn
	// crashes describes the processes that ended unasked.
	crashes []string
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// newRig opens the proxies between nodes, which last as long as ctx, and starts nothing.
func newRig(ctx context.Context, areamesh, dir string) (r *rig, err error) {
	r = &rig{linkEnds: map[cluster.Service][]*linkEnd{}, nodes: make([]cluster.Node, natsNodes)}
	// Nodes dial the addresses that they hear of, which would take them round a cut. So they hear of a dead end.
	deadEnd := &linkEnd{}
	deadEnd.cut.Store(true)
	for i := range r.nodes {
		node := &r.nodes[i]
		node.Port, err = cluster.FreePort()
		if err != nil {
			return nil, err
		}
		node.ClusterPort, err = cluster.FreePort()
		if err != nil {
			return nil, err
		}
		node.Advertise, err = proxy(ctx, loopback(node.ClusterPort), deadEnd)
		if err != nil {
			return nil, err
		}
		r.linkEnds[cluster.NATS] = append(r.linkEnds[cluster.NATS], &linkEnd{})
	}
	for from := range r.nodes {
		for to, node := range r.nodes {
			route, err := proxy(ctx, loopback(node.ClusterPort), &r.routes[from], &r.routes[to])
			if err != nil {
				return nil, err
			}
			r.nodes[from].Routes = append(r.nodes[from].Routes, route)
		}
	}
	r.Cluster, err = cluster.New(cluster.Options{Areamesh: areamesh, Dir: dir, Nodes: r.nodes})
	return r, err
}

func (r *rig) start(ctx context.Context) (err error) {
	for range natsNodes {
		if _, err := r.Start(cluster.NATS); err != nil {
			return err
		}
	}
	if err := r.await(ctx, r.checkNATS); err != nil {
		return err
	}
	for _, service := range cluster.Services {
		for range copies {
			if err := r.startService(ctx, service); err != nil {
				return err
			}
		}
	}
	return r.settle(ctx)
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
		port, err := cluster.FreePort()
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
	r.Close()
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
	return r.await(ctx, func(ctx context.Context) error {
		if err := r.checkNATS(ctx); err != nil {
			return err
		}
		return r.WaitReady(ctx)
	})
}

// await repeats check until it passes. Meanwhile it restarts whatever ends, as a supervisor would.
func (r *rig) await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for {
		for _, m := range r.Members() {
			if !m.Running() {
				r.crashes = append(r.crashes, m.Terminate(ctx).Error())
				if _, err := r.Restart(m); err != nil {
					return err
				}
			}
		}
		try, cancel := context.WithTimeout(ctx, tryTimeout)
		err := check(try)
		cancel()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if task.Sleep(ctx, 250*time.Millisecond) != nil {
			return fmt.Errorf("the world did not become whole: %w", last)
		}
	}
}

func (r *rig) checkNATS(ctx context.Context) (err error) {
	for _, m := range r.Members(cluster.NATS) {
		if _, err := m.ReadyLine(ctx); err != nil {
			return err
		}
	}
	if r.conn == nil {
		r.conn, err = (natsbus.Access{}).Dial(r.NatsURL, "areamesh chaos", slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
	}
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	// A request made during an election is never answered.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		if !replicated(info.Cluster) {
			err = fmt.Errorf("stream %s lacks a current copy on some node", info.Config.Name)
		}
	}
	return errors.Join(err, streams.Err())
}

func replicated(group *jetstream.ClusterInfo) bool {
	if group == nil || group.Leader == "" || len(group.Replicas) != natsNodes-1 {
		return false
	}
	for _, peer := range group.Replicas {
		if !peer.Current || peer.Offline {
			return false
		}
	}
	return true
}
