package natsd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/base/logrepeat"
	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/diskreport"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	measureInterval = 100 * time.Millisecond
	// retryInterval spaces the looks at a full disk, each of which may write.
	retryInterval = 500 * time.Millisecond
	// The margin that is kept free is an eighth of the disk, up to maxMargin.
	maxMargin = 256 << 20
	// JetStream is stopped when less than an eighth of the margin is free, and started again from a quarter.
	stopFraction, restartFraction = 8, 4
	// The keeper gives up after maxFailures that a full disk does not explain, each within failureMemory of the last.
	maxFailures   = 3
	failureMemory = time.Minute
	// restartAttempts allows for a port that another program's connection has for a moment.
	restartAttempts = 5
)

// keeper runs the server. It measures the disk and reports to the services, which stop adding to a world
// that is short of room. If the disk fills all the same, or a write fails, it stops JetStream and lets messages
// go on, so that players move and are told why they can do no more. Once there is room it restarts the server.
type keeper struct {
	config *server.Options
	folder *folder
	space  func(folder string) (disk.Space, error)
	log    *slog.Logger
	// flushLog writes the counts of repeated lines.
	flushLog func()

	current atomic.Pointer[instance]
	report  atomic.Pointer[diskreport.Report]
	// writeFailed wakes the goroutine that watches, and stateChanged the one that reports.
	writeFailed, stateChanged chan struct{}
	failed                    chan error
	stop                      context.CancelFunc
	running                   sync.WaitGroup

	// failures counts those that a full disk does not explain, and failedAt is the time of the last.
	failures int
	failedAt time.Time
}

func newKeeper(config *server.Options, data *folder, o Options) *keeper {
	k := &keeper{
		config: config, folder: data, space: o.Space,
		writeFailed: make(chan struct{}, 1), stateChanged: make(chan struct{}, 1), failed: make(chan error, 1),
	}
	k.log, k.flushLog = logrepeat.Wrap(cmp.Or(o.Log, slog.New(slog.DiscardHandler)))
	if k.space == nil {
		k.space = disk.SpaceOf
	}
	k.report.Store(&diskreport.Report{Node: o.Name})
	return k
}

func (k *keeper) start(whenFull bool) error {
	free, margin := k.measure()
	full := k.folder.wasFull || free < margin/restartFraction
	if full && !whenFull {
		return fmt.Errorf("the disk of data folder %q is full; NATS needs %s on it", k.folder.path, store.MiB(margin))
	}
	// NATS writes while it opens its streams, and leaves out any for which that fails.
	if err := k.startInstance(!full); err != nil {
		k.flushLog()
		return fmt.Errorf("cannot start NATS: %w", err)
	}
	if full {
		k.setState(store.Full, free, margin)
	} else {
		k.setState(store.RoomState(free, margin, store.Sound), free, margin)
	}
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	k.running.Go(func() { k.keepReporting(ctx) })
	k.running.Go(func() {
		if err := k.watch(ctx); ctx.Err() == nil {
			k.failed <- fmt.Errorf("NATS cannot store anything more in %q: %w", k.folder.path, err)
		}
	})
	return nil
}

func (k *keeper) close() {
	k.stop()
	k.running.Wait()
	close(k.failed)
	k.current.Load().stop()
	k.flushLog()
}

func (k *keeper) startInstance(withStorage bool) error {
	config := k.config.Clone()
	config.JetStream = withStorage
	started, err := startInstance(config, k.log, k.writeFailed)
	if err != nil {
		return err
	}
	// Clients and other nodes must find the next instance where they found this one.
	k.config.Port = started.nats.Addr().(*net.TCPAddr).Port
	if address := started.nats.ClusterAddr(); address != nil {
		k.config.Cluster.Port = address.Port
	}
	k.current.Store(started)
	return nil
}

