package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// maxListed bounds a room's lists of invited and expelled players. The oldest are forgotten.
const maxListed = 1024

// clone is the state of a room that is a clone: its owner, members and guests. A clone has one area, which
// decides who enters and when the room closes in the same journal as its seats. So the last member leaving
// and another joining cannot both win.
type clone struct {
	area *Area
	// state is nil in a normal room.
	state *pb.RoomState
	// version counts its changes under this epoch.
	version uint64
}

func (cn *clone) restore(state *pb.RoomState) {
	cn.state = state
	cn.area.effects.RoomChanged = state != nil
}

func (cn *clone) changed() {
	a := cn.area
	cn.version++
	a.core.Journal.Hurry()
	a.effects.RoomChanged = true
}

func (cn *clone) unwelcome(player string) bool {
	room := cn.state
	switch {
	case slices.Contains(room.Expelled, player):
		return true
	case cn.area.Scene.Kind == worldfile.SingleClone:
		return room.Owner != "" && player != room.Owner
	}
	return room.ByInvitation && player != room.Owner && !slices.Contains(room.Invited, player)
}

func without(list []string, player string) []string {
	return slices.DeleteFunc(list, func(other string) bool { return other == player })
}

func with(list []string, player string) []string {
	list = without(list, player)
	return append(list[max(0, len(list)+1-maxListed):], player)
}

func (cn *clone) memberCame(player string) {
	if room := cn.state; room != nil {
		if !slices.Contains(room.Members, player) {
			room.Members = append(room.Members, player)
		}
		room.CloseUnixMs = 0
		if room.Owner == "" && !room.Ownerless {
			room.Owner = player
		}
		cn.area.publisher.beaconAt = 0
		cn.changed()
	}
}

func (cn *clone) memberWent(player string) {
	a := cn.area
	room := cn.state
	if room == nil {
		return
	}
	room.Members = without(room.Members, player)
	// A kept room stays its owner's, or any visitor could take it.
	if room.Owner == player && a.Scene.Kind == worldfile.MultiClone && !cn.isKept() {
		// The owner was never invited, and may come back.
		room.Invited = with(room.Invited, player)
		room.Owner = ""
		if len(room.Members) > 0 {
			room.Owner = room.Members[0]
		}
	}
	if len(room.Members) == 0 {
		room.CloseUnixMs = a.clock.UnixMs() + cn.lingerMs()
	}
	cn.changed()
}

// ownerAsks handles a request that only the room's owner may make.
func (cn *clone) ownerAsks(p *resident, action *schemas.Request_RoomAction) error {
	switch {
	case cn.state == nil || cn.state.Owner != p.Owner:
		return refusal.New(refusal.Forbidden, "only the owner of a room can do that")
	case action.Kind == schemas.Request_RoomAction_CLOSE:
	case action.Kind != schemas.Request_RoomAction_INVITE && action.Kind != schemas.Request_RoomAction_EXPEL:
		return refusal.New(refusal.Invalid, "the action must be to invite, expel or close")
	case cn.area.Scene.Kind == worldfile.SingleClone:
		return refusal.New(refusal.RoomPrivate, "nobody else can enter this room")
	case !worldfile.ValidName(action.Player) || action.Player == p.Owner:
		return refusal.New(refusal.Invalid, "the action needs another player's id")
	}
	if err := cn.mayActAsOwner(p, action); err != nil {
		return err
	}
	cn.act(action)
	return nil
}

// mayActAsOwner asks the game. Closing a room sends its owner back, so the travel hook is asked about that too.
func (cn *clone) mayActAsOwner(p *resident, action *schemas.Request_RoomAction) error {
	return cn.area.core.Requests.AskGame(&p.Resident, entity.RoomActionName, func(t *entity.Turn) error {
		if p.Kind.RoomAction != nil {
			if err := p.Kind.RoomAction(t, action); err != nil {
				return err
			}
		}
		if p.Kind.Travel != nil && action.Kind == schemas.Request_RoomAction_CLOSE {
			return p.Kind.Travel(t, &pb.Journey{})
		}
		return nil
	})
}

func (cn *clone) act(action *schemas.Request_RoomAction) {
	room := cn.state
	if room == nil {
		return
	}
	switch action.Kind {
	case schemas.Request_RoomAction_INVITE:
		room.Invited = with(room.Invited, action.Player)
		room.Expelled = without(room.Expelled, action.Player)
	case schemas.Request_RoomAction_EXPEL:
		room.Invited = without(room.Invited, action.Player)
		room.Expelled = with(room.Expelled, action.Player)
	case schemas.Request_RoomAction_CLOSE:
		if cn.isKept() {
			cn.area.journeys.sendAllBack()
		} else {
			room.Closing = true
		}
	}
	cn.changed()
}

// destroy closes a clone for good, even a kept one.
func (cn *clone) destroy() {
	if cn.state != nil && !cn.state.Closing {
		cn.state.Closing = true
		cn.changed()
	}
}

func (cn *clone) close() error {
	if cn.state == nil {
		return refusal.New(refusal.Invalid, "room %s is a normal scene's, and always open", cn.area.Map.Room)
	}
	cn.act(&schemas.Request_RoomAction{Kind: schemas.Request_RoomAction_CLOSE})
	return nil
}

// closeAt returns when an empty room's time is up, in Unix milliseconds. Nobody could come back during
// an outage, so a room whose time ran out in one lingers again.
func (cn *clone) closeAt() int64 {
	a := cn.area
	if cn.state.CloseUnixMs < a.clock.WorkingSince {
		return a.clock.WorkingSince + cn.lingerMs()
	}
	return cn.state.CloseUnixMs
}

// tend closes a room that has stood empty, and sends back those who may not stay.
func (cn *clone) tend() {
	a := cn.area
	room := cn.state
	isEmpty := len(a.players.list)+len(a.core.Tickets.Seats()) == 0
	// The parcel that a blank room waits for may have come since the last tick.
	awaitsParcel := room.Blank && a.core.Parcels.Len() > 0
	if isEmpty && !awaitsParcel && !cn.isKept() && a.clock.UnixMs() >= cn.closeAt() {
		cn.destroy()
	}
	if !a.Scene.HasOwners() && !room.Ownerless {
		// The world file has changed since the room opened.
		room.Ownerless = true
		room.Owner = ""
		cn.changed()
	}
	lacksOwner := !room.Ownerless && len(room.Members) > 0 && !slices.Contains(room.Members, room.Owner)
	if lacksOwner && !cn.isKept() && a.clock.WaitedMs(a.Map.OpenedUnixMs) > journeyMs {
		// Others got in, but the player whom it was made for never did.
		cn.memberWent(room.Owner)
	}
	if !room.Closing && len(room.Expelled) == 0 {
		return
	}
	if room.Closing {
		cn.removeSceneEntity()
	}
	for _, p := range a.players.list {
		if !p.Frozen && !p.Player.Journey.GetForced() && (room.Closing || slices.Contains(room.Expelled, p.Owner)) {
			a.journeys.travel(p, &pb.Journey{Forced: true})
		}
	}
}

// removeSceneEntity gives the game its last word, while the players are still here.
func (cn *clone) removeSceneEntity() {
	a := cn.area
	if scene := a.space.sceneEntity(); scene != nil {
		a.core.Hooks.RemoveLater(scene.ID)
		a.core.Hooks.Flush()
	}
}
