package area

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// journeyMs is how long a journey is tried again while services do not answer.
	journeyMs = 8000
	// loadingMs is how long a client may take to load a scene before its player can be hit.
	loadingMs = 10_000
)

// journeys takes players to other rooms by way of scene-room, and receives those who come from one.
// A journey is stored in its player, so any area that has the player goes on with it.
type journeys struct{ area *Area }

// roomRequest handles the requests that are the engine's. It returns nil for a journey, whose
// answer comes with its end.
func (js *journeys) roomRequest(p *resident, request *schemas.Request) *pb.Baton {
	a := js.area
	var err error
	switch kind := request.Kind.(type) {
	case *schemas.Request_SceneLoaded_:
		if kind.SceneLoaded.Room == a.Map.Room {
			js.endLoading(p)
		}
	case *schemas.Request_RoomAction_:
		err = a.clone.ownerAsks(p, kind.RoomAction)
	default:
		return js.request(p, request)
	}
	return &pb.Baton{Response: holder.Respond(request.Id, nil, err)}
}

// request starts a journey that a client has asked for. It gives no free trip to a spawn point: entering
// the room that the player is in does nothing, and entering the one that they came from leads to where they left it.
func (js *journeys) request(p *resident, request *schemas.Request) *pb.Baton {
	a := js.area
	enter, wayBack := request.GetRoomEnter(), p.Player.WayBack
	if p.Player.Journey != nil {
		return &pb.Baton{Response: holder.Respond(request.Id, nil, errTravelling)}
	}
	if leadsTo(enter, a.Map.Room, a.Scene.Name) || a.clone.isNamedBy(enter, p.Owner) {
		return &pb.Baton{Response: &schemas.Response{Id: request.Id, Room: a.Map.Room}}
	}
	journey := &pb.Journey{Enter: enter, Response: &schemas.Response{Id: request.Id}, NeedsConsent: true}
	if wayBack != nil && leadsTo(enter, wayBack.Room, wayBack.Room) {
		journey.At = wayBack.Position
	}
	js.travel(p, journey)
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
func (js *journeys) travel(p *resident, journey *pb.Journey) {
	a := js.area
	old, answer := p.Player.Journey, a.core.Requests.PendingAnswer
	requested := answer != nil && answer.Player == p.ID
	if old.GetForced() {
		if requested {
			answer.Response = holder.Respond(answer.Response.GetId(), nil, errSentElsewhere)
		}
		return
	}
	switch response, queue := old.GetResponse(), p.Requests; {
	case response == nil:
	case p.Player.PendingRequest == "" && len(queue) > 0 && queue[0].Request.Id == response.Id:
		// The running request has changed its mind, and is answered for its last journey.
		journey.Response = response
	default:
		a.core.Requests.Finish(&p.Resident, holder.Respond(response.Id, nil, errSentElsewhere))
	}
	if requested {
		journey.Response = answer.Response
		a.core.Requests.PendingAnswer = nil
	}
	journey.Id = a.core.Mail.NextNumber(p.Entity)
	journey.SinceUnixMs = a.clock.UnixMs()
	p.Player.Journey = journey
	p.link.journeyAt = 0
	a.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
}

// sendAllBack makes every player leave the room.
func (js *journeys) sendAllBack() {
	for _, p := range js.area.players.list {
		if !p.Frozen && !p.Player.Journey.GetForced() {
			js.travel(p, &pb.Journey{Forced: true})
		}
	}
}

// pursue asks scene-room for a player's journey. It may ask twice, as after a timeout, but the release
// is conditional on the journey, so the player moves at most once.
func (js *journeys) pursue(p *resident) {
	a := js.area
	if p.loading() && a.clock.UnixMs()-p.Player.EnteredUnixMs > loadingMs {
		js.endLoading(p)
	}
	if p.Player.Journey.GetNeedsConsent() {
		js.seekConsent(p)
	}
	if journey := p.Player.Journey; journey != nil && !p.link.asking && a.clock.Tick >= p.link.journeyAt {
		p.link.asking = true
		a.effects.Journeys = append(a.effects.Journeys, &pb.JourneyCall{
			From: a.core.Address(), Entity: p.ID, Player: p.Owner, Journey: proto.CloneOf(journey), WayBack: p.Player.WayBack,
			WithoutLevels: p.Player.GetConnection().GetWithoutLevels(),
		})
	}
}

// seekConsent lets the game refuse a journey that the player has chosen.
func (js *journeys) seekConsent(p *resident) {
	journey := p.Player.Journey
	journey.NeedsConsent = false
	js.area.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
	if err := js.mayTravel(p, journey); err != nil {
		js.turnAway(p, err)
	}
}

// mayTravel covers a journey that a client has asked for, or walked into a portal for.
func (js *journeys) mayTravel(p *resident, journey *pb.Journey) error {
	if p.Kind.Travel == nil {
		return nil
	}
	return js.area.core.Requests.AskGame(&p.Resident, entity.TravelName, func(t *entity.Turn) error { return p.Kind.Travel(t, journey) })
}

// done reports scene-room's answer to a journey from Effects.
func (js *journeys) done(call *pb.JourneyCall, err error) {
	a := js.area
	p := a.resident(call.Entity)
	if p == nil {
		return
	}
	journey := p.Player.Journey
	p.link.asking = false
	if journey.GetId() != call.Journey.Id {
		return
	}
	passing := refusal.PassingOrOffline(err)
	if p.Frozen || journey.Forced || err == nil || passing && a.clock.WaitedMs(journey.SinceUnixMs) < journeyMs {
		// The pause grows, since each try may open a room.
		pause := min(max(float64(a.clock.UnixMs()-journey.SinceUnixMs)/2000, 0.1), 1)
		if !passing {
			pause = 1
		}
		p.link.journeyAt = a.clock.Tick + a.clock.Ticks(pause)
		return
	}
	js.turnAway(p, err)
}

// turnAway ends a player's journey where it began.
func (js *journeys) turnAway(p *resident, err error) {
	a := js.area
	journey := p.Player.Journey
	p.Player.Journey = nil
	a.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
	if journey.Response != nil {
		a.core.Requests.Finish(&p.Resident, holder.Respond(journey.Response.Id, nil, refusal.From(err)))
	}
	if turned := a.Rules.Turned; turned != nil {
		_ = a.core.Hooks.Run(&p.Resident, "turned away", "", func(t *entity.Turn) error { return turned(t, refusal.From(err)) })
	}
}

// changeRoom prepares a player who arrives from the vault or by a journey, before they are placed.
func (js *journeys) changeRoom(e *entity.Entity, m *pb.Migration, source *pb.Source) {
	if source.Remember {
		e.Player.WayBack = &pb.Place{Room: source.Holder.Room, Position: geo.Vector(e.Motion.Position)}
	} else if m.Arrival.GetReturning() {
		e.Player.WayBack = nil
	}
	e.Player.EnteredUnixMs = js.area.clock.UnixMs()
	e.Motion.Stance |= motion.Loading
}

// end answers the request that began a journey, in the same journal entry as the arrival.
func (js *journeys) end(p *resident, source *pb.Source) {
	a := js.area
	journey := p.Player.Journey
	p.Player.Journey = nil
	if journey.GetResponse() == nil {
		return
	}
	response := proto.CloneOf(journey.Response)
	response.Room = a.Map.Room
	if journey.Id != source.Journey {
		response = holder.Respond(response.Id, nil, errSentElsewhere)
	}
	a.core.Requests.Finish(&p.Resident, response)
}

// receiveTraveller ends the old journey before any hook runs, since a hook may start the next.
func (js *journeys) receiveTraveller(p *resident, m *pb.Migration, source *pb.Source) {
	a := js.area
	a.clone.memberCame(p.Owner)
	newRoom := source.Holder.Room != a.Map.Room
	if newRoom || m.Cause == migration.CauseRoom {
		js.end(p, source)
	}
	if login := m.Arrival.GetConnection(); login != nil && p.Player.Connection == nil {
		// Release 0.1 made the character without its account, which the spawn hook may ask for.
		p.Player.Connection = &pb.Connection{Account: login.Account}
	}
	a.core.Hooks.BringToLife(&p.Resident)
	if m.Arrival.GetInside() {
		a.placement.regainPlayersFooting(p)
	}
	a.logins.welcome(p, m.Arrival.GetConnection(), !newRoom)
	if newRoom && p.Kind.Entered != nil && !p.link.refused {
		_ = a.core.Hooks.Run(&p.Resident, "entered", "", p.Kind.Entered)
	}
}

func (p *resident) loading() bool { return p.Motion.Stance&motion.Loading != 0 }

// onlyLooks reports whether an input does nothing but aim, as a client that is loading may.
func onlyLooks(in motion.Input) bool {
	return in == motion.Input{Yaw: in.Yaw, Pitch: in.Pitch, ViewTick: in.ViewTick}
}

// endLoading ends a player's protection. It is saved at once, so that a failover does not bring it back.
func (js *journeys) endLoading(p *resident) {
	if p.loading() {
		p.Motion.Stance &^= motion.Loading
		js.area.core.Changed(&p.Resident, entity.ChangedMotion|entity.ChangedDurable)
	}
}
