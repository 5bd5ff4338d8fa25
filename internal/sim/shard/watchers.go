package shard

import (
	"crypto/sha256"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// publishEveryMs spaces the changes of one entity, as the feed spaces batched traits.
	publishEveryMs = 100
	// maxFollowings bounds the pairs of a gateway and an entity that it follows.
	maxFollowings = 1 << 20
	// servedAtOnce bounds the entities that are woken for one gateway at a time.
	servedAtOnce = 32
	// For its first earlyMs, a shard keeps up to maxEarlyBytes of events for the gateways that have yet to find it.
	earlyMs       = 5000
	maxEarlyBytes = 4 << 20
)

// watchers tells gateways about the keyed entities that their players watch. It knows of no player, stores
// nothing, and keeps no entity awake: one that rests cannot change.
type watchers struct {
	shard *Shard
	// streams has one for each gateway, oldest first.
	streams []*stream
	byName  map[string]*watched
	// followings counts the followers of all of those.
	followings int
	// changed holds those whose entity may have changes that are not published.
	changed []*watched
	// early holds events by the name of their entity, until earlyUntil.
	early      map[string][]sizedItem
	earlyBytes int
	earlyUntil int64
	// now is in Unix milliseconds. Requests move it on while the shard sleeps.
	now int64
	// sweepAt is when silent gateways are next looked for.
	sweepAt int64
}

// watched is an address that some gateway follows.
type watched struct {
	address   *pb.Address
	name      string
	followers []*follower
	// shown says that the entity existed when it was last published, and version which of its changes that included.
	shown   bool
	version uint64
	// restedAs is the digest of what gateways were left with when the entity last went to rest.
	restedAs [sha256.Size]byte
	// isListed is set while it is in watchers.changed, and publishAt is when it may next be published.
	isListed  bool
	publishAt int64
}

// follower is one gateway's interest in one address.
type follower struct {
	stream  *stream
	watched *watched
	// owed is set until the gateway has been sent the entity whole. It is sent no changes meanwhile.
	owed    bool
	stopped bool
}

func newWatchers(s *Shard) watchers {
	now := s.Clock.UnixMs()
	return watchers{shard: s, byName: map[string]*watched{}, early: map[string][]sizedItem{}, now: now, earlyUntil: now + earlyMs}
}

func (ws *watchers) idle() bool {
	return len(ws.changed) == 0 && !slices.ContainsFunc(ws.streams, (*stream).canBeServed)
}

// run is for each tick. It comes before any entity rests, so that one which was woken for a gateway is still there.
func (ws *watchers) run() {
	ws.setTime(ws.shard.Clock.UnixMs())
	ws.changed = slices.DeleteFunc(ws.changed, func(w *watched) bool {
		if ws.now < w.publishAt {
			return false
		}
		w.isListed = false
		ws.publish(w, ws.shard.awake[w.name])
		return true
	})
	for _, st := range ws.streams {
		ws.serve(st)
	}
}

func (ws *watchers) setTime(now int64) {
	ws.now = max(ws.now, now)
	if ws.now >= ws.earlyUntil {
		ws.early = nil
	}
	if ws.now >= ws.sweepAt {
		ws.sweepAt = ws.now + 1000
		ws.dropSilent()
	}
}

// of returns nil for an entity that no gateway follows.
func (ws *watchers) of(t *tenant) *watched {
	if len(ws.byName) == 0 {
		return nil
	}
	return ws.byName[entity.FormatAddress(t.Address())]
}

func (ws *watchers) noteChange(t *tenant) {
	if w := ws.of(t); w != nil && !w.isListed {
		w.isListed = true
		ws.changed = append(ws.changed, w)
	}
}

// woken sends an entity again only if it differs from what went to rest, as when the game has changed meanwhile.
func (ws *watchers) woken(t *tenant) {
	w := ws.of(t)
	if w == nil {
		return
	}
	w.shown = !t.IsEmpty()
	w.version = t.Version
	if digestOf(w, t) != w.restedAs {
		ws.oweAll(w)
	}
}

func (ws *watchers) rested(t *tenant) {
	if w := ws.of(t); w != nil {
		ws.publish(w, t)
		w.restedAs = digestOf(w, t)
	}
}

func digestOf(w *watched, t *tenant) [sha256.Size]byte {
	return sha256.Sum256(saved.Marshal(wholeItem(w, t)))
}

// ResendWatched follows a change of the rules, after which a trait may be for other eyes.
func (s *Shard) ResendWatched() {
	for _, st := range s.watchers.streams {
		for _, f := range st.sortedFollowers() {
			f.owe()
		}
	}
}

func (ws *watchers) oweAll(w *watched) {
	for _, f := range w.followers {
		f.owe()
	}
}

// publish sends an entity's changes to the gateways that have all before them. t is nil if the entity rests.
func (ws *watchers) publish(w *watched, t *tenant) {
	if t == nil || len(w.followers) == 0 {
		return
	}
	ws.shard.Pace.Item()
	item := newsOf(w, t)
	w.shown = !t.IsEmpty()
	w.version = t.Version
	if item == nil {
		return
	}
	w.publishAt = ws.now + publishEveryMs
	news := sized(item)
	for _, f := range w.followers {
		switch {
		case f.owed:
		case f.stream.hasRoom():
			f.stream.add(news)
		default:
			// The gateway is behind. It gets only the latest state, once it has caught up.
			f.owe()
		}
	}
}

