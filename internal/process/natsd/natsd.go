// Package natsd runs a NATS server with JetStream inside this process, for
// development and tests. Services never import it.
//
// NATS by itself does not survive a full disk: after one failed write a stream takes no more until the
// server is restarted. So a keeper (keeper.go) watches the disk, tells the services, and does the restarting.
package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/base/gcpace"
)

// noStoreLimit is more than any disk holds.
const noStoreLimit = 1 << 60

// Options configure a server. The zero value is a temporary one on loopback.
type Options struct {
	Host    string // default 127.0.0.1
	Port    int    // 0 picks a free one
	DataDir string // "" is a temporary folder, removed on Close

	// A cluster's nodes share a ClusterName, and each has its own Name.
	Name, ClusterName string
	ClusterPort       int      // 0 picks a free one
	Routes            []string // the nodes' cluster addresses, as host:port or URLs
	// ClusterAdvertise is the host:port that other nodes are told, for a node behind a proxy.
	// Clients are then told no addresses, and keep to those that they were given.
	ClusterAdvertise string

	// NoSync acknowledges a write before it is on disk, so that a power cut can lose it.
	// A temporary server never syncs, since nothing reads its folder again.
	NoSync bool
	Log    *slog.Logger // nil discards

	// StartWhenFull lets the server start on a full disk. It then carries messages, and stores once there is room.
	StartWhenFull bool
	// Space replaces disk.SpaceOf, for tests.
	Space func(folder string) (disk.Space, error)
}

// Server is a running NATS server.
type Server struct {
	keeper    *keeper
	folder    *folder
	url       string
	closeOnce sync.Once
}

// Start returns once the server accepts clients. A cluster's node may not have
// a JetStream leader by then.
func Start(o Options) (*Server, error) {
	gcpace.Start()
	config, err := o.serverOptions()
	if err != nil {
		return nil, err
	}
	// The server opens its storage before its ports, so try those first.
	for _, port := range []int{config.Port, config.Cluster.Port} {
		if err := checkPort(config.Host, port); err != nil {
			return nil, err
		}
	}
	data, err := openFolder(o.DataDir)
	if err != nil {
		return nil, err
	}
	config.StoreDir = data.path
	k := newKeeper(config, data, o)
	if err := k.start(o.StartWhenFull); err != nil {
		data.close()
		return nil, err
	}
	s := &Server{keeper: k, folder: data, url: k.current.Load().nats.ClientURL()}
	if err := data.sync(); err != nil && !disk.IsFull(err) {
		s.Close()
		return nil, fmt.Errorf("data folder %q is not writable: %w", data.path, err)
	}
	if !data.temporary && !config.SyncAlways {
		k.log.Warn("writes are acknowledged before they are on disk: a power cut can lose two minutes of them", "folder", data.path)
	}
	return s, nil
}

// URL is the address that clients connect to.
func (s *Server) URL() string { return s.url }

// Failed receives the reason if the server can store nothing more, and waiting will not change that.
// The server must then be closed, which closes the channel.
func (s *Server) Failed() <-chan error { return s.keeper.failed }

// Close stops the server and releases its folder. It may be called again.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.keeper.close()
		s.folder.close()
	})
}

func (o Options) serverOptions() (*server.Options, error) {
	for _, port := range []int{o.Port, o.ClusterPort} {
		if port < 0 || port > 65535 {
			return nil, fmt.Errorf("NATS port %d is not between 0 and 65535", port)
		}
	}
	config := &server.Options{
		ServerName: o.Name,
		Host:       cmp.Or(o.Host, "127.0.0.1"),
		Port:       cmp.Or(o.Port, server.RANDOM_PORT),
		JetStream:  true,
		SyncAlways: o.DataDir != "" && !o.NoSync,
		NoSigs:     true,
		// NATS would take a share of what is free when it starts, and keep to that whatever becomes of the disk.
		JetStreamMaxStore: noStoreLimit,
	}
	if o.ClusterName == "" && o.ClusterPort == 0 && len(o.Routes) == 0 {
		return config, nil
	}
	if o.Name == "" || o.ClusterName == "" || len(o.Routes) == 0 {
		return nil, errors.New("a NATS cluster node needs a name, a cluster name and at least one route")
	}
	config.Cluster = server.ClusterOpts{
		Name: o.ClusterName,
		Host: config.Host,
		Port: cmp.Or(o.ClusterPort, server.RANDOM_PORT),

		Advertise: o.ClusterAdvertise, NoAdvertise: o.ClusterAdvertise != "",
	}
	for i, route := range o.Routes {
		if !strings.Contains(route, "://") {
			route = "nats://" + route
		}
		parsed, err := url.Parse(route)
		if err != nil || parsed.Port() == "" {
			// By position, because a route may hold a password.
			return nil, fmt.Errorf("NATS route %d is not of the form host:port", i+1)
		}
		config.Routes = append(config.Routes, parsed)
	}
	return config, nil
}

func checkPort(host string, port int) error {
	if port <= 0 {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("cannot use port %d for NATS: %w", port, err)
	}
	return listener.Close()
}
