package admission

import (
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/headroom"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// What can set the room of a world.
const (
	ByMaxPlayers = "max_players"
	ByMaxClients = "max_clients"
	ByGateways   = "gateways"
	ByHosts      = "hosts"
)

// Room is how many more players a world can take just now.
type Room struct {
	Players   int
	LimitedBy string
}

// Full reports whether a configured limit sets the room, so that only a logout makes more.
func (r Room) Full() bool { return r.LimitedBy == ByMaxPlayers || r.LimitedBy == ByMaxClients }

func (r Room) least(players int, by string) Room {
	if players < r.Players {
		return Room{Players: max(0, players), LimitedBy: by}
	}
	return r
}

// supply adds up the heartbeats of the gateways, or those of the hosts.
type supply struct {
	processes, capped int
	// offered is all of their headroom, and measured that of those which are not saturated.
	offered, measured int
	// grown sums, over the processes, how far the world has grown since each one's heartbeat.
	grown int
}

func (s *supply) add(beat *pb.Heartbeat, grown int) {
	s.processes++
	s.grown += grown
	s.offered += int(beat.GetHeadroom())
	if beat.Busy < headroom.Saturated {
		s.measured += int(beat.GetHeadroom())
	}
	if beat.Capped {
		s.capped++
	}
}

// left takes from a sum of headroom what the newest players have used of it, if they were spread evenly.
func (s *supply) left(sum int) int { return sum - s.grown/max(s.processes, 1) }

// RoomIn returns the room of a world with so many players. grown says how many have come since a process's heartbeat.
//
// Headroom is summed, so one gateway or host that is saturated does not keep anybody from the others.
func RoomIn(beats []*pb.Heartbeat, players, maxPlayers int, grown func(process string) int) Room {
	var gateways, hosts supply
	for _, beat := range beats {
		switch {
		case beat.Headroom == nil || beat.Draining:
		case beat.Service == catalog.HostService:
			hosts.add(beat, grown(beat.Id))
		default:
			gateways.add(beat, grown(beat.Id))
		}
	}
	room := Room{Players: max(0, maxPlayers-players), LimitedBy: ByMaxPlayers}
	if room.Players == 0 {
		return room
	}
	unmeasured := headroom.SmallWorld - players
	byGateways := ByGateways
	if gateways.processes > 0 && gateways.capped == gateways.processes {
		byGateways = ByMaxClients
	}
	room = room.least(min(gateways.left(gateways.offered), max(gateways.left(gateways.measured), unmeasured)), byGateways)
	if hosts.processes > 0 {
		room = room.least(max(hosts.left(hosts.measured), unmeasured), ByHosts)
	}
	return room
}

// Gauge follows the room of a running world. Any task may use it.
type Gauge struct {
	beats   *catalog.Heartbeats
	players func() int

	lock sync.Mutex
	// playersThen holds, by process, how many players the world had when its heartbeat arrived.
	playersThen map[string]int
}

// NewGauge takes a function that counts the world's sessions.
func NewGauge(beats *catalog.Heartbeats, players func() int) *Gauge {
	g := &Gauge{beats: beats, players: players, playersThen: map[string]int{}}
	beats.Observe(g.noteBeat)
	return g
}

func (g *Gauge) noteBeat(process string, beat *pb.Heartbeat) {
	players := g.players()
	g.lock.Lock()
	defer g.lock.Unlock()
	if beat == nil {
		delete(g.playersThen, process)
		return
	}
	g.playersThen[process] = players
}

// Read returns the room.
func (g *Gauge) Read(now time.Time, maxPlayers int) Room {
	beats := catalog.Fresh(g.beats, now)
	players := g.players()
	g.lock.Lock()
	defer g.lock.Unlock()
	return RoomIn(beats, players, maxPlayers, func(process string) int { return max(0, players-g.playersThen[process]) })
}
