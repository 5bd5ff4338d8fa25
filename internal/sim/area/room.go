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

// A clone has one area, which decides who enters and when the room closes in the same journal as
// its seats. So the last member leaving and another joining cannot both win.
type clone struct {
	// room is nil in a normal room.
	room        *pb.RoomState
	roomVersion uint64
}

// Room describes the clone that the area is, or returns nil.
func (a *Area) Room() *schemas.RoomInfo {
	if a.room == nil {
		return nil
	}
	return &schemas.RoomInfo{
		Id: a.Map.Room, Scene: a.Scene.Name, Kind: string(a.Scene.Kind), Owner: a.room.Owner, Players: uint32(len(a.players)),
		MaxPlayers: uint32(a.Scene.MaxPlayers), ByInvitation: a.room.ByInvitation, Closing: a.room.Closing, Version: a.Epoch<<40 | a.roomVersion,
	}
}

func (a *Area) roomChanged() {
	a.roomVersion++
	a.urgent = true
	a.effects.RoomChanged = true
}

// admit decides on players who come from another room or the vault. occupancy counts them, too.
func (a *Area) admit(m *pb.Migration, occupancy int) error {
	if a.leaving() {
		if a.room != nil || a.Map.Closing {
			return refusal.New(refusal.RoomClosed, "room %s has closed", a.Map.Room)
		}
		return refusal.New(refusal.Busy, "%s is being merged away", a.name())
	}
	var guests []string
	newcomers := 0
	for _, source := range m.Sources {
		if source.Holder.GetRoom() != a.Map.Room {
			guests, newcomers = append(guests, source.PlayerIds...), newcomers+int(source.Players)
		}
	}
	if newcomers == 0 {
		return nil
	}
	if a.room != nil {
		if len(guests) < newcomers || slices.ContainsFunc(guests, a.unwelcome) {
			return refusal.New(refusal.RoomPrivate, "room %s is private", a.Map.Room)
		} else if occupancy > a.Scene.MaxPlayers {
			return refusal.New(refusal.RoomFull, "room %s is full: it holds %d players", a.Map.Room, a.Scene.MaxPlayers)
		}
	}
	// A login to a normal room is the join hook's to refuse. The way back is always open, or a
	// closed room could never send its players away.
	if a.Rules.Admit == nil || a.room == nil && (m.Sources[0].Holder.GetVault() != "" || ownWayBack(m)) {
		return nil
	}
	err := a.runHook(a.doorkeeper(), "admit", "", func(t *entity.Turn) error { return a.Rules.Admit(t, guests) })
	if why := respond("", nil, err); err != nil {
		return refusal.New(why.Error, "%s", why.Message)
	}
	return nil
}

// ownWayBack is true of one player going back, whom nothing may refuse. A party goes its leader's way,
// which is not the others' own.
func ownWayBack(m *pb.Migration) bool {
	return m.Arrival.GetReturning() && len(m.Sources) == 1 && m.Sources[0].Players == 1
}

// doorkeeper is the scene entity if this area has it.
func (a *Area) doorkeeper() *resident {
	for _, e := range a.everywhereOf(entity.SceneType) {
		if r := a.residents[e.ID]; r != nil && !r.frozen {
			return r
		}
	}
	return a.desk
}

