package area

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// journeyMs is how long a journey is tried again while services do not answer.
const journeyMs = 8000

// roomRequest handles the requests that are the engine's. It returns nil for a journey, whose
// answer comes with its end.
func (a *Area) roomRequest(p *resident, request *schemas.Request) *pb.Baton {
	var err error
	switch kind := request.Kind.(type) {
	case *schemas.Request_SceneLoaded_:
		if kind.SceneLoaded.Room == a.Map.Room {
			a.endLoading(p)
		}
	case *schemas.Request_RoomAction_:
		err = a.ownerAsks(p, kind.RoomAction)
	default:
		return a.requestJourney(p, request)
	}
	return &pb.Baton{Response: respond(request.Id, nil, err)}
}

// requestJourney gives no free trip to a spawn point: entering the room that the player is in does
// nothing, and entering the one that they came from leads to where they left it.
func (a *Area) requestJourney(p *resident, request *schemas.Request) *pb.Baton {
	enter, wayBack := request.GetRoomEnter(), p.Player.WayBack
	if p.Player.Journey != nil {
		return &pb.Baton{Response: respond(request.Id, nil, errTravelling)}
	}
	if leadsTo(enter, a.Map.Room, a.Scene.Name) {
		return &pb.Baton{Response: &schemas.Response{Id: request.Id, Room: a.Map.Room}}
	}
	journey := &pb.Journey{Enter: enter, Response: &schemas.Response{Id: request.Id}, NeedsConsent: true}
	if wayBack != nil && leadsTo(enter, wayBack.Room, wayBack.Room) {
		journey.At = wayBack.Position
	}
	a.travel(p, journey)
	return nil
}

var (
	errTravelling    = refusal.New(refusal.Busy, "the player is already on the way to another room")
	errSentElsewhere = refusal.New(refusal.Aborted, "the player was sent elsewhere")
)

// leadsTo reports whether a destination is that very room of that scene. A normal room is named after its scene.
func leadsTo(to *schemas.Request_RoomEnter, room, scene string) bool {
	return to != nil && cmp.Or(to.Room, to.Scene) == room && cmp.Or(to.Scene, scene) == scene
}

func isRoomRequest(r *schemas.Request) bool {
	return r.GetRoomEnter() != nil || r.GetRoomLeave() != nil || r.GetRoomAction() != nil || r.GetSceneLoaded() != nil
}

// travel replaces any journey that the player is on, unless that one is forced.
func (a *Area) travel(p *resident, journey *pb.Journey) {
	old, requested := p.Player.Journey, a.baton != nil && a.baton.Player == p.ID
	if old.GetForced() {
		if requested {
			a.baton.Response = respond(a.baton.Response.GetId(), nil, errSentElsewhere)
		}
		return
	}
	switch response, queue := old.GetResponse(), p.link.requests; {
	case response == nil:
	case p.Player.PendingRequest == "" && len(queue) > 0 && queue[0].Request.Id == response.Id:
		// The running request has changed its mind, and is answered for its last journey.
		journey.Response = response
	default:
		a.finishRequest(p, respond(response.Id, nil, errSentElsewhere))
	}
	if requested {
		journey.Response = a.baton.Response
		a.baton = nil
	}
	journey.Id, journey.SinceUnixMs = a.nextNumber(p.Entity), a.time()
	p.Player.Journey = journey
	p.link.journeyAt = 0
	a.noteUnsaved(p, entity.ChangedDurable)
}

// pursueJourney may ask twice, as after a timeout. The release is conditional on the journey,
// so the player moves at most once.
func (a *Area) pursueJourney(p *resident) {
	if p.loading() && a.time()-p.Player.EnteredUnixMs > loadingMs {
		a.endLoading(p)
	}
	if p.Player.Journey.GetNeedsConsent() {
		a.seekConsent(p)
	}
	if journey := p.Player.Journey; journey != nil && !p.link.asking && a.tick >= p.link.journeyAt {
		p.link.asking = true
		a.effects.Journeys = append(a.effects.Journeys, &pb.JourneyCall{
			From: a.address(), Entity: p.ID, Player: p.Owner, Journey: proto.CloneOf(journey), WayBack: p.Player.WayBack,
		})
	}
}

// seekConsent lets the game refuse a journey that the player has chosen.
func (a *Area) seekConsent(p *resident) {
	journey := p.Player.Journey
	journey.NeedsConsent = false
	a.noteUnsaved(p, entity.ChangedDurable)
	if err := a.mayTravel(p, journey); err != nil {
		a.turnAway(p, err)
	}
}

// journeyDone reports scene-room's answer to a journey from Effects.
func (a *Area) journeyDone(call *pb.JourneyCall, err error) {
	p := a.residents[call.Entity]
	if p == nil {
		return
	}
	journey := p.Player.Journey
	p.link.asking = false
	if journey.GetId() != call.Journey.Id {
		return
	}
	passing := refusal.PassingOrOffline(err)
	if p.frozen || journey.Forced || err == nil || passing && a.waitedMs(journey.SinceUnixMs) < journeyMs {
		// The pause grows, since each try may open a room.
		pause := min(max(float64(a.time()-journey.SinceUnixMs)/2000, 0.1), 1)
		if !passing {
			pause = 1
		}
		p.link.journeyAt = a.tick + a.ticks(pause)
		return
	}
	a.turnAway(p, err)
}

// turnAway ends a player's journey where it began.
func (a *Area) turnAway(p *resident, err error) {
	journey := p.Player.Journey
	p.Player.Journey = nil
	a.noteUnsaved(p, entity.ChangedDurable)
	if journey.Response != nil {
		a.finishRequest(p, respond(journey.Response.Id, nil, refusal.From(err)))
	}
	if turned := a.Rules.Turned; turned != nil {
		_ = a.runHook(p, "turned away", "", func(t *entity.Turn) error { return turned(t, refusal.From(err)) })
	}
}

// changeRoom prepares a player who arrives from the vault or by a journey, before they are placed.
func (a *Area) changeRoom(e *entity.Entity, m *pb.Migration, source *pb.Source) {
	if source.Remember {
		e.Player.WayBack = &pb.Place{Room: source.Holder.Room, Position: geo.Vector(e.Motion.Position)}
	} else if m.Arrival.GetReturning() {
		e.Player.WayBack = nil
	}
	e.Player.EnteredUnixMs = a.time()
	e.Motion.Stance |= motion.Loading
}

// endJourney answers in the same journal entry as the arrival.
func (a *Area) endJourney(p *resident, source *pb.Source) {
	journey := p.Player.Journey
	p.Player.Journey = nil
	if journey.GetResponse() == nil {
		return
	}
	response := proto.CloneOf(journey.Response)
	response.Room = a.Map.Room
	if journey.Id != source.Journey {
		response = respond(response.Id, nil, errSentElsewhere)
	}
	a.finishRequest(p, response)
}

// receiveTraveller ends the old journey before any hook runs, since a hook may start the next.
func (a *Area) receiveTraveller(p *resident, m *pb.Migration, source *pb.Source) {
	a.memberCame(p.Owner)
	newRoom := source.Holder.Room != a.Map.Room
	if newRoom || m.Cause == migration.CauseRoom {
		a.endJourney(p, source)
	}
	a.bringToLife(p)
	if m.Arrival.GetInside() {
		a.regainPlayersFooting(p)
	}
	a.welcome(p, m.Arrival.GetConnection(), !newRoom)
	if newRoom && p.kind.Entered != nil && !p.link.refused {
		_ = a.runHook(p, "entered", "", p.kind.Entered)
	}
}
