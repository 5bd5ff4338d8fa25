package area

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// A kept room is a clone that does not close when it has stood empty. Its host stows it instead:
// the journal stays, and the map says that the area needs no host.

const (
	// keptStayMs is the least time from a kept room's last visitor or parcel to its stowing. It outlasts a search,
	// so that none can miss an entity which left with a player, and a parcel's longest wait between two tries.
	keptStayMs = 6000
	// letterPatienceMs is how much longer it waits for its letters to arrive. Those left over go into the journal.
	letterPatienceMs = 15_000
)

// isKept is false until a room that a hook has asked for has come to life.
func (cn *clone) isKept() bool { return cn.area.Map.Kept != nil && cn.state != nil && !cn.state.Blank }

// lingerMs is how long the room stays on its host once it is empty.
func (cn *clone) lingerMs() int64 {
	linger := int64(cn.area.Scene.Linger * 1000)
	if cn.area.Map.Kept != nil {
		return max(linger, keptStayMs)
	}
	return linger
}

// stayLonger keeps an empty kept room from being stowed between one parcel and the next.
func (cn *clone) stayLonger() {
	if cn.isKept() && len(cn.state.Members) == 0 {
		cn.state.CloseUnixMs = max(cn.state.CloseUnixMs, cn.area.clock.UnixMs()+keptStayMs)
	}
}

// isNamedBy reports whether a player's destination is this very kept room, by its key.
func (cn *clone) isNamedBy(to *schemas.Request_RoomEnter, player string) bool {
	a := cn.area
	if !cn.isKept() || to.GetScene() != a.Scene.Name || to.Room != "" {
		return false
	}
	return to.Key == a.Map.Kept.Key || to.Key == "" && a.Scene.Kind == worldfile.SingleClone && player == a.Map.Kept.Key
}

// ringOverdueTimers catches a kept room up before anybody is let in.
func (cn *clone) ringOverdueTimers() {
	if cn.isKept() && !cn.area.retirement.leaving() {
		cn.area.core.Timers.Ring()
	}
}

// WantsStowing reports whether the area is a kept room that has stood empty for long enough.
func (a *Area) WantsStowing() bool {
	if !a.clone.isKept() || a.clock.TicksRun == 0 {
		return false
	}
	overdue := a.clock.UnixMs() - a.clone.closeAt()
	return overdue >= 0 && a.CanBeStowed() && (a.core.Mail.Undelivered() == 0 || overdue >= letterPatienceMs)
}

// CanBeStowed reports whether nobody is in the area, and nothing that others wait for.
func (a *Area) CanBeStowed() bool {
	underWay := a.core.Tickets.Len() + a.core.Parcels.Len() + a.core.Outboxes.Len() + len(a.claims.list) + len(a.claims.reclaimers)
	return len(a.players.list)+underWay == 0 && !a.retirement.leaving()
}

// ResidentIDs lists all of the area's entities.
func (a *Area) ResidentIDs() (ids []uint64) {
	for e := range a.Residents {
		ids = append(ids, e.ID)
	}
	return ids
}

// RoomOpened is scene-room's answer to one of Effects.Openings.
func RoomOpened(call *pb.OpenCall, err error) Event {
	return Event{Kind: pb.TapeStep_ROOM_OPENED, Message: call, Err: err}
}

// takeOpening brings a blank room to life. A kept room that was there already only invites the players.
func (cn *clone) takeOpening(opening *pb.RoomOpening) error {
	a, room := cn.area, cn.state
	scene, err := entity.Decode(opening.SceneEntity)
	if err != nil {
		return err
	}
	for _, summons := range opening.Summons {
		room.Invited = with(room.Invited, summons.Address.GetKey())
	}
	if len(room.Members) == 0 {
		room.CloseUnixMs = a.clock.UnixMs() + opening.WaitMs
	}
	cn.changed()
	if room.Blank {
		room.Blank = false
		a.core.Hooks.Introduce(scene)
		a.reload(a.resident(scene.ID))
	}
	cn.stayLonger()
	return nil
}
