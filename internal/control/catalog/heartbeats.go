package catalog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// SilenceLimit is how old a heartbeat may be before its process may be dead.
	SilenceLimit = 3 * time.Second
	// gapLimit is the longest wait for anybody's next heartbeat while storage works, since the reader sends them too.
	gapLimit = node.BeatInterval * 3 / 2
	// oldestExcused is the age at which storage drops a heartbeat. No gap excuses one that is older.
	oldestExcused = 15 * time.Second
)

// Heartbeats caches the heartbeats, by process id.
//
// When no heartbeat arrives at all, it is storage that is silent, as during an election, and the heartbeats' age
// says nothing of their processes. Those that were fresh when such a gap began stay so until SilenceLimit after its end.
type Heartbeats struct {
	*Cache[pb.Heartbeat]

	lock sync.Mutex
	// heardAt is when the latest heartbeat arrived. gapFrom and gapTo bound the latest gap that has ended.
	heardAt, gapFrom, gapTo time.Time
}

// FollowHeartbeats returns the heartbeats once they are loaded.
func FollowHeartbeats(ctx context.Context, n *node.Node) (_ *Heartbeats, err error) {
	beats := &Heartbeats{heardAt: n.Clock.Now()}
	beats.Cache, err = Follow(ctx, n, n.Store.Heartbeats, "", Decode[pb.Heartbeat], func(string) { beats.noteArrival(n.Clock.Now()) })
	return beats, err
}

func (b *Heartbeats) noteArrival(now time.Time) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if now.Sub(b.heardAt) > gapLimit {
		b.gapFrom = b.trustedAt(now)
		b.gapTo = now
	}
	b.heardAt = now
}

// trustedAt returns the latest time at which the heartbeats showed who is alive. The caller holds the lock.
func (b *Heartbeats) trustedAt(now time.Time) time.Time {
	switch {
	case now.Sub(b.heardAt) > gapLimit && b.heardAt.Sub(b.gapTo) > SilenceLimit:
		return b.heardAt
	case now.Sub(b.heardAt) > gapLimit || now.Sub(b.gapTo) <= SilenceLimit:
		// A gap that follows another so closely is the same gap.
		return b.gapFrom
	}
	return now
}

// InDoubt reports whether storage is silent, or was so lately that not every process has had its turn since.
func (b *Heartbeats) InDoubt(now time.Time) bool { return b.judgedAt(now).Before(now) }

func (b *Heartbeats) judgedAt(now time.Time) time.Time {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.trustedAt(now)
}

// living returns the heartbeats of the processes that have not fallen silent.
func (b *Heartbeats) living(now time.Time) []*pb.Heartbeat {
	judgedAt := b.judgedAt(now)
	return slices.DeleteFunc(b.Values(), func(beat *pb.Heartbeat) bool {
		sent := time.UnixMilli(beat.SentUnixMs)
		return judgedAt.Sub(sent) > SilenceLimit || now.Sub(sent) > oldestExcused
	})
}

// Fresh returns the heartbeats of the processes that seem alive, less those of outdated ones, which are given no work.
func Fresh(beats *Heartbeats, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(beats.living(now), IsOutdated)
}

// IsOutdated reports whether a heartbeat is from release 0.1. Later releases stop by themselves in a
// world that they may not use.
func IsOutdated(beat *pb.Heartbeat) bool { return beat.Format == 0 }

// Outdated returns the ids of the outdated processes that are alive.
func Outdated(beats *Heartbeats, now time.Time) []string {
	var ids []string
	for _, beat := range beats.living(now) {
		if IsOutdated(beat) {
			ids = append(ids, beat.Id)
		}
	}
	return ids
}

// GatewayService is the service whose processes hold the clients' connections.
const GatewayService = "gateway"

// HostService is the service whose processes are hosts.
const HostService = "area-sim"

// Hosts returns the hosts that are alive and take areas.
func Hosts(beats *Heartbeats, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(Fresh(beats, now), func(beat *pb.Heartbeat) bool { return beat.Service != HostService || beat.Draining })
}
