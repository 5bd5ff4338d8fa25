// Package cluster runs a world on loopback with NATS and every service in a process of its own,
// so that each can be measured, killed and restarted. Players log in as guests.
package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/secrets"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// Service is a name that `areamesh serve` takes.
type Service string

// The processes of a world.
const (
	NATS      Service = "nats"
	SceneRoom Service = "scene-room"
	Host      Service = "area-sim"
	Router    Service = "migration-router"
	Session   Service = "session"
	Gateway   Service = "gateway"
	Balancer  Service = "balancer"
)

// Services lists all but NATS.
var Services = []Service{SceneRoom, Host, Router, Session, Gateway, Balancer}

// Options says what a cluster runs, and where.
type Options struct {
	// Areamesh is the path of the areamesh command.
	Areamesh string
	// Binaries is a folder with the six services' own binaries. Without it, `areamesh serve` runs them.
	Binaries string
	// HostArgs, if set, replaces `serve area-sim`.
	HostArgs []string
	// Dir takes the logs and NATS's data. The caller removes it.
	Dir string
	// Env holds NAME=VALUE pairs for every process.
	Env []string
	// CPUs confines every process, unless it is empty.
	CPUs []int
	// Nodes, if set, makes NATS a cluster with a process for each.
	Nodes []Node
	// NoSync has NATS acknowledge writes before they are on disk.
	NoSync bool
	// Backend has each session service serve the backend's routes. See Member.BackendURL and Cluster.BackendKey.
	Backend bool
}

// Node is one NATS server of several.
type Node struct {
	Port, ClusterPort int
	// Routes is how this node reaches each node, and Advertise is what it tells them of itself.
	Routes    []string
	Advertise string
}

// Cluster is a set of processes. Its methods are safe for concurrent use.
type Cluster struct {
	// NatsURL and LoginURL are known before anything runs, and survive restarts.
	// LoginURL is that of the first session service.
	NatsURL, LoginURL string
	// BackendKey is set with Options.Backend.
	BackendKey string

	options             Options
	natsPort, loginPort int

	lock    sync.Mutex
	members []*Member
	closed  bool

	connecting sync.Mutex
	console    console.Client
	store      *natsstore.Store
}

// Member is one run of one of a cluster's processes.
type Member struct {
	*Process
	Service Service
}

const backendListen = "AREAMESH_BACKEND_LISTEN="

// BackendURL returns the base of a session service's routes for the backend, which survives restarts, or "".
func (m *Member) BackendURL() string {
	for _, pair := range slices.Backward(m.Env) {
		if address, found := strings.CutPrefix(pair, backendListen); found {
			return "http://" + address
		}
	}
	return ""
}

var errClosed = errors.New("the cluster is closed")

