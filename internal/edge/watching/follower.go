// Package watching is a gateway's end of watching: it follows the keyed entities that its players watch, and keeps
// one copy of each however many do. It does no I/O, is used from one goroutine, and time is passed in.
package watching

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// Follower follows keyed entities for one gateway.
type Follower struct {
	gateway string
	send    func(shard string, request *pb.WatchRequest)
	byName  map[string]*Followed
	// unplaced holds those that have yet to be given to their shard's link.
	unplaced []*Followed
	// links is in order of first use, and byShard holds the same.
	links   []*link
	byShard map[string]*link
	// shards is the map that the links last took their epochs from.
	shards     *pb.RoomMap
	lastStream uint64
}

// Followed is an address that some player of the gateway watches.
type Followed struct {
	Address *pb.Address
	// Copy is nil unless the entity is known to exist. It is replaced if clients must see the entity enter again.
	Copy *feed.Copy

	name string
	// known is set once the shard has said whether the entity exists.
	known bool
	// size is that of the copy, or 0 until it is needed.
	size  int
	lists []*List
	link  *link
}

// NewFollower returns a follower of nothing. send must not call it.
func NewFollower(gateway string, send func(shard string, request *pb.WatchRequest)) *Follower {
	return &Follower{gateway: gateway, send: send, byName: map[string]*Followed{}, byShard: map[string]*link{}}
}

// Idle reports that Tick has nothing to do.
func (f *Follower) Idle() bool { return len(f.links)+len(f.unplaced) == 0 }

// Tick sends the shards what is due. shards is the map of their room, or nil while that is not known.
func (f *Follower) Tick(now time.Duration, shards *pb.RoomMap) {
	if shards.GetShards() == nil {
		f.unplaced = slices.DeleteFunc(f.unplaced, func(e *Followed) bool { return len(e.lists) == 0 })
		return
	}
	for _, e := range f.unplaced {
		if len(e.lists) > 0 {
			e.link = f.linkTo(entity.ShardOf(shards.Shards, e.Address).Area)
			e.link.begin(e)
		}
	}
	f.unplaced = nil
	if shards != f.shards {
		f.shards = shards
		for _, area := range shards.Areas {
			if l := f.byShard[area.Id]; l != nil {
				l.setEpoch(area.Epoch)
			}
		}
	}
	f.links = slices.DeleteFunc(f.links, func(l *link) bool {
		if l.isUnused() {
			delete(f.byShard, l.shard)
			return true
		}
		if request := l.nextRequest(now); request != nil {
			f.send(l.shard, request)
		}
		return false
	})
}

func (f *Follower) linkTo(shard string) *link {
	l := f.byShard[shard]
	if l == nil {
		l = &link{follower: f, shard: shard, followed: map[string]*Followed{}}
		l.restart()
		f.byShard[shard] = l
		f.links = append(f.links, l)
		// The new link needs its epoch.
		f.shards = nil
	}
	return l
}

// Receive takes a shard's news.
func (f *Follower) Receive(news *pb.WatchNews) {
	l := f.byShard[news.Shard]
	if l == nil {
		return
	}
	for _, item := range l.accept(news) {
		if e := l.followed[entity.FormatAddress(item.Address)]; e != nil {
			e.apply(item)
		}
	}
}

func (f *Follower) follow(name string, list *List) *Followed {
	e := f.byName[name]
	if e == nil {
		e = &Followed{Address: entity.SplitAddress(name), name: name}
		f.byName[name] = e
		f.unplaced = append(f.unplaced, e)
	}
	e.lists = append(e.lists, list)
	return e
}

func (f *Follower) unfollow(e *Followed, list *List) {
	e.lists = slices.DeleteFunc(e.lists, func(other *List) bool { return other == list })
	if len(e.lists) > 0 {
		return
	}
	delete(f.byName, e.name)
	if e.link != nil {
		e.link.end(e)
	}
}

func (e *Followed) apply(item *pb.WatchItem) {
	switch kind := item.Kind.(type) {
	case *pb.WatchItem_Whole:
		e.replace(kind.Whole)
		e.known = true
	case *pb.WatchItem_Absent:
		e.Copy = nil
		e.known = true
	case *pb.WatchItem_Change:
		// Without a copy, it was meant for an earlier watch of the same address.
		if e.Copy != nil {
			e.Copy.Merge(kind.Change.Traits, kind.Change.Records)
		}
	case *pb.WatchItem_Event:
		e.tell(kind.Event)
		return
	case *pb.WatchItem_Refused:
		e.link.refused = append(e.link.refused, e)
		return
	}
	e.size = 0
	for _, list := range e.lists {
		list.changed = true
	}
}

// replace keeps the copy if it can, so that clients are sent only what differs, such as what a failover has undone.
func (e *Followed) replace(state *schemas.EntityState) {
	if e.Copy == nil || !canBecome(&e.Copy.Entity, state) {
		e.Copy = &feed.Copy{Entity: entity.Entity{
			ID: state.Id, Type: e.Address.Type, Keyed: &pb.Keyed{Key: e.Address.Key}, Owner: state.Owner, Placeless: true, Everywhere: true,
		}}
	}
	e.Copy.Audience = state.Audience
	e.Copy.Replace(state.Traits, state.Records)
}

// canBecome is false if the protocol has no message for the difference: another id or owner, or a field that is taken away.
func canBecome(old *entity.Entity, state *schemas.EntityState) bool {
	kept := 0
	for _, trait := range state.Traits {
		if had := old.Trait(trait.Name); had != nil && had.Visibility == trait.Visibility {
			kept++
		}
	}
	for _, record := range state.Records {
		if had := old.Record(record.Name); had != nil && had.Visibility == record.Visibility {
			kept++
		}
	}
	return old.ID == state.Id && old.Owner == state.Owner && kept == len(old.Traits)+len(old.Records)
}

func (e *Followed) tell(event *schemas.GameEvent) {
	audience := event.Audience
	event.Audience = nil
	message := wire.EventMessage(event)
	for _, list := range e.lists {
		if entity.Includes(audience, list.player) {
			list.hear(event, message)
		}
	}
}

func (e *Followed) bytes() int {
	if e.size == 0 {
		e.size = e.Copy.Size()
	}
	return e.size
}