// newsOf returns what has happened to an entity since it was last published, or nil.
func newsOf(w *watched, t *tenant) *pb.WatchItem {
	exists := !t.IsEmpty()
	if exists != w.shown || exists && t.HeaderVersion > w.version {
		return wholeItem(w, t)
	}
	change := &schemas.EntityChange{Id: t.ID}
	change.Traits, change.Records = t.FieldsSince(w.version, isForClients)
	if !exists || len(change.Traits)+len(change.Records) == 0 {
		return nil
	}
	return &pb.WatchItem{Address: w.address, Kind: &pb.WatchItem_Change{Change: change}}
}

func wholeItem(w *watched, t *tenant) *pb.WatchItem {
	if t == nil || t.IsEmpty() {
		return &pb.WatchItem{Address: w.address, Kind: &pb.WatchItem_Absent{Absent: true}}
	}
	state := &schemas.EntityState{Id: t.ID, Type: t.Type, Owner: t.Owner, Audience: t.Audience}
	state.Traits, state.Records = t.FieldsSince(0, isForClients)
	return &pb.WatchItem{Address: w.address, Kind: &pb.WatchItem_Whole{Whole: state}}
}

func isForClients(f *entity.Field) bool { return f.Visibility != schemas.Visibility_VISIBILITY_SERVER }

// serve sends a gateway the first of the entities that it is owed, and wakes the next.
func (ws *watchers) serve(st *stream) {
	s := ws.shard
	var waking, failed []*follower
	queue := st.owed
	for len(waking)+len(failed) < servedAtOnce && st.canBeServed() {
		f := st.owed[0]
		st.owed = st.owed[1:]
		w := f.watched
		switch t := s.awake[w.name]; {
		case f.stopped:
		case t != nil || s.checkAddress(w.address) != nil:
			ws.publish(w, t)
			f.owed = false
			st.add(sized(wholeItem(w, t)))
		case s.waking.failed[w.name]:
			failed = append(failed, f)
		default:
			// The other half is for messages and calls.
			if len(s.waking.underWay) < maxWaking/2 {
				s.waking.begin(w.address)
			}
			waking = append(waking, f)
		}
	}
	// Those that are waking keep their turn, in places that were just vacated.
	st.owed = queue[len(queue)-len(st.owed)-len(waking):]
	copy(st.owed, waking)
	st.owed = append(st.owed, failed...)
}

// Broadcast sends a keyed entity's event to its watchers. Anything else in a shard is seen by nobody.
func (x *extension) Broadcast(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) func() bool {
	if from.Keyed == nil {
		return x.NoExtension.Broadcast(from, to, event)
	}
	address := from.Address()
	event.Entity = from.ID
	event.EntityType = address.Type
	event.EntityKey = address.Key
	event.Audience = from.Audience
	return func() bool { return x.shard.watchers.emit(address, event) }
}

// emit sends an event after the changes that came before it, and reports whether every gateway had room for it.
func (ws *watchers) emit(address *pb.Address, event *schemas.GameEvent) (sent bool) {
	name := entity.FormatAddress(address)
	item := sized(&pb.WatchItem{Address: address, Kind: &pb.WatchItem_Event{Event: event}})
	if ws.early != nil && ws.earlyBytes < maxEarlyBytes {
		ws.early[name] = append(ws.early[name], item)
		ws.earlyBytes += item.bytes
	}
	w := ws.byName[name]
	if w == nil {
		return true
	}
	ws.publish(w, ws.shard.awake[name])
	sent = true
	for _, f := range w.followers {
		if f.stream.hasRoomForEvent(event) {
			f.stream.add(item)
		} else {
			sent = false
		}
	}
	return sent
}

// start has a gateway follow an address, or sends it whole again if the gateway follows it already.
func (ws *watchers) start(st *stream, address *pb.Address, takenOver bool) {
	name := entity.FormatAddress(address)
	if f := st.followers[name]; f != nil {
		f.owe()
		return
	}
	if ws.followings >= maxFollowings {
		st.add(sized(&pb.WatchItem{Address: address, Kind: &pb.WatchItem_Refused{Refused: true}}))
		return
	}
	w := ws.byName[name]
	if w == nil {
		w = &watched{address: proto.CloneOf(address), name: name}
		ws.byName[name] = w
	}
	f := &follower{stream: st, watched: w}
	w.followers = append(w.followers, f)
	st.followers[name] = f
	ws.followings++
	f.owe()
	if takenOver {
		for _, event := range ws.early[name] {
			st.add(event)
		}
	}
}

// stop may be given nil.
func (ws *watchers) stop(f *follower) {
	if f == nil {
		return
	}
	w := f.watched
	f.stopped = true
	delete(f.stream.followers, w.name)
	ws.followings--
	w.followers = slices.DeleteFunc(w.followers, func(other *follower) bool { return other == f })
	if len(w.followers) == 0 {
		delete(ws.byName, w.name)
	}
}

func (f *follower) owe() {
	if !f.owed {
		f.owed = true
		f.stream.owed = append(f.stream.owed, f)
	}
}