// New chooses the ports, and starts nothing.
func New(options Options) (c *Cluster, err error) {
	if options.Areamesh == "" || options.Dir == "" {
		return nil, errors.New("a cluster needs the areamesh command and a folder")
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	c = &Cluster{options: options}
	if options.Backend {
		c.BackendKey = secrets.New()
	}
	c.natsPort, err = FreePort()
	if err != nil {
		return nil, err
	}
	c.loginPort, err = FreePort()
	if err != nil {
		return nil, err
	}
	c.NatsURL = "nats://" + loopback(c.natsPort)
	c.LoginURL = "http://" + loopback(c.loginPort)
	if len(options.Nodes) > 0 {
		var urls []string
		for _, node := range options.Nodes {
			urls = append(urls, "nats://"+loopback(node.Port))
		}
		c.NatsURL = strings.Join(urls, ",")
	}
	return c, nil
}

// Start adds a process, and does not wait for it. env holds NAME=VALUE pairs for it alone.
func (c *Cluster) Start(service Service, env ...string) (*Member, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.closed {
		return nil, errClosed
	}
	command, err := c.command(service, env)
	if err != nil {
		return nil, err
	}
	p, err := Launch(command)
	if err != nil {
		return nil, err
	}
	m := &Member{p, service}
	c.members = append(c.members, m)
	return m, nil
}

func (c *Cluster) command(service Service, env []string) (Command, error) {
	number := len(c.only(service)) + 1
	name := fmt.Sprintf("%s-%d", service, number)
	args := []string{c.options.Areamesh, "serve", string(service)}
	isNode := service == NATS && number <= len(c.options.Nodes)
	switch {
	case isNode:
		node := c.options.Nodes[number-1]
		args = append(args, "--port", strconv.Itoa(node.Port-dev.NATSOffset), "--data", filepath.Join(c.options.Dir, name),
			"--name", name, "--cluster-name", "areamesh", "--cluster-port", strconv.Itoa(node.ClusterPort),
			"--routes", strings.Join(node.Routes, ","), "--cluster-advertise", node.Advertise)
	case service == NATS && number > 1:
		return Command{}, errors.New("the cluster has its NATS already")
	case service == NATS:
		args = append(args, "--port", strconv.Itoa(c.natsPort-dev.NATSOffset), "--data", filepath.Join(c.options.Dir, "data"))
	case !slices.Contains(Services, service):
		return Command{}, fmt.Errorf("there is no service %q", service)
	case service == Host && len(c.options.HostArgs) > 0:
		args = append([]string{c.options.Areamesh}, c.options.HostArgs...)
	case c.options.Binaries != "":
		args = []string{filepath.Join(c.options.Binaries, string(service))}
	}
	if service == NATS {
		args = append(args, "--full-while", c.FullDiskFile(name))
	}
	if service == NATS && c.options.NoSync {
		args = append(args, "--sync=false")
	}
	if service == Session && c.options.Backend {
		port, err := FreePort()
		if err != nil {
			return Command{}, err
		}
		env = append([]string{backendListen + loopback(port), "AREAMESH_BACKEND_KEY=" + c.BackendKey}, env...)
	}
	login := loopback(0)
	if number == 1 {
		login = loopback(c.loginPort)
	}
	env = slices.Concat([]string{
		"AREAMESH_NATS_URL=" + c.NatsURL, "AREAMESH_GUESTS=true", "AREAMESH_LOGINS_PER_ADDRESS=0", "AREAMESH_LOGINS_PER_ACCOUNT=0",
		"AREAMESH_DOWNLOADS_PER_ADDRESS=0",
		"AREAMESH_LOGIN_LISTEN=" + login, "AREAMESH_GATEWAY_LISTEN=" + loopback(0),
	}, c.options.Env, env)
	logFile := filepath.Join(c.options.Dir, name+".log")
	return Command{Name: name, Args: args, Env: env, CPUs: c.options.CPUs, LogFile: logFile, PipeLog: isNode}, checkLogSettings(env)
}

// checkLogSettings refuses what would hide the line that tells a process's id.
func checkLogSettings(env []string) error {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if name == "AREAMESH_LOG_FILE" && value != "" {
			return fmt.Errorf("%s: a cluster keeps each process's log in its own folder", name)
		}
		if name == "AREAMESH_LOG_FORMAT" && value == "json" {
			return fmt.Errorf("%s: a cluster reads its processes' logs as text", name)
		}
		var level slog.Level
		if name == "AREAMESH_LOG_LEVEL" && level.UnmarshalText([]byte(value)) == nil && level > slog.LevelInfo {
			return fmt.Errorf("%s: a cluster needs info or debug to see that a process is ready", name)
		}
	}
	return nil
}

// Restart kills a member if it still runs, and puts a new run with the same settings and log file
// in its place. It does not wait for that to be ready.
func (c *Cluster) Restart(old *Member) (*Member, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	at := slices.Index(c.members, old)
	if c.closed {
		return nil, errClosed
	}
	if at < 0 {
		return nil, fmt.Errorf("this run of %s has been replaced already", old.Name)
	}
	old.Kill()
	p, err := Launch(old.Command)
	if err != nil {
		return nil, err
	}
	c.members[at] = &Member{p, old.Service}
	return c.members[at], nil
}

// Dir returns the folder that takes the logs and NATS's data.
func (c *Cluster) Dir() string { return c.options.Dir }

// DataDir returns the folder of one of several NATS nodes.
func (c *Cluster) DataDir(node *Member) string { return filepath.Join(c.options.Dir, node.Name) }

// FullDiskFile returns the path of a file. While that exists, the named NATS process finds its disk full.
func (c *Cluster) FullDiskFile(node string) string { return filepath.Join(c.options.Dir, node+".full") }

// Members returns the latest run of each process of the given services, or of all, ended or not.
func (c *Cluster) Members(services ...Service) []*Member {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.only(services...)
}

func (c *Cluster) only(services ...Service) []*Member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *Member) bool {
		return len(services) > 0 && !slices.Contains(services, m.Service)
	})
}

// Close kills every process and waits until all are gone.
func (c *Cluster) Close() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.closed = true
	for _, m := range slices.Backward(c.members) {
		m.Kill()
	}
	c.disconnect()
}
