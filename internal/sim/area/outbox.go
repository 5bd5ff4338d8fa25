package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// updateBytes is where an update for one gateway is cut, well under NATS's limit.
const updateBytes = 256 << 10

// outbox is what the area publishes at its scene's send rate.
type outbox struct {
	feed         *feed.Publisher
	sendDue      bool
	freshPlayers bool
	beaconAt     uint64
	notices      []notice
	// These are reused from tick to tick.
	updates []*gatewayUpdates
	run     wire.Run
	senders []*resident
}

type notice struct {
	*pb.Notice
	gateway string
}

type gatewayUpdates struct {
	gateway string
	size    int
	pb.PlayerUpdates
}

func noticeFor(p *resident) notice {
	connection := p.Player.Connection
	return notice{&pb.Notice{Entity: p.ID, Session: connection.GetSession()}, connection.GetGateway()}
}

func (a *Area) tell(p *resident, message *schemas.ServerMessage) {
	n := noticeFor(p)
	n.Message = marshal(message)
	a.notices = append(a.notices, n)
}

// RequestKeyframes makes the next frames of some cells whole.
func (a *Area) RequestKeyframes(request *schemas.KeyframeRequest) { a.feed.RequestKeyframes(request) }

// PublishFeed sends the frames that are due. A frame is valid only during the call.
func (a *Area) PublishFeed(send func(feed.Cell, *schemas.Frame)) {
	if a.sendDue {
		a.feed.Flush(a.tick, send)
	}
}

// Beacon returns the area's beacon if one is due, or nil. Call it after PublishFeed.
func (a *Area) Beacon() *schemas.Beacon {
	// Off a send tick, a new epoch's beacon would come before its keyframes, and list nothing.
	if !a.sendDue || a.tick < a.beaconAt {
		return nil
	}
	a.beaconAt = a.tick + a.ticks(0.5)
	if a.room != nil && len(a.players) == 0 {
		// Only tools can be watching.
		a.beaconAt = a.tick + a.ticks(10)
	}
	return a.feed.Beacon(a.tick)
}

// PublishUpdates sends each gateway its players' own state and notices, and ends the send tick.
// It comes after the feed, so that a gateway builds snapshots from this tick's frames.
// An update is valid only during the call.
func (a *Area) PublishUpdates(send func(gateway string, updates *pb.PlayerUpdates)) {
	if !a.sendDue && !a.freshPlayers {
		return
	}
	for _, p := range warmed(a.players, warmNoFurther) {
		if (a.sendDue || p.link.fresh) && !p.link.refused && !p.link.ended {
			a.listPlayer(p, send)
		}
	}
	for _, n := range a.notices {
		u := a.updatesFor(n.gateway, send)
		u.Notices, u.size = append(u.Notices, n.Notice), u.size+32+len(n.Message)+len(n.Event.GetData())
	}
	a.updates = slices.DeleteFunc(a.updates, func(u *gatewayUpdates) bool {
		idle := u.size == 0
		if !idle {
			a.sendUpdates(u, send)
		}
		return idle && a.sendDue
	})
	a.notices = nil
	a.sendDue = false
	a.freshPlayers = false
}

func (a *Area) listPlayer(p *resident, send func(string, *pb.PlayerUpdates)) {
	p.link.fresh = false
	u := a.updatesFor(p.link.gateway.Value(), send)
	u.Entities = append(u.Entities, p.ID)
	u.Sessions = append(u.Sessions, p.link.session)
	u.Generations = append(u.Generations, p.Generation)
	u.LastInputs = append(u.LastInputs, p.Player.LastInput)
	u.QueuedInputs = append(u.QueuedInputs, uint32(len(p.link.inputs)))
	own := a.predicted(p)
	u.Motions = motioncodec.Append(u.Motions, &own)
	u.size += 128
}

func (a *Area) updatesFor(gateway string, send func(string, *pb.PlayerUpdates)) *gatewayUpdates {
	for _, u := range a.updates {
		if u.gateway == gateway {
			if u.size >= updateBytes {
				a.sendUpdates(u, send)
			}
			return u
		}
	}
	u := &gatewayUpdates{gateway: gateway}
	a.updates = append(a.updates, u)
	return u
}

func (a *Area) sendUpdates(u *gatewayUpdates, send func(string, *pb.PlayerUpdates)) {
	u.Area = a.ID
	u.Epoch = a.Epoch
	u.Room = a.Map.Room
	u.Tick = a.tick
	if u.gateway != "" {
		send(u.gateway, &u.PlayerUpdates)
	}
	u.Entities = u.Entities[:0]
	u.Sessions = u.Sessions[:0]
	u.Generations = u.Generations[:0]
	u.LastInputs = u.LastInputs[:0]
	u.QueuedInputs = u.QueuedInputs[:0]
	u.Motions = u.Motions[:0]
	u.Notices = nil
	u.size = 0
}
