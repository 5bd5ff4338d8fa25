package balance

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// smallLoad is assumed of an area whose load is not known, and is too little to be worth a move.
	smallLoad = 0.01
	// countWeight is the most that the number of a host's areas adds to its load. So idle areas spread
	// too, yet a host of a thousand sleeping rooms is still lighter than a busy one.
	countWeight = 0.2
)

// HostLoad is the tighter of a host's two limits: the one goroutine that ticks its areas, and its CPU quota.
func HostLoad(beat *pb.Heartbeat) float64 { return max(TickLoad(beat), beat.Cpu) }

// TickLoad is the share of a host's time that its areas' ticks take.
func TickLoad(beat *pb.Heartbeat) float64 { return beat.TickLoad }

// IsIdle reports whether an area has no player, and is too light to be worth a move. Its load may be nil.
func IsIdle(load *pb.AreaLoad) bool { return load.GetPlayers() == 0 && load.GetLoad() <= smallLoad }

type host struct {
	id   string
	load float64
	// areas leaves the shards out.
	areas, shards int
}

func (h *host) weight() float64 {
	count := float64(h.areas) * smallLoad
	return h.load + countWeight*count/(count+countWeight)
}

// Hosts are the candidates for an area.
type Hosts []*host

// Weigh returns the hosts as their heartbeats describe them.
func Weigh(beats ...*pb.Heartbeat) (hosts Hosts) {
	for _, beat := range beats {
		hosts = append(hosts, &host{id: beat.Id, load: HostLoad(beat), areas: int(beat.AreaCount), shards: int(beat.ShardCount)})
	}
	return hosts
}

// Give counts an area of that load against the lightest host, and returns its id, or "" if there is none.
func (hosts Hosts) Give(load float64) string {
	if len(hosts) == 0 {
		return ""
	}
	h := hosts.lightest()
	h.load += load
	h.areas++
	return h.id
}

func (hosts Hosts) lightest() *host {
	return slices.MinFunc(hosts, func(a, b *host) int { return cmp.Or(cmp.Compare(a.weight(), b.weight()), cmp.Compare(a.id, b.id)) })
}
