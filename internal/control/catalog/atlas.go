package catalog

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Atlas caches every room's map, by room id.
type Atlas = Cache[pb.RoomMap]

// FollowMaps returns the atlas. notify is as for Follow.
func FollowMaps(ctx context.Context, p *node.Node, notify func(room string)) (*Atlas, error) {
	return Follow(ctx, p, p.Store.Areas, "", Decode[pb.RoomMap], notify)
}

// EditMap changes a room's map by compare-and-set. edit reports whether it changed anything,
// and may be shown its own earlier result. A room that is gone is left so.
func EditMap(ctx context.Context, areas store.Bucket, room string, edit func(*pb.RoomMap) bool) (revision uint64, err error) {
	entry, err := store.Update(ctx, areas, room, func(current store.Entry) ([]byte, error) {
		m, err := Decode[pb.RoomMap](current)
		if err != nil || current.Value == nil || !edit(m) {
			return nil, err
		}
		return proto.Marshal(m)
	})
	return entry.Revision, err
}

// FindArea resolves what an operator typed: an id, a name, or ROOM/NAME.
// Of areas with the same name, one in the preferred room wins.
func FindArea(rooms []*pb.RoomMap, query, preferredRoom string) (*pb.RoomMap, *pb.MapArea, error) {
	var foundRoom *pb.RoomMap
	var found *pb.MapArea
	var choices []string
	for _, room := range rooms {
		for _, area := range room.Areas {
			if area.State != pb.MapArea_ACTIVE && area.Id != query {
				continue
			}
			full := room.Room + "/" + area.Name
			if area.Id == query || full == query || area.Name == query && room.Room == preferredRoom {
				return room, area, nil
			}
			if area.Name == query {
				foundRoom, found, choices = room, area, append(choices, full)
			}
		}
	}
	switch {
	case len(choices) > 1:
		return nil, nil, refusal.New(refusal.Invalid, "%q could be any of %s", query, strings.Join(choices, ", "))
	case found == nil:
		return nil, nil, refusal.New(refusal.NotFound, "there is no area %q", query)
	}
	return foundRoom, found, nil
}

// TickAt returns a room's tick at a time of the world's clock.
func TickAt(room *pb.RoomMap, tickRate int, now time.Time) uint64 {
	seconds := now.Unix() - room.OpenedUnixMs/1000
	return uint64(max(seconds, 0))*uint64(tickRate) + uint64(now.Nanosecond())*uint64(tickRate)/uint64(time.Second)
}

// UntilTick returns the wait for the next tick. Rooms open on a whole second, so all of one rate tick together.
func UntilTick(tickRate int, now time.Time) time.Duration {
	rate, into := time.Duration(tickRate), time.Duration(now.Nanosecond())
	return ((into*rate/time.Second+1)*time.Second+rate-1)/rate - into
}

// Roster caches the heartbeats, by process id.
type Roster = Cache[pb.Heartbeat]

// FollowHeartbeats returns the roster.
func FollowHeartbeats(ctx context.Context, p *node.Node) (*Roster, error) {
	return Follow(ctx, p, p.Store.Heartbeats, "", Decode[pb.Heartbeat], nil)
}

// SilenceLimit is how old a heartbeat may be before its process is in doubt.
const SilenceLimit = 3 * time.Second

// Fresh returns the heartbeats that are not in doubt, less those of outdated processes, which are given no work.
func Fresh(roster *Roster, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(roster.Values(), func(beat *pb.Heartbeat) bool {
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
func Outdated(roster *Roster, now time.Time) []string {
	var ids []string
	for _, beat := range roster.Values() {
		if IsOutdated(beat) && !isSilent(beat, now) {
			ids = append(ids, beat.Id)
		}
	}
	return ids
}

// HostService is the service whose processes are hosts.
const HostService = "area-sim"

// Hosts returns the hosts that are alive and take areas.
func Hosts(roster *Roster, now time.Time) []*pb.Heartbeat {
	return slices.DeleteFunc(Fresh(roster, now), func(beat *pb.Heartbeat) bool { return beat.Service != HostService || beat.Draining })
}
