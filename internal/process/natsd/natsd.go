// Package natsd runs a NATS server with JetStream inside this process, for
// development and tests. Services never import it.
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
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const startTimeout = time.Minute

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
}

// Server is a running NATS server.
type Server struct {
	nats      *server.Server
	folder    *folder
	url       string
	closeOnce sync.Once
}

// Start returns once the server accepts clients. A cluster's node may not have
// a JetStream leader by then.
func Start(o Options) (*Server, error) {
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
	inner, err := server.NewServer(config)
	if err != nil {
		data.close()
		return nil, fmt.Errorf("cannot start NATS: %w", err)
	}
	s := &Server{nats: inner, folder: data}
	log := &logger{log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), fatal: make(chan string, 1)}
	inner.SetLogger(log, false, false)
	inner.Start()
	if err := s.awaitReady(log.fatal); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start NATS: %w", err)
	}
	if err := data.sync(); err != nil {
		s.Close()
		return nil, fmt.Errorf("data folder %q is not writable: %w", data.path, err)
	}
	if !data.temporary && !config.SyncAlways {
		log.log.Warn("writes are acknowledged before they are on disk: a power cut can lose two minutes of them", "folder", data.path)
	}
	s.url = inner.ClientURL()
	return s, nil
}

// URL is the address that clients connect to.
func (s *Server) URL() string { return s.url }

// Close stops the server and releases its folder. It may be called again.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
		s.folder.close()
	})
}

func (s *Server) awaitReady(fatal <-chan string) error {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		ready := s.nats.ReadyForConnections(50 * time.Millisecond)
		select {
		case reason := <-fatal:
			return errors.New(reason)
		default:
		}
		if ready {
			return nil
		}
	}
	return fmt.Errorf("not ready after %v", startTimeout)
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

// logger passes the server's log to slog, and a fatal error to Start.
type logger struct {
	log   *slog.Logger
	fatal chan string
}

func (l *logger) Tracef(string, ...any)           {}
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.log.Error(fmt.Sprintf(format, v...)) }

func (l *logger) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
}
