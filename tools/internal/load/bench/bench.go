// Package bench starts a world as separate processes, loads it with bots, and measures what that costs.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/udp"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// Limits of a run.
const (
	MaxCopies  = 16
	MaxNPCs    = 10_000
	MaxAreas   = worldfile.MaxAreas
	MaxVisible = 2000
)

// DefaultAreas is how many areas the square has unless the options say.
const DefaultAreas = 4

const (
	warmUp       = 5 * time.Second
	startTimeout = time.Minute
	// startTimePerArea allows for two writes to a slow disk.
	startTimePerArea = 30 * time.Millisecond
	// timelineSteps is how many times memory and storage are read.
	timelineSteps = 20
)

// Options describe a run.
type Options struct {
	// Areamesh is the path of the areamesh command.
	Areamesh        string
	Players         int
	Pattern         string
	Duration        time.Duration
	Hosts, Gateways int
	// Areas is the square of an even number, or 0 for DefaultAreas.
	Areas int
	// Visible sizes the square for that many players in view, or is 0 for bots.DefaultVisible.
	Visible int
	// NPCs walk back and forth over a border.
	NPCs int
	// Split has the fullest area split halfway through.
	Split bool
	// NoSync has NATS acknowledge writes before they are on disk.
	NoSync bool
	// SocketBuffer is the gateways' AREAMESH_SOCKET_BUFFER.
	SocketBuffer int
	// ServerCPUs and BotCPUs are empty for any.
	ServerCPUs, BotCPUs []int
	// Profiles, if set, is a folder for the services' CPU and heap profiles.
	Profiles string
	Progress io.Writer
}

// Check reports the first option that is out of range. The error starts with its flag's name.
func (o Options) Check() error {
	switch {
	case o.Players < 1 || o.Players > bots.MaxCount:
		return fmt.Errorf("players: %d is not from 1 to %d", o.Players, bots.MaxCount)
	case o.Duration < time.Second:
		return fmt.Errorf("duration: %s is under a second", o.Duration)
	case o.Hosts < 1 || o.Hosts > MaxCopies:
		return fmt.Errorf("hosts: %d is not from 1 to %d", o.Hosts, MaxCopies)
	case o.Gateways < 1 || o.Gateways > MaxCopies:
		return fmt.Errorf("gateways: %d is not from 1 to %d", o.Gateways, MaxCopies)
	case o.SocketBuffer != 0 && (o.SocketBuffer < udp.LeastBuffer || o.SocketBuffer > udp.LargestBuffer):
		return fmt.Errorf("socket-buffer: %d is not from %d to %d", o.SocketBuffer, udp.LeastBuffer, udp.LargestBuffer)
	case o.Areas < 0 || o.Areas > MaxAreas || o.Areas > 0 && (o.side()%2 != 0 || o.side()*o.side() != o.Areas):
		return fmt.Errorf("areas: %d is not one of 4, 16, 36 and so on to %d, the squares of even numbers", o.Areas, MaxAreas)
	case o.side() != 2 && o.playsStockGame():
		return fmt.Errorf("areas: the %s pattern has the stock game's world", o.Pattern)
	case o.Visible < 0 || o.Visible > MaxVisible:
		return fmt.Errorf("visible: %d is not from 1 to %d", o.Visible, MaxVisible)
	case o.setsVisible() && (o.playsStockGame() || o.gathers() || o.NPCs > 0):
		return errors.New("visible: the patterns play, social, crowd and fight, and NPCs, need a world of their own size")
	case o.NPCs < 0 || o.NPCs > MaxNPCs || o.NPCs > 0 && o.playsStockGame():
		return fmt.Errorf("npcs: %d is not from 0 to %d, or the pattern is play or social", o.NPCs, MaxNPCs)
	}
	return o.bots("").Check()
}

func (o Options) bots(loginURL string) bots.Options {
	return bots.Options{
		LoginURL: loginURL, Count: o.Players, Pattern: o.Pattern, WarmUp: min(warmUp, o.Duration), Duration: o.Duration,
		Swarm: !o.playsStockGame(), Origin: o.origin(), Seed: 1, Progress: o.Progress,
	}
}

