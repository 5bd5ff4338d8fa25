package clients

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// resolveWait is how long a request for a keyed entity's id waits for the gateway to learn what the player watches.
// A client that has resumed sends its requests again before its view is whole. It outlasts a failover.
const resolveWait = 5 * time.Second

func (h *Hub) followWatched() {
	h.watched = watching.NewFollower(h.ID, func(shard string, request *pb.WatchRequest) { h.ports.Publish(h.Subjects.Watch(shard), request) })
	h.ports.Subscribe(h.Subjects.Watched(h.ID), func(data []byte) {
		if news := new(pb.WatchNews); proto.Unmarshal(data, news) == nil {
			h.watched.Receive(news)
		}
	})
}

func (h *Hub) tendWatched() {
	if !h.watched.Idle() {
		shards, _ := h.ports.Room(entity.ShardRoom)
		h.watched.Tick(h.now, shards)
	}
}

// resolve finds the address for a request that names a keyed entity, and reports whether the request can be forwarded.
func (p *pendingRequest) resolve(now time.Duration, list *watching.List) bool {
	id := entity.NamedBy(p.request)
	if p.resolved || !entity.IsKeyedID(id) {
		return true
	}
	var sure bool
	if list != nil {
		p.watched, sure = list.Resolve(id)
	}
	p.watchedUnknown = !sure
	p.resolved = sure || now-p.addedAt >= resolveWait
	return p.resolved
}
