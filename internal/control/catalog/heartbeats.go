package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

// Heartbeats caches the heartbeats, by process id.
type Heartbeats = Cache[pb.Heartbeat]

// FollowHeartbeats returns the heartbeats once they are loaded.
func FollowHeartbeats(ctx context.Context, n *node.Node) (*Heartbeats, error) {
	return Follow(ctx, n, n.Store.Heartbeats, "", Decode[pb.Heartbeat], nil)
}

// SilenceLimit is how old a heartbeat may be before its process may be dead.
const SilenceLimit = 3 * time.Second

// Fresh returns the heartbeats that are younger than SilenceLimit, less those of outdated processes, which are given no work.
func Fresh(beats *Heartbeats, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(beats.Values(), func(beat *pb.Heartbeat) bool {
		return IsOutdated(beat) || isSilent(beat, now)
	})
}

func isSilent(beat *pb.Heartbeat, now time.Time) bool {
	return now.Sub(time.UnixMilli(beat.SentUnixMs)) > SilenceLimit
}

// IsOutdated reports whether a heartbeat is from release 0.1. Later releases stop by themselves in a
// world that they may not use.
func IsOutdated(beat *pb.Heartbeat) bool { return beat.Format == 0 }

// Outdated returns the ids of the outdated processes that are alive.
func Outdated(beats *Heartbeats, now time.Time) []string {
	var ids []string
	for _, beat := range beats.Values() {
		if IsOutdated(beat) && !isSilent(beat, now) {
			ids = append(ids, beat.Id)
		}
	}
	return ids
}

// HostService is the service whose processes are hosts.
const HostService = "area-sim"

// Hosts returns the hosts that are alive and take areas.
func Hosts(beats *Heartbeats, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(Fresh(beats, now), func(beat *pb.Heartbeat) bool { return beat.Service != HostService || beat.Draining })
}