// Report adds the servers' side to the bots' report.
type Report struct {
	bots.Report
	Pattern string `json:"pattern"`
	// StartSeconds is the time from starting NATS until every area was online.
	StartSeconds float64 `json:"start_seconds"`
	// CPUMsPerPlayerS and RSSMiB cover all server processes, NATS included.
	CPUMsPerPlayerS float64          `json:"cpu_ms_per_player_s"`
	RSSMiB          float64          `json:"rss_mib"`
	TickMs          bots.Percentiles `json:"tick_ms"`
	FreezeMs        bots.Percentiles `json:"freeze_ms"`
	// TickMs and TickHz are the busiest host's.
	TickHz               float64 `json:"tick_hz"`
	EntityMigrationsPerS float64 `json:"entity_migrations_per_s"`
	MigrationsFailed     int     `json:"migrations_failed"`
	// FeedFanout is the feed's bytes that gateways received, over those that hosts published.
	FeedFanout       float64 `json:"feed_fanout"`
	JournalBytesPerS float64 `json:"journal_bytes_per_s"`
	// ServerCores and BotCores are the CPU time used each second.
	ServerCores float64            `json:"server_cores"`
	BotCores    float64            `json:"bot_cores"`
	Services    map[string]Service `json:"services"`
	Timeline    []Moment           `json:"timeline"`
	Sockets     Sockets            `json:"sockets"`
}

// Service is the share of all copies of one service.
type Service struct {
	CPUMsPerPlayerS float64 `json:"cpu_ms_per_player_s"`
	RSSMiB          float64 `json:"rss_mib"`
}

// Moment is the servers' memory and JetStream's files at one time.
type Moment struct {
	Seconds    float64 `json:"seconds"`
	RSSMiB     float64 `json:"rss_mib"`
	StorageMiB float64 `json:"storage_mib"`
}

// Run fails if a server process ended. Whether the bots kept playing is in the report's Err.
func Run(ctx context.Context, o Options) (report Report, err error) {
	if err := cmp.Or(o.Check(), cluster.CanMeasure()); err != nil {
		return report, err
	}
	dir, err := os.MkdirTemp("", "areamesh-bench-")
	if err != nil {
		return report, err
	}
	r := &rig{Options: o, dir: dir}
	report, err = r.run(ctx)
	if err != nil && ctx.Err() == nil {
		return report, fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return report, errors.Join(err, os.RemoveAll(dir))
}

// rig is one run: its options and its processes.
type rig struct {
	Options
	dir     string
	cluster *cluster.Cluster
	// admins holds each service's addresses for metrics and profiles.
	admins map[cluster.Service][]string
}

func (r *rig) run(ctx context.Context) (report Report, err error) {
	worldFile := filepath.Join(r.dir, "world.yaml")
	if err := os.WriteFile(worldFile, r.world(), 0o600); err != nil {
		return report, err
	}
	r.cluster, err = cluster.New(cluster.Options{Areamesh: r.Areamesh, Dir: r.dir, CPUs: r.ServerCPUs, NoSync: r.NoSync, Env: []string{
		"AREAMESH_WORLD_FILE=" + worldFile, fmt.Sprint("AREAMESH_MAX_CLIENTS=", 2*r.Players), fmt.Sprint("AREAMESH_PPROF=", r.Profiles != ""),
		fmt.Sprint("AREAMESH_SOCKET_BUFFER=", r.SocketBuffer),
	}})
	if err != nil {
		return report, err
	}
	defer r.cluster.Close()
	began := time.Now()
	if err := r.start(ctx); err != nil {
		return report, err
	}
	report.StartSeconds = round(time.Since(began).Seconds())
	if err := cluster.PinSelf(r.BotCPUs); err != nil {
		return report, fmt.Errorf("--bot-cpus: %w", err)
	}
	// The bots' collections would show as the servers' delay.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	var measuring sync.WaitGroup
	var measureErr error
	load := r.bots(r.cluster.LoginURL)
	load.Measure = func(ctx context.Context) { measuring.Go(func() { measureErr = r.measure(ctx, &report) }) }
	played, err := bots.Run(ctx, load)
	measuring.Wait()
	report.Report = played
	report.Pattern = r.Pattern
	report.perPlayer()
	return report, cmp.Or(r.cluster.FirstEnded(), err, measureErr)
}

func (r *rig) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout+time.Duration(r.Areas)*startTimePerArea)
	defer cancel()
	r.admins = map[cluster.Service][]string{}
	return r.cluster.StartWorldWith(ctx, map[cluster.Service]int{cluster.Host: r.Hosts, cluster.Gateway: r.Gateways}, func(service cluster.Service) ([]string, error) {
		if service != cluster.Host && service != cluster.Gateway && (r.Profiles == "" || service == cluster.NATS) {
			return nil, nil
		}
		port, err := cluster.FreePort()
		address := fmt.Sprint("127.0.0.1:", port)
		r.admins[service] = append(r.admins[service], address)
		return []string{"AREAMESH_ADMIN_LISTEN=" + address}, err
	})
}