func (a *Area) unwelcome(player string) bool {
	room := a.room
	switch {
	case slices.Contains(room.Expelled, player):
		return true
	case a.Scene.Kind == worldfile.SingleClone:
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

func (a *Area) memberCame(player string) {
	if room := a.room; room != nil {
		if !slices.Contains(room.Members, player) {
			room.Members = append(room.Members, player)
		}
		room.CloseUnixMs = 0
		if room.Owner == "" && !room.Ownerless {
			room.Owner = player
		}
		a.beaconAt = 0
		a.roomChanged()
	}
}

func (a *Area) memberWent(player string) {
	room := a.room
	if room == nil {
		return
	}
	room.Members = without(room.Members, player)
	if room.Owner == player && a.Scene.Kind == worldfile.MultiClone {
		// The owner was never invited, and may come back.
		room.Invited = with(room.Invited, player)
		room.Owner = ""
		if len(room.Members) > 0 {
			room.Owner = room.Members[0]
		}
	}
	if len(room.Members) == 0 {
		room.CloseUnixMs = a.time() + int64(a.Scene.Linger*1000)
	}
	a.roomChanged()
}

func (a *Area) ownerAsks(p *resident, action *schemas.Request_RoomAction) error {
	switch {
	case a.room == nil || a.room.Owner != p.Owner:
		return refusal.New(refusal.Forbidden, "only the owner of a room can do that")
	case action.Kind == schemas.Request_RoomAction_CLOSE:
	case action.Kind != schemas.Request_RoomAction_INVITE && action.Kind != schemas.Request_RoomAction_EXPEL:
		return refusal.New(refusal.Invalid, "the action must be to invite, expel or close")
	case a.Scene.Kind == worldfile.SingleClone:
		return refusal.New(refusal.RoomPrivate, "nobody else can enter this room")
	case !worldfile.ValidName(action.Player) || action.Player == p.Owner:
		return refusal.New(refusal.Invalid, "the action needs another player's id")
	}
	if err := a.mayActAsOwner(p, action); err != nil {
		return err
	}
	a.roomAction(action)
	return nil
}

func (a *Area) roomAction(action *schemas.Request_RoomAction) {
	room := a.room
	if room == nil {
		return
	}
	switch action.Kind {
	case schemas.Request_RoomAction_INVITE:
		room.Invited, room.Expelled = with(room.Invited, action.Player), without(room.Expelled, action.Player)
	case schemas.Request_RoomAction_EXPEL:
		room.Invited, room.Expelled = without(room.Invited, action.Player), with(room.Expelled, action.Player)
	case schemas.Request_RoomAction_CLOSE:
		room.Closing = true
	}
	a.roomChanged()
}

func (a *Area) closeRoom() error {
	if a.room == nil {
		return refusal.New(refusal.Invalid, "room %s is a normal scene's, and always open", a.Map.Room)
	}
	a.roomAction(&schemas.Request_RoomAction{Kind: schemas.Request_RoomAction_CLOSE})
	return nil
}

// hasLingered reports whether an empty room's time is up. Nobody could come back during an outage,
// so a room whose time ran out in one lingers again.
func (a *Area) hasLingered() bool {
	closeAt := a.room.CloseUnixMs
	if closeAt < a.workingSince {
		closeAt = a.workingSince + int64(a.Scene.Linger*1000)
	}
	return a.time() >= closeAt
}

// tendRoom closes a room that has stood empty, and sends back those who may not stay.
func (a *Area) tendRoom() {
	room := a.room
	if !room.Closing && len(a.players)+len(a.seats) == 0 && a.hasLingered() {
		_ = a.closeRoom()
	}
	if !a.Scene.HasOwners() && !room.Ownerless {
		// The world file has changed since the room opened.
		room.Ownerless = true
		room.Owner = ""
		a.roomChanged()
	}
	if !room.Ownerless && len(room.Members) > 0 && !slices.Contains(room.Members, room.Owner) && a.waitedMs(a.Map.OpenedUnixMs) > journeyMs {
		// Others got in, but the player whom it was made for never did.
		a.memberWent(room.Owner)
	}
	if !room.Closing && len(room.Expelled) == 0 {
		return
	}
	if keeper := a.doorkeeper(); room.Closing && keeper != a.desk {
		// Its remove hook is the game's last word, while the players are still here.
		a.doomed = append(a.doomed, keeper.ID)
		a.flush()
	}
	for _, p := range a.players {
		if !p.frozen && !p.Player.Journey.GetForced() && (room.Closing || slices.Contains(room.Expelled, p.Owner)) {
			a.travel(p, &pb.Journey{Forced: true})
		}
	}
}
