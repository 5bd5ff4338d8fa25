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

// RestoreSpaceless brings such a holder back from its journal, with its clock at tick.
func RestoreSpaceless(config Config, setting Setting, journal [][]byte, tick uint64) (Spaceless, error) {
	nothing := &noExtension{}
	h := New(config, setting, Extensions{World: nothing, Entities: nothing, Messages: nothing, Migrations: nothing}, tick)
	nothing.Holder = h
	if _, err := h.Load(journal); err != nil {
		return Spaceless{}, err
	}
	for _, r := range slices.Clone(h.Residents()) {
		if !r.Frozen {
			h.Hooks.BringToLife(r)
			h.Hooks.Reload(r)
		}
	}
	return Spaceless{h}, nil
}

// Tick runs one step and sets the clock to tick. Queued requests wait for Requests.Apply.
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

// noExtension implements all of Extensions by adding nothing. A hook that asks about its surroundings fails.
type noExtension struct{ World }

func (n *noExtension) failTurn() { n.Holder.Hooks.turn.Fail(errNoPlace) }

// These cannot return anything that a hook could go on with. The turn catches the panic, and undoes the hook.
func (*noExtension) Scene() *worldfile.Scene                     { panic(errNoPlace) }
func (*noExtension) Settings() *worldfile.Area                   { panic(errNoPlace) }
func (*noExtension) Geometry() *motion.Geometry                  { panic(errNoPlace) }
func (*noExtension) Nearby(motion.Vec, float64) []*entity.Entity { panic(errNoPlace) }
func (*noExtension) Everywhere(string) []*entity.Entity          { panic(errNoPlace) }
func (*noExtension) Raycast(_, _ motion.Vec, _ float64, _ func(*entity.Entity) bool) (entity.Hit, bool) {
	panic(errNoPlace)
}

// These are carried out once the hook has succeeded, so it stands, and the failure is only reported.
func (n *noExtension) Travel(*entity.Entity, *pb.Journey)             { n.failTurn() }
func (n *noExtension) RoomAction(*schemas.Request_RoomAction)         { n.failTurn() }
func (n *noExtension) Disconnect(*entity.Entity, *schemas.Disconnect) { n.failTurn() }

func (*noExtension) RoomOwner() string  { return "" }
func (*noExtension) AttachedBytes() int { return 0 }

func (*noExtension) NewResident() *Resident                                  { return &Resident{} }
func (*noExtension) Spawning(*entity.Entity)                                 {}
func (*noExtension) Added(*Resident)                                         {}
func (*noExtension) Started(*Resident)                                       {}
func (*noExtension) Readopted(*Resident)                                     {}
func (*noExtension) Changed(_ *Resident, change entity.Change) entity.Change { return change }
func (*noExtension) Dropped(*Resident, bool)                                 {}
func (*noExtension) Saving([]*Resident)                                      {}
func (*noExtension) FillEntry(*pb.Entry)                                     {}

func (*noExtension) Broadcast(*entity.Entity, entity.Listeners, *schemas.GameEvent) func() bool {
	// Nobody is there to hear it.
	return func() bool { return true }
}

func (*noExtension) BeginRequest(*Resident, *schemas.Request) (*pb.Baton, bool) { return nil, false }
func (*noExtension) Locate(uint64) (string, bool)                               { return "", false }
func (*noExtension) ConsumeParcel(_, _ *Resident)                               {}
func (*noExtension) GiveUpParcel(*Resident) bool                                { return false }
func (*noExtension) Leaving() bool                                              { return false }
func (*noExtension) Closing() bool                                              { return false }

func (*noExtension) Answer(*pb.HolderCall, *pb.HolderAnswer) error { return ErrUnknownCall }

func (n *noExtension) Admit(_ *pb.Migration, seat *pb.Seat) error {
	return cmp.Or(n.Holder.Tickets.CheckCapacity(seat), n.Holder.Tickets.CheckSeats())
}

func (n *noExtension) Receive(e *entity.Entity, _ *pb.Migration, _ *pb.Source, _ []*entity.Entity) *Resident {
	return n.Holder.Add(e)
}

func (n *noExtension) Welcome(r *Resident, _ *pb.Migration, _ *pb.Source, _ []*entity.Entity) {
	n.Holder.Hooks.BringToLife(r)
}

func (*noExtension) Family(r *Resident, _ *pb.ReleaseCall) ([]*Resident, error) {
	return []*Resident{r}, nil
}

func (*noExtension) Party(r *Resident) Party {
	if r.Player != nil {
		return Party{Players: 1}
	}
	return Party{}
}

func (*noExtension) MoveEnded(*Resident, *pb.Migration, error) bool { return false }
func (*noExtension) Pack(*Resident)                                 {}
func (*noExtension) PackedBytes(*Resident) int                      { return 0 }
func (*noExtension) Departed(*Resident, *pb.Migration)              {}
