package simulator

import (
	"context"
	"log/slog"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/control/downloads"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

// Process is one run of a service, or of something that a test puts beside them. Kill and Pause are virtual.Process's.
type Process struct {
	*node.Node
	*virtual.Process
	// Err is what the service returned.
	Err error
	// Instance is the service's own value, for those that have one to offer.
	Instance any

	world *World
	// downloads is set in a session process.
	downloads *downloads.Service
	// stop is nil unless the process runs a service.
	stop         context.CancelFunc
	cutOffUntil  time.Duration
	unheardUntil time.Duration
	lag          lag
}

// NewProcess returns a process that is connected to the bus and to storage, and runs nothing yet.
func (w *World) NewProcess(service Service) *Process {
	n, conn := w.cluster.NewNode(string(service))
	p := &Process{Node: n, Process: conn.Process, world: w}
	n.Log = slog.New(&logHandler{logs: w.Logs, from: p})
	n.Store = w.Storage.seenBy(p)
	n.Platform = platform{Platform: n.Platform, startedAt: w.Now()}
	w.Network.processes[conn] = p
	w.processes = append(w.processes, p)
	return p
}

// platform gives heartbeats the process's own start. The clock's uptime is that of the whole world.
type platform struct {
	node.Platform
	startedAt time.Time
}

func (p platform) CompleteHeartbeat(beat *pb.Heartbeat) error {
	beat.StartedUnixMs = p.startedAt.UnixMilli()
	return p.Platform.CompleteHeartbeat(beat)
}

// Start starts one more process of a service. It does not wait for it to be ready.
func (w *World) Start(service Service) *Process {
	p := w.NewProcess(service)
	configs := w.Configs
	ctx, stop := task.WithCancel(p.Context())
	p.stop = stop
	p.Process.Go(func() {
		p.Err = serviceNamed(service).run(ctx, p, configs)
		if p.Err != nil && ctx.Err() == nil {
			p.Log.Error("the service has failed", "error", p.Err)
		}
		p.Node.Stop()
		p.Kill()
	})
	return p
}

// Processes returns the running processes of a service, oldest first.
func (w *World) Processes(service Service) (running []*Process) {
	for _, p := range w.processes {
		if p.Service == string(service) && p.Running() {
			running = append(running, p)
		}
	}
	return running
}

// ProcessByID returns the process that has or had an id, or nil.
func (w *World) ProcessByID(id string) *Process {
	for _, p := range w.processes {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Go starts a task in the process.
func (p *Process) Go(work func(ctx context.Context)) { p.Node.Go(work) }

// Running reports whether the process has neither ended nor been killed.
func (p *Process) Running() bool { return !p.Dead() }

// Stop asks a service to end, as SIGTERM does. It is Running until it has.
func (p *Process) Stop() { p.stop() }

// CutOff loses all that the process sends or is sent for a while, storage included. 0 ends that.
func (p *Process) CutOff(length time.Duration) { p.cutOffUntil = p.world.Uptime() + length }

// IsCutOff reports whether CutOff is in force.
func (p *Process) IsCutOff() bool { return p.world.Uptime() < p.cutOffUntil }

// GoUnheard loses the process's heartbeats, probes and pings for a while, and holds its watches back. All else works,
// so a host goes on running areas that the balancer has given to others. 0 ends that.
func (p *Process) GoUnheard(length time.Duration) { p.unheardUntil = p.world.Uptime() + length }

func (p *Process) isUnheard() bool { return p.world.Uptime() < p.unheardUntil }
