package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// migrations is what the area adds to its holder's migrations: whom it admits, what goes along with an entity,
// and where an arrival stands. It implements holder.MigrationExtension.
type migrations struct{ area *Area }

func (mg migrations) Answer(call *pb.HolderCall, answer *pb.HolderAnswer) error {
	a := mg.area
	switch kind := call.Kind.(type) {
	case *pb.HolderCall_Attach:
		return a.logins.attach(kind.Attach)
	case *pb.HolderCall_Read:
		return a.logins.read(kind.Read, answer)
	case *pb.HolderCall_Close:
		return a.clone.close()
	case *pb.HolderCall_MedianOfPlayers:
		answer.Median = geo.Vector(a.Median(kind.MedianOfPlayers))
		return nil
	case *pb.HolderCall_Check:
		answer.VolumeStamp = a.claims.volumeStamp()
		return a.claims.obstacle(kind.Check)
	}
	return holder.ErrUnknownCall
}

func (mg migrations) Admit(m *pb.Migration, seat *pb.Seat) error {
	a := mg.area
	occupancy := len(a.players.list) + int(seat.Players)
	for _, s := range a.core.Tickets.Seats() {
		occupancy += int(s.Players)
	}
	if err := mg.askRoom(m, occupancy); err != nil {
		return err
	}
	if err := mg.checkLimits(m, seat, occupancy); err != nil {
		return err
	}
	a.claims.noteSeat(seat, m)
	a.clone.stayLonger()
	return nil
}

// askRoom decides on players who come from another room or the vault. occupancy counts them, too.
func (mg migrations) askRoom(m *pb.Migration, occupancy int) error {
	a := mg.area
	isClone := a.clone.state != nil
	if a.retirement.leaving() {
		if isClone || a.Map.Closing {
			return refusal.New(refusal.RoomClosed, "room %s has closed", a.Map.Room)
		}
		return refusal.New(refusal.Busy, "%s is being merged away", a.core.Name)
	}
	var guests []string
	newcomers := 0
	for _, source := range m.Sources {
		if source.Holder.GetRoom() != a.Map.Room {
			guests = append(guests, source.PlayerIds...)
			newcomers += int(source.Players)
		}
	}
	switch {
	case newcomers == 0:
		return nil
	case a.clone.state.GetBlank():
		return refusal.New(refusal.Busy, "room %s is just opening", a.Map.Room)
	case isClone && (len(guests) < newcomers || slices.ContainsFunc(guests, a.clone.unwelcome)):
		return refusal.New(refusal.RoomPrivate, "room %s is private", a.Map.Room)
	case isClone && occupancy > a.Scene.MaxPlayers:
		return refusal.New(refusal.RoomFull, "room %s is full: it holds %d players", a.Map.Room, a.Scene.MaxPlayers)
	case a.Rules.Admit == nil:
		return nil
	case !isClone && (m.Sources[0].Holder.GetVault() != "" || ownWayBack(m)):
		// A login to a normal room is the join hook's to refuse. The way back is always open, or a
		// closed room could never send its players away.
		return nil
	}
	judge := cmp.Or(a.space.sceneEntity(), a.core.StandIn)
	return holder.AsRefusal(a.core.Hooks.Run(judge, "admit", "", func(t *entity.Turn) error { return a.Rules.Admit(t, guests) }))
}

func (mg migrations) checkLimits(m *pb.Migration, seat *pb.Seat, occupancy int) error {
	a := mg.area
	if ownWayBack(m) && m.Cause == migration.CauseRoom {
		return nil
	}
	full := a.core.Tickets.CheckCapacity(seat)
	if seat.Players > 0 && occupancy > a.maxPlayers && a.clone.state == nil {
		full = refusal.New(refusal.AreaFull, "%s is full: it holds %d players", a.core.Name, a.maxPlayers)
	}
	if full != nil && !a.evacuation.bringsMisplaced(m) {
		return full
	}
	return a.core.Tickets.CheckSeats()
}

