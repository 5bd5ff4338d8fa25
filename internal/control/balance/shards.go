package balance

import (
	"cmp"
	"slices"
)

// Shards are counted apart from areas, so that each kind spreads over the hosts as if the other were not there.

// shardWeight is the load that a shard is taken to add, in choosing a host for another.
const shardWeight = 0.05

// GiveShard is Give for a shard.
func (hosts Hosts) GiveShard() string {
	if len(hosts) == 0 {
		return ""
	}
	h := hosts.bestForShard()
	h.shards++
	return h.id
}

func (hosts Hosts) bestForShard() *host {
	weight := func(h *host) float64 { return h.load + shardWeight*float64(h.shards) }
	return slices.MinFunc(hosts, func(a, b *host) int { return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.id, b.id)) })
}

// spreadShards moves the lightest shard of a host that has at least two more than an underloaded one.
func (p *planner) spreadShards() bool {
	to := p.hosts.bestForShard()
	for _, a := range slices.Backward(p.areas) {
		if a.isShard() && a.free && a.host.shards > to.shards+1 && to.load+a.load.Load < p.Underloaded {
			return p.move(a, to, "its host has %d shards, and %s has %d", a.host.shards, to.id, to.shards)
		}
	}
	return false
}

func (a *planned) isShard() bool { return a.room.Shards != nil }
