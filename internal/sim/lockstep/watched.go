package lockstep

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// This file plays the gateway's part in watching, with the gateway's own follower.

func (w *World) newFollower() *watching.Follower {
	return watching.NewFollower(gatewayID, func(shard string, request *pb.WatchRequest) {
		w.watchRequests = append(w.watchRequests, func() { w.bulk.publisher.Publish(w.node.Subjects.Watch(shard), request) })
	})
}

// followWatched is for each step.
func (w *World) followWatched() {
	for _, p := range w.players {
		p.readWatchList()
	}
	if w.follower.Idle() {
		return
	}
	w.follower.Tick(w.now.Sub(time.UnixMilli(openedUnixMs)), w.host.Maps().Get(entity.ShardRoom))
	// A sleeping shard answers at once, which the follower could not take while it sends.
	for _, send := range w.watchRequests {
		send()
	}
	w.watchRequests = nil
}

func (w *World) receiveWatchNews(data []byte) {
	news := &pb.WatchNews{}
	w.fail(proto.Unmarshal(data, news))
	w.follower.Receive(news)
}

func (p *Player) readWatchList() {
	if p.watched == nil {
		p.watched = p.world.follower.NewList(p.ID, func(event *schemas.GameEvent, _ []byte) { p.hear(event) })
	}
	if !p.online {
		p.watched.Close()
	} else if a := p.world.owner(p.Entity); a != nil {
		p.watched.Read(a.Resident(p.Entity))
	}
}

// resolve gives a request for a keyed entity its address, and reports whether it can be sent yet.
func (p *Player) resolve(request *schemas.NumberedRequest) (sure bool) {
	id := entity.NamedBy(request.Request)
	if !entity.IsKeyedID(id) {
		return true
	}
	p.readWatchList()
	request.Watched, sure = p.watched.Resolve(id)
	return sure
}

// Watched returns a snapshot of a keyed entity as the player's client sees it, or why it does not.
func (p *Player) Watched(address *pb.Address) (*entity.Entity, error) {
	p.readWatchList()
	name := entity.FormatAddress(address)
	shown, _ := p.watched.Review()
	for _, c := range shown {
		if entity.FormatAddress(c.Address()) == name {
			return p.seen(&c.Entity), nil
		}
	}
	if p.watched.Withholds(name) {
		return nil, watching.ErrWithheld
	}
	return nil, refusal.New(refusal.NotFound, "%s is not in the view of %s", name, p.ID)
}

// seen leaves out what is for another's eyes.
func (p *Player) seen(e *entity.Entity) *entity.Entity {
	s := snapshot(e)
	s.Audience = nil
	if s.Owner != p.ID {
		s.Traits = slices.DeleteFunc(s.Traits, func(t entity.Trait) bool { return t.Visibility != schemas.Visibility_VISIBILITY_EVERYONE })
		s.Records = slices.DeleteFunc(s.Records, func(r entity.Record) bool { return r.Visibility != schemas.Visibility_VISIBILITY_EVERYONE })
	}
	return s
}
