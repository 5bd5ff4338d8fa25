package area

import (
	"slices"
	"unique"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// updateBytes is where an update for one gateway is cut, well under NATS's limit.
const updateBytes = 256 << 10

// publisher makes what the area sends at its scene's send rate: the feed, and each gateway's updates.
type publisher struct {
	area *Area
	feed *feed.Publisher
	// A send tick makes both due. Each stays due until the host has taken it.
	feedDue, updatesDue bool
	// anyFresh is set while some player's update must not wait for a send tick.
	anyFresh bool
	beaconAt uint64
	// updates are reused from tick to tick. The first updatesUsed of them are being filled.
	updates     []*gatewayUpdates
	updatesUsed int
}

type gatewayUpdates struct {
	gateway unique.Handle[string]
	size    int
	pb.PlayerUpdates
}

func (pub *publisher) makeDue() {
	pub.feedDue = true
	pub.updatesDue = true
}

// updateAtOnce tells a player's gateway where they are, without waiting for a send tick.
func (pub *publisher) updateAtOnce(p *resident) {
	p.link.fresh = true
	pub.anyFresh = true
}

// list puts a resident in the feed.
func (pub *publisher) list(r *resident) { pub.feed.Add(&r.listing, r.Entity) }

// unlist takes a resident out of the feed. departed says that another area of the room has it now.
func (pub *publisher) unlist(r *resident, departed bool) { pub.feed.Remove(&r.listing, departed) }

// takeFeed gives a Ready the frames and the beacon that are due.
func (pub *publisher) takeFeed(ready *Ready) {
	if !pub.feedDue {
		return
	}
	pub.feedDue = false
	pub.feed.Flush(pub.area.clock.Tick, func(cell feed.Cell, frame *schemas.Frame) {
		ready.Frames = append(ready.Frames, Frame{cell, frame})
	})
	ready.Beacon = pub.beacon()
}

// beacon returns the area's beacon if one is due, or nil.
func (pub *publisher) beacon() *schemas.Beacon {
	a := pub.area
	if a.clock.Tick < pub.beaconAt {
		return nil
	}
	pub.beaconAt = a.clock.Tick + a.clock.Ticks(0.5)
	if a.clone.state != nil && len(a.players.list) == 0 {
		// Only tools can be watching.
		pub.beaconAt = a.clock.Tick + a.clock.Ticks(10)
	}
	return pub.feed.Beacon(a.clock.Tick)
}

// takeUpdates lists for each gateway its players' own state and notices, and ends the send tick.
func (pub *publisher) takeUpdates(ready *Ready) {
	a := pub.area
	if !pub.updatesDue && !pub.anyFresh && !a.core.Notifier.HasAnswers() {
		return
	}
	for group := range slices.Chunk(a.players.list, groupSize) {
		pub.listPlayers(group)
	}
	for _, n := range a.core.Notifier.TakeNotices() {
		u := pub.updatesFor(unique.Make(n.Gateway))
		u.Notices = append(u.Notices, n.Notice)
		u.size += 32 + len(n.Message) + len(n.Event.GetData())
	}
	for _, u := range pub.updates[:pub.updatesUsed] {
		if gateway := u.gateway.Value(); gateway != "" {
			ready.Updates = append(ready.Updates, Update{gateway, &u.PlayerUpdates})
		}
	}
	pub.updatesUsed = 0
	pub.updatesDue = false
	pub.anyFresh = false
}

// playerRow is what an update says of one player.
type playerRow struct {
	gateway                            unique.Handle[string]
	id, session, generation, lastInput uint64
	queued                             int
	motion                             motion.State
}

// listPlayers adds those of a group who are due an update. It first gathers their rows,
// in a loop so short that the processor waits for the memory of several at once.
func (pub *publisher) listPlayers(group []*resident) {
	var rows [groupSize]playerRow
	count := 0
	for _, p := range group {
		link := p.link
		if !pub.updatesDue && !link.fresh || link.refused || link.ended {
			continue
		}
		row := &rows[count]
		count++
		row.gateway = link.gateway
		row.id = p.ID
		row.session = link.session
		row.generation = p.Generation
		row.lastInput = p.Player.LastInput
		row.queued = len(link.inputs.waiting)
		row.motion = p.Motion
		if p.Mount != nil {
			row.motion = pub.area.mounts.predicted(p)
		}
		if link.fresh {
			link.fresh = false
		}
	}
	for i := range count {
		pub.addRow(&rows[i])
	}
}

func (pub *publisher) addRow(row *playerRow) {
	u := pub.updatesFor(row.gateway)
	u.Entities = append(u.Entities, row.id)
	u.Sessions = append(u.Sessions, row.session)
	u.Generations = append(u.Generations, row.generation)
	u.LastInputs = append(u.LastInputs, row.lastInput)
	u.QueuedInputs = append(u.QueuedInputs, uint32(row.queued))
	u.Motions = motioncodec.Append(u.Motions, &row.motion)
	u.size += 128
}

// updatesFor returns an update for a gateway that has room for more.
func (pub *publisher) updatesFor(gateway unique.Handle[string]) *gatewayUpdates {
	a := pub.area
	for _, u := range pub.updates[:pub.updatesUsed] {
		if u.gateway == gateway && u.size < updateBytes {
			return u
		}
	}
	if pub.updatesUsed == len(pub.updates) {
		pub.updates = append(pub.updates, &gatewayUpdates{})
	}
	u := pub.updates[pub.updatesUsed]
	pub.updatesUsed++
	u.gateway = gateway
	u.size = 0
	u.PlayerUpdates = pb.PlayerUpdates{
		Area: a.ID, Epoch: a.Epoch, Room: a.Map.Room, Tick: a.clock.Tick,
		Entities: u.Entities[:0], Sessions: u.Sessions[:0], Generations: u.Generations[:0],
		LastInputs: u.LastInputs[:0], QueuedInputs: u.QueuedInputs[:0], Motions: u.Motions[:0],
	}
	return u
}
