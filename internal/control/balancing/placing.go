package balancing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// placeEvery is the longest time between two looks at the maps, and placePause the shortest.
	placeEvery = 250 * time.Millisecond
	placePause = 50 * time.Millisecond
	// gathering is how long the first host waits for others, so that hosts started together share the areas.
	gathering = 500 * time.Millisecond
)

// placing is the task that keeps every area on a live host.
type placing struct {
	*Service
	link *link
	// verdicts counts the times that a host was found dead, or alive again.
	verdicts atomic.Uint64
	digested atomic.Pointer[digestedFile]

	// Only the task itself uses the rest.
	placer  balance.Placer
	probers map[string]*prober
	// hostsSince is when the first host was seen ready. Its start may lie long before, if it had to wait.
	hostsSince time.Time
}

// digestedFile saves working a large world file's digest out again.
type digestedFile struct {
	file   *worldfile.World
	digest uint64
}

func newPlacing(s *Service) *placing {
	s.config.NATS = cmp.Or[NATS](s.config.NATS, steadyNATS{})
	own := &link{node: s.node, beats: s.beats, nats: s.config.NATS, reconnects: s.config.NATS.Reconnects()}
	return &placing{Service: s, link: own, probers: map[string]*prober{}}
}

func (s *placing) run(ctx context.Context) {
	// A balancer that has waited long for its world must not take its first heartbeat for a late one.
	first, cancel := task.WithTimeout(ctx, ownBeatLimit)
	_ = s.beats.Until(first, func() bool { return s.beats.Get(s.node.ID) != nil })
	cancel()
	for ctx.Err() == nil {
		version, verdicts := s.maps.Version(), s.verdicts.Load()
		s.keepProbers(ctx)
		if s.link.isSound() && s.place(ctx) {
			continue
		}
		// Rooms that open and close would otherwise keep it planning.
		s.waitUpTo(ctx, placePause, func() bool { return s.verdicts.Load() != verdicts })
		s.waitUpTo(ctx, placeEvery-placePause, func() bool { return s.verdicts.Load() != verdicts || s.maps.Version() != version })
	}
}

func (s *placing) waitUpTo(ctx context.Context, limit time.Duration, enough func() bool) {
	ctx, cancel := task.WithTimeout(ctx, limit)
	defer cancel()
	_ = s.changed.Until(ctx, enough)
}

// keepProbers has each host probed that has areas or a fresh heartbeat.
func (s *placing) keepProbers(ctx context.Context) {
	hosts := s.placements.Hosts()
	for _, beat := range catalog.Fresh(s.beats, s.node.Clock.Now()) {
		if beat.Service == catalog.HostService {
			hosts = append(hosts, beat.Id)
		}
	}
	for _, host := range hosts {
		if s.probers[host] == nil {
			s.probers[host] = s.startProber(ctx, host)
		}
	}
	for _, host := range slices.Sorted(maps.Keys(s.probers)) {
		p := s.probers[host]
		found := p.latestFinding()
		switch {
		case slices.Contains(hosts, host):
			// Other services would go on giving the host areas for as long as its heartbeat is fresh.
			if areas, shards := s.placements.Count(host); found.ended && areas+shards == 0 {
				s.withdrawHeartbeatOf(ctx, host)
			}
		case found.dead || s.beats.Get(host) == nil && found.doubtful:
			p.stop()
			delete(s.probers, host)
		}
	}
}

func (s *placing) withdrawHeartbeatOf(ctx context.Context, host string) {
	ctx, cancel := task.WithTimeout(ctx, placeEvery)
	defer cancel()
	// One that stays behind expires.
	_ = s.node.Store.Heartbeats.Delete(ctx, host)
}

// place carries out the first part of a plan, and reports whether to go on with the rest at once.
func (s *placing) place(ctx context.Context) (more bool) {
	now := s.node.Clock.Now()
	world := s.situation(now)
	if !slices.ContainsFunc(world.Hosts, func(h balance.LiveHost) bool { return !h.Doubtful }) {
		s.hostsSince = time.Time{}
	} else {
		s.hostsSince = cmp.Or(s.hostsSince, now)
		if now.Sub(s.hostsSince) < gathering {
			return false
		}
	}
	return s.assign(ctx, s.placer.Plan(world, now))
}

func (s *placing) situation(now time.Time) balance.Situation {
	world := balance.Situation{
		Dead: map[string]bool{}, Deaths: map[string]balance.Death{}, MayHangAgain: map[string]bool{},
		Suspects: s.suspects.list(now), WorldFile: s.worldDigest(), LoadOf: s.loadOf,
	}
	for _, host := range slices.Sorted(maps.Keys(s.probers)) {
		found := s.probers[host].latestFinding()
		if !found.dead {
			world.Hosts = append(world.Hosts, s.describeLiveHost(host, found))
			continue
		}
		world.Dead[host] = true
		world.MayHangAgain[host] = s.quarantine.MayHangAgain(host)
		if found.death != nil && !s.quarantine.Explains(host) {
			world.Deaths[host] = *found.death
		}
	}
	world.Rooms = s.placements.RoomsInDoubt(func(host string) bool { return host != "" && !world.Dead[host] })
	s.sortByUrgency(world.Rooms)
	return world
}

// worldDigest returns the digest of the world file in force. Any task may call it.
func (s *placing) worldDigest() uint64 {
	known := s.digested.Load()
	if file := s.world(); known == nil || known.file != file {
		known = &digestedFile{file: file, digest: catalog.Digest(file)}
		s.digested.Store(known)
	}
	return known.digest
}

func (s *placing) describeLiveHost(host string, found finding) balance.LiveHost {
	beat := cmp.Or(s.beats.Get(host), &pb.Heartbeat{Id: host})
	if found.pong.GetSentUnixMs() > beat.SentUnixMs {
		beat = found.pong
	}
	// A host that has withdrawn its heartbeat, or has not been probed yet, may be gone.
	isStale := s.node.Clock.Now().Sub(time.UnixMilli(beat.SentUnixMs)) > catalog.SilenceLimit+probeTimeout
	areas, shards := s.placements.Count(host)
	return balance.LiveHost{
		Heartbeat: beat, Placed: areas, PlacedShards: shards,
		Doubtful: found.doubtful || isStale || catalog.IsOutdated(beat), LoadsAreBehind: !s.loads.IsCurrent(beat),
	}
}

// sortByUrgency puts the rooms first that players are waiting in, and the empty clones last.
func (s *placing) sortByUrgency(rooms []*pb.RoomMap) {
	const withPlayers, other, emptyClone = 0, 1, 2
	rank := make(map[*pb.RoomMap]int, len(rooms))
	for _, room := range rooms {
		rank[room] = other
		if slices.ContainsFunc(room.Areas, func(a *pb.MapArea) bool { return s.loadOf(a).GetPlayers() > 0 }) {
			rank[room] = withPlayers
		} else if room.Room != room.Scene {
			rank[room] = emptyClone
		}
	}
	slices.SortStableFunc(rooms, func(a, b *pb.RoomMap) int { return cmp.Compare(rank[a], rank[b]) })
}
