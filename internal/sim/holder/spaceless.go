package holder

import (
	"cmp"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Spaceless is a holder with nothing added. Its entities have hooks, timers, mail and requests, and
// migrate like any others, but they are nowhere and nobody watches them.
type Spaceless struct{ *Holder }

// Start runs the upgrade and reload hooks of the residents that Load has brought back, or whose rules have changed.
func (s Spaceless) Start() {
	for _, r := range slices.Clone(s.Residents()) {
		s.Pace.Item()
		if !r.Gone && !r.Frozen {
			s.Readopt(r)
			s.Hooks.BringToLife(r)
			s.Hooks.Reload(r)
		}
	}
}

// Tick runs one step and sets the clock to tick, unless that is past. Queued requests wait for Requests.Apply.
func (s Spaceless) Tick(tick uint64) {
	if !s.Clock.Advance(tick) {
		return
	}
	s.Mail.Deliver()
	s.Timers.Ring()
	s.Parcels.Deliver()
	s.Departures.Request()
	s.Tickets.FindOverdue()
	s.Exits.ForgetOld()
}

var errNoPlace = errors.New("this entity is in no room, so it has no surroundings")

// NoExtension implements all of Extensions by adding nothing. A hook that asks about its surroundings fails.
type NoExtension struct{ World }

func (n *NoExtension) reportNoPlace() {
	current := n.Holder.Hooks.current
	n.Holder.Hooks.Fail(current.ID, current.Type, n.Holder.Hooks.turn.Name(), errNoPlace)
}

// These cannot return anything that a hook could go on with. The turn catches the panic, and undoes the hook.
func (*NoExtension) Scene() *worldfile.Scene                     { panic(errNoPlace) }
func (*NoExtension) Settings() *worldfile.Area                   { panic(errNoPlace) }
func (*NoExtension) Geometry() *motion.Geometry                  { panic(errNoPlace) }
func (*NoExtension) Nearby(motion.Vec, float64) []*entity.Entity { panic(errNoPlace) }
func (*NoExtension) Everywhere(string) []*entity.Entity          { panic(errNoPlace) }
func (*NoExtension) Search(_, _ motion.Vec) ([]motion.Vec, bool) { panic(errNoPlace) }
func (*NoExtension) MaySearch() bool                             { panic(errNoPlace) }
func (*NoExtension) Raycast(_, _ motion.Vec, _ float64, _ func(*entity.Entity) bool) (entity.Hit, bool) {
	panic(errNoPlace)
}

// These are carried out once the hook has succeeded, so it stands, and the failure is only reported.
func (n *NoExtension) Travel(*entity.Entity, *pb.Journey)             { n.reportNoPlace() }
func (n *NoExtension) RoomAction(*schemas.Request_RoomAction)         { n.reportNoPlace() }
func (n *NoExtension) DeleteRoom()                                    { n.reportNoPlace() }
func (n *NoExtension) Disconnect(*entity.Entity, *schemas.Disconnect) { n.reportNoPlace() }

func (*NoExtension) RoomKey() string   { return "" }
func (*NoExtension) InRoom() bool      { return false }
func (*NoExtension) Room() string      { return "" }
func (*NoExtension) RoomOwner() string { return "" }

func (n *NoExtension) AttachedBytes() int {
	return int(n.Holder.Hooks.current.Player.GetCarriedBytes())
}

func (*NoExtension) NewResident(e *entity.Entity) *Resident                  { return &Resident{Entity: e} }
func (*NoExtension) Spawning(*entity.Entity)                                 {}
func (*NoExtension) Added(*Resident)                                         {}
func (*NoExtension) Started(*Resident)                                       {}
func (*NoExtension) Readopted(*Resident)                                     {}
func (*NoExtension) Changed(_ *Resident, change entity.Change) entity.Change { return change }
func (*NoExtension) Dropped(*Resident, bool)                                 {}
func (*NoExtension) Saving([]*Resident)                                      {}
func (*NoExtension) FillEntry(*pb.Entry)                                     {}

func (*NoExtension) Broadcast(*entity.Entity, entity.Listeners, *schemas.GameEvent) func() bool {
	// Nobody is there to hear it.
	return func() bool { return true }
}

func (*NoExtension) BeginRequest(*Resident, *schemas.Request) (*pb.Baton, bool) { return nil, false }
func (*NoExtension) Locate(uint64) (string, bool)                               { return "", false }
func (*NoExtension) ConsumeParcel(_, _ *Resident)                               {}
func (*NoExtension) GiveUpParcel(*Resident) bool                                { return false }
func (*NoExtension) TakeOpening(*pb.RoomOpening) error                          { return errNoPlace }
func (*NoExtension) Leaving() bool                                              { return false }
func (*NoExtension) Closing() bool                                              { return false }

func (*NoExtension) Answer(*pb.HolderCall, *pb.HolderAnswer) error { return ErrUnknownCall }

func (n *NoExtension) Admit(_ *pb.Migration, seat *pb.Seat) error {
	return cmp.Or(n.Holder.Tickets.CheckCapacity(seat), n.Holder.Tickets.CheckSeats())
}

func (n *NoExtension) Receive(e *entity.Entity, _ *pb.Migration, _ *pb.Source, _ []*entity.Entity) *Resident {
	return n.Holder.Add(e)
}

func (n *NoExtension) Welcome(r *Resident, _ *pb.Migration, _ *pb.Source, _ []*entity.Entity) {
	n.Holder.Hooks.BringToLife(r)
}

func (*NoExtension) Family(r *Resident, _ *pb.ReleaseCall) ([]*Resident, error) {
	return []*Resident{r}, nil
}

func (*NoExtension) Party(r *Resident) Party {
	if r.Player != nil {
		return Party{Players: 1}
	}
	return Party{}
}

func (*NoExtension) MoveEnded(*Resident, *pb.Migration, error) bool { return false }
func (*NoExtension) Pack(*Resident)                                 {}
func (*NoExtension) PackedBytes(*Resident) int                      { return 0 }
func (*NoExtension) Departed(*Resident, *pb.Migration)              {}
