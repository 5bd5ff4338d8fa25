package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const mib = 1 << 20

// reading is the servers' running totals at one time.
type reading struct {
	at       time.Time
	services map[string]cluster.Usage
	bots     cluster.Usage
}

func (r *rig) read() (reading, error) {
	now := reading{at: time.Now(), services: map[string]cluster.Usage{}}
	for _, m := range r.cluster.Members() {
		used, err := cluster.Measure(m.PID())
		if err != nil {
			return now, err
		}
		sum := now.services[string(m.Service)]
		now.services[string(m.Service)] = cluster.Usage{CPU: sum.CPU + used.CPU, RSS: sum.RSS + used.RSS}
	}
	var err error
	now.bots, err = cluster.Measure(os.Getpid())
	return now, err
}

func (r reading) rssMiB() (sum float64) {
	for _, used := range r.services {
		sum += float64(used.RSS) / mib
	}
	return round(sum)
}

// measure fills in the servers' side of a report, from now until played ends.
func (r *rig) measure(played context.Context, report *Report) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(played), r.Duration+startTimeout)
	defer cancel()
	world, _, err := r.cluster.Connect(ctx)
	if err != nil {
		return err
	}
	migrations, err := countMigrations(world)
	if err != nil {
		return err
	}
	defer func() { _ = migrations.Unsubscribe() }()
	journal, err := countJournal(world)
	if err != nil {
		return err
	}
	defer func() { _ = journal.Unsubscribe() }()
	var sideJobs errgroup.Group
	sideJobs.Go(func() error { return r.profile(played) })
	sideJobs.Go(func() error { return r.splitHalfway(played, world) })

	first, firstErr := r.read()
	ticksBefore, ticksErr := r.readTicks(ctx)
	feedBefore, feedErr := r.readFeed(ctx)
	last, err := r.followMemory(played, first, report)
	journalBytes := journal.bytes.Load()
	feed, laterFeedErr := r.readFeed(ctx)
	ticks, laterErr := r.readTicks(ctx)
	sockets, socketsErr := r.readSockets(ctx)
	if err := errors.Join(firstErr, ticksErr, feedErr, err, laterFeedErr, laterErr, socketsErr, sideJobs.Wait()); err != nil {
		return err
	}
	seconds := last.at.Sub(first.at).Seconds()
	report.Sockets = sockets
	report.FeedFanout = round(feed.fanoutSince(feedBefore))
	report.JournalBytesPerS = math.Round(float64(journalBytes) / seconds)
	report.RSSMiB = last.rssMiB()
	report.BotCores = round((last.bots.CPU - first.bots.CPU).Seconds() / seconds)
	report.Services = map[string]Service{}
	for name, used := range last.services {
		cores := (used.CPU - first.services[name].CPU).Seconds() / seconds
		report.ServerCores += cores
		report.Services[name] = Service{CPUMsPerPlayerS: 1000 * cores, RSSMiB: round(float64(used.RSS) / mib)}
	}
	report.TickMs, report.TickHz = busiestTicks(ticksBefore, ticks)
	report.MigrationsFailed = int(migrations.failed.Load())
	report.FreezeMs = migrations.freezes.Percentiles()
	report.EntityMigrationsPerS = round(float64(migrations.entities.Load()) / seconds)
	return nil
}

// perPlayer divides the CPU that measure found among the bots that got in.
func (r *Report) perPlayer() {
	players := max(r.ConnectedMean, 1)
	r.CPUMsPerPlayerS = round(1000 * r.ServerCores / players)
	r.ServerCores = round(r.ServerCores)
	for name, s := range r.Services {
		r.Services[name] = Service{round(s.CPUMsPerPlayerS / players), s.RSSMiB}
	}
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

func (r *rig) followMemory(played context.Context, first reading, report *Report) (last reading, err error) {
	steps := time.NewTicker(max(r.Duration/timelineSteps, time.Second))
	defer steps.Stop()
	for played.Err() == nil && err == nil {
		select {
		case <-played.Done():
		case <-steps.C:
		}
		last, err = r.read()
		report.Timeline = append(report.Timeline, Moment{math.Round(last.at.Sub(first.at).Seconds()), last.rssMiB(), r.storageMiB()})
	}
	return last, err
}

func (r *rig) storageMiB() float64 {
	var bytes int64
	// Files come and go during the walk.
	_ = filepath.WalkDir(filepath.Join(r.dir, "data"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return round(float64(bytes) / mib)
}

type migrationCount struct {
	*nats.Subscription
	freezes          bots.Histogram
	entities, failed atomic.Int64
}

func countMigrations(world console.Client) (c *migrationCount, err error) {
	c = &migrationCount{}
	c.Subscription, err = world.Conn.Subscribe(bus.Subjects(world.World).Event("migration"), func(msg *nats.Msg) {
		var event schemas.MigrationEvent
		switch {
		case proto.Unmarshal(msg.Data, &event) != nil || event.Cause != migration.CauseBorder:
		case event.Error != "":
			c.failed.Add(1)
		default:
			c.freezes.Add(time.Duration(event.FreezeMs * float64(time.Millisecond)))
			c.entities.Add(int64(len(event.Entities)))
		}
	})
	return c, err
}

func (r *rig) splitHalfway(played context.Context, world console.Client) error {
	if !r.Split {
		return nil
	}
	select {
	case <-played.Done():
		return nil
	case <-time.After(r.Duration / 2):
	}
	areas, err := world.Areas(played)
	if err == nil {
		_, err = world.Split(played, slices.MaxFunc(areas, func(a, b *schemas.AreaInfo) int { return cmp.Compare(a.Players, b.Players) }).Id)
	}
	if err != nil {
		return fmt.Errorf("splitting: %w", err)
	}
	return nil
}
