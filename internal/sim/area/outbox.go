package area

import (
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// updateBytes is where an update for one gateway is cut, well under NATS's limit.
const updateBytes = 256 << 10

// outbox is what the area publishes at its scene's send rate.
type outbox struct {
	feed         *feed.Publisher
	feedDue      bool
	sendDue      bool
	freshPlayers bool
	beaconAt     uint64
	notices      []notice
	// These are reused from tick to tick.
	frames      []*schemas.Frame
	updates     []*gatewayUpdates
	updatesUsed int
	run         wire.Run
	senders     []*resident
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
	n.Message = saved.Marshal(message)
	a.notices = append(a.notices, n)
}

// requestKeyframes makes the next frames of some cells whole.
func (a *Area) requestKeyframes(request *schemas.KeyframeRequest) { a.feed.RequestKeyframes(request) }

// takeFrames lists the frames that are due. The publisher reuses its frame, so each is copied.
func (a *Area) takeFrames(ready *Ready) {
	a.feed.Flush(a.tick, func(cell feed.Cell, frame *schemas.Frame) {
		if len(ready.Frames) == len(a.frames) {
			a.frames = append(a.frames, &schemas.Frame{Moved: &schemas.Motions{}})
		}
		kept := a.frames[len(ready.Frames)]
		moved := kept.Moved
		moved.Ids = append(moved.Ids[:0], frame.Moved.Ids...)
		moved.Vectors = append(moved.Vectors[:0], frame.Moved.Vectors...)
		moved.Poses = append(moved.Poses[:0], frame.Moved.Poses...)
		*kept = schemas.Frame{
			Area: frame.Area, Epoch: frame.Epoch, Tick: frame.Tick, Cell: frame.Cell, Number: frame.Number,
			Keyframe: frame.Keyframe, More: frame.More, Entered: frame.Entered, Moved: moved, Changed: frame.Changed,
			Left: frame.Left, Departed: frame.Departed, Events: frame.Events,
		}
		ready.Frames = append(ready.Frames, Frame{cell, kept})
	})
}

// beacon returns the area's beacon if one is due, or nil.
func (a *Area) beacon() *schemas.Beacon {
	if a.tick < a.beaconAt {
		return nil
	}
	a.beaconAt = a.tick + a.ticks(0.5)
	if a.room != nil && len(a.players) == 0 {
		// Only tools can be watching.
		a.beaconAt = a.tick + a.ticks(10)
	}
	return a.feed.Beacon(a.tick)
}

// takeUpdates lists for each gateway its players' own state and notices, and ends the send tick.
func (a *Area) takeUpdates(ready *Ready) {
	if !a.sendDue && !a.freshPlayers {
		return
	}
	for _, p := range warmed(a.players, warmNoFurther) {
		if (a.sendDue || p.link.fresh) && !p.link.refused && !p.link.ended {
			a.listPlayer(p)
		}
	}
	for _, n := range a.notices {
		u := a.updatesFor(n.gateway)
		u.Notices, u.size = append(u.Notices, n.Notice), u.size+32+len(n.Message)+len(n.Event.GetData())
	}
	for _, u := range a.updates[:a.updatesUsed] {
		if u.gateway != "" {
			ready.Updates = append(ready.Updates, Update{u.gateway, &u.PlayerUpdates})
		}
	}
	a.updatesUsed = 0
	a.notices = nil
	a.sendDue = false
	a.freshPlayers = false
}

func (a *Area) listPlayer(p *resident) {
	p.link.fresh = false
	u := a.updatesFor(p.link.gateway.Value())
	u.Entities = append(u.Entities, p.ID)
	u.Sessions = append(u.Sessions, p.link.session)
	u.Generations = append(u.Generations, p.Generation)
	u.LastInputs = append(u.LastInputs, p.Player.LastInput)
	u.QueuedInputs = append(u.QueuedInputs, uint32(len(p.link.inputs)))
	own := a.predicted(p)
	u.Motions = motioncodec.Append(u.Motions, &own)
	u.size += 128
}

func (a *Area) updatesFor(gateway string) *gatewayUpdates {
	for _, u := range a.updates[:a.updatesUsed] {
		if u.gateway == gateway && u.size < updateBytes {
			return u
		}
	}
	if a.updatesUsed == len(a.updates) {
		a.updates = append(a.updates, &gatewayUpdates{})
	}
	u := a.updates[a.updatesUsed]
	a.updatesUsed++
	u.gateway = gateway
	u.size = 0
	u.PlayerUpdates = pb.PlayerUpdates{
		Area: a.ID, Epoch: a.Epoch, Room: a.Map.Room, Tick: a.tick,
		Entities: u.Entities[:0], Sessions: u.Sessions[:0], Generations: u.Generations[:0],
		LastInputs: u.LastInputs[:0], QueuedInputs: u.QueuedInputs[:0], Motions: u.Motions[:0],
	}
	return u
}