// measure returns the free space and the margin. Both are 0 on a file system that does not tell its size,
// where only a failed write shows that it is full.
func (k *keeper) measure() (free, margin int64) {
	space, err := k.space(k.folder.path)
	if err != nil {
		return 0, 0
	}
	return space.Free, min(space.Total/8, maxMargin)
}

// watch returns when ctx ends, or with the reason why the server cannot go on.
func (k *keeper) watch(ctx context.Context) error {
	ticker := time.NewTicker(measureInterval)
	defer ticker.Stop()
	for {
		if k.report.Load().State == store.Full {
			if err := k.restartOnceThereIsRoom(ctx); err != nil {
				return err
			}
		}
		if err := k.check(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-k.writeFailed:
		}
	}
}

// check brings the state up to date while JetStream runs, and stops JetStream if need be.
func (k *keeper) check() error {
	current := k.current.Load()
	free, margin := k.measure()
	failure := current.storageFailure()
	if failure == nil && free >= margin/stopFraction {
		k.setState(store.RoomState(free, margin, k.report.Load().State), free, margin)
		return nil
	}
	if failure != nil && !disk.IsFull(failure) && free >= margin/stopFraction {
		if time.Since(k.failedAt) > failureMemory {
			k.failures = 0
		}
		k.failures++
		k.failedAt = time.Now()
		if k.failures == maxFailures {
			return fmt.Errorf("restarting it has not helped: %w", failure)
		}
	}
	k.setState(store.Full, free, margin)
	return current.stopStorage()
}

func (k *keeper) restartOnceThereIsRoom(ctx context.Context) error {
	for {
		if err := task.Sleep(ctx, retryInterval); err != nil {
			return err
		}
		room, err := k.hasRoom()
		if err != nil {
			return err
		}
		if !room {
			continue
		}
		restarted, err := k.restart(ctx)
		if restarted || err != nil {
			return err
		}
	}
}

// hasRoom fails if the disk refuses writes for another reason than being full.
func (k *keeper) hasRoom() (bool, error) {
	free, margin := k.measure()
	k.setState(store.Full, free, margin)
	if free < margin/restartFraction {
		return false, nil
	}
	err := k.folder.tryWriting()
	if disk.IsFull(err) {
		return false, nil
	}
	return err == nil, err
}

// restart replaces the instance. It reports false if the disk has filled again, and the new one only carries messages.
func (k *keeper) restart(ctx context.Context) (withStorage bool, err error) {
	k.current.Load().stop()
	withStorage = true
	for range restartAttempts {
		err = k.startInstance(withStorage)
		if err == nil {
			return withStorage, nil
		}
		if ended := task.Sleep(ctx, retryInterval); ended != nil {
			return false, ended
		}
		var unwritable error
		withStorage, unwritable = k.hasRoom()
		if unwritable != nil {
			return false, errors.Join(err, unwritable)
		}
	}
	return false, fmt.Errorf("it does not start again: %w", err)
}

func (k *keeper) setState(state store.State, free, margin int64) {
	before := k.report.Load()
	k.report.Store(&diskreport.Report{Node: before.Node, State: state, Free: free, Margin: margin})
	if state == before.State {
		return
	}
	raise(k.stateChanged)
	log := k.log.With("folder", k.folder.path, "free", store.MiB(free), "margin", store.MiB(margin))
	switch state {
	case store.Full:
		log.Error("the disk takes no more writes: NATS stores nothing, and restarts by itself once there is room")
	case store.Sound:
		log.Info("the disk has room again")
	default:
		log.Warn("the disk is nearly full", "state", state.String())
	}
}

// keepReporting has a goroutine of its own, because stopping JetStream can take seconds.
func (k *keeper) keepReporting(ctx context.Context) {
	ticker := time.NewTicker(diskreport.Interval)
	defer ticker.Stop()
	for {
		if message, err := json.Marshal(k.report.Load()); err == nil {
			// This fails during a restart, when nobody is connected either.
			_ = k.current.Load().conn.Publish(diskreport.Subject, message)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-k.stateChanged:
		}
	}
}