// ownWayBack is true of one player going back, whom nothing may refuse. A party of several can be refused,
// since it goes back to where its leader came from, and the others may never have been there.
func ownWayBack(m *pb.Migration) bool {
	return m.Arrival.GetReturning() && len(m.Sources) == 1 && m.Sources[0].Players == 1
}

func (mg migrations) Receive(e *entity.Entity, m *pb.Migration, source *pb.Source, company []*entity.Entity) *holder.Resident {
	a := mg.area
	sameRoom := source.Holder.Room == a.Map.Room
	a.claims.receiveVolume(e, source.Holder)
	if e.Player != nil && !sameRoom {
		a.journeys.changeRoom(e, m, source)
	}
	e.Solids = solidsOnArrival(e.Solids, sameRoom, m.Arrival)
	a.placement.placeArrival(e, m.Arrival, company, sameRoom)
	r := residentOf(a.core.Add(e))
	// It may have been sent by a map that has changed since.
	if a.evacuation.isMisplaced(r) {
		a.evacuation.noteMisplaced(r)
	}
	return &r.Resident
}

func (mg migrations) Welcome(arrived *holder.Resident, m *pb.Migration, source *pb.Source, company []*entity.Entity) {
	a, r := mg.area, residentOf(arrived)
	a.mounts.remount(r, company)
	if r.Player != nil {
		a.journeys.receiveTraveller(r, m, source)
		return
	}
	a.core.Hooks.BringToLife(arrived)
	a.placement.takeIn(r, m, source)
}

func (mg migrations) Party(leader *holder.Resident) (party holder.Party) {
	r := residentOf(leader)
	for _, member := range mg.area.mounts.withAttached(r, true) {
		if member.Player != nil {
			party.Players++
		}
		party.HoldsVolume = party.HoldsVolume || holdsVolume(member)
	}
	// A player who was refused asks alone, since the target may have a place for only one more.
	party.Alone = party.Players > 0 && r.held != ""
	return party
}

func (mg migrations) MoveEnded(r *holder.Resident, move *pb.Migration, err error) bool {
	return mg.area.border.moveEnded(residentOf(r), move, err)
}

func (mg migrations) Family(leader *holder.Resident, call *pb.ReleaseCall) (family []*holder.Resident, err error) {
	a, r := mg.area, residentOf(leader)
	if call.Source.ToLevel && r.Player.GetConnection().GetWithoutLevels() {
		return nil, refusal.New(refusal.UnsupportedVersion,
			"that scene has a level, which needs protocol version 2, and the client of %s speaks only version 1", r.Player.Name)
	}
	if call.ToVault && !r.Frozen {
		if err := a.logins.beginLogout(r, call.Source.Kicked); err != nil {
			return nil, err
		}
	}
	members := a.mounts.withAttached(r, !call.ToVault && !call.ToOtherRoom)
	// The core has its own refusal for a family that is migrating already.
	migrating := slices.ContainsFunc(members, func(member *resident) bool { return member.Frozen })
	if call.Source.WithoutVolumes && !migrating && slices.ContainsFunc(members, holdsVolume) {
		return nil, refusal.New(refusal.Busy, "entity %d has won a volume since it set out", r.ID)
	}
	for _, member := range members {
		family = append(family, &member.Resident)
	}
	return family, nil
}

func (mg migrations) Pack(leaving *holder.Resident) {
	r := residentOf(leaving)
	mg.area.placement.noteFooting(r)
	mg.area.solids.noteForMigration(r)
	r.body.packTrail()
}

func (migrations) PackedBytes(r *holder.Resident) int {
	const footprintBytes = 48
	// Pack may also set Solids.
	const flagBytes = 3
	return len(residentOf(r).body.trail)*footprintBytes + flagBytes
}

func (mg migrations) Departed(r *holder.Resident, m *pb.Migration) {
	if m.Target.Room == mg.area.Map.Room && !m.Arrival.GetInside() {
		mg.area.ghosts.leavePlaceholder(residentOf(r), m.Target.Area)
	}
}
