package holder

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// maxMoves bounds a holder's requests to routers, and maxGroup the entities of one.
	maxMoves = 32
	maxGroup = 256
	// commandSeconds spaces the batches that are opened for commands alone. No player waits for those, and batches
	// that follow each other at once would take all the processor time that there is.
	commandSeconds = 0.1
)

// Departures asks routers to move the residents that must go elsewhere.
type Departures struct {
	holder *Holder
	// waiting lists the residents that are yet to be asked for.
	waiting []*Resident
	// moves counts the requests that have had no answer.
	moves int
	// batching holds the targets to which a batch of parcels is under way, where one end is a shard.
	// Further parcels wait for it and then go together, so the busier a holder is, the less each costs.
	batching map[string]bool
	// commandsDue holds the targets to which a command has lately opened a batch, and the tick from which another may.
	commandsDue map[string]uint64
}

// Party is what a request to move a resident says of it, and of all that goes with it.
type Party struct {
	Players     uint32
	HoldsVolume bool
	// Alone keeps it out of a group.
	Alone bool
}

// Send lists a resident for the next Request.
func (d *Departures) Send(r *Resident, to *pb.Holder) {
	r.MoveTarget = to
	r.MovePending = true
	d.waiting = append(d.waiting, r)
}

// Request asks for one migration for each group of residents with the same target.
func (d *Departures) Request() {
	type groupKey struct {
		target        string
		players, mail bool
		// alone is the id of a resident that makes a group by itself.
		alone uint64
	}
	if len(d.waiting) == 0 {
		return
	}
	clock := &d.holder.Clock
	maps.DeleteFunc(d.commandsDue, func(_ string, due uint64) bool { return due <= clock.Tick })
	groups := map[groupKey]*pb.Source{}
	d.waiting = slices.DeleteFunc(d.waiting, func(r *Resident) bool {
		if r.Gone || r.Frozen || r.MoveTarget == nil {
			r.MovePending = false
			return true
		}
		party := d.holder.extend.Migrations.Party(r)
		key := groupKey{target: r.MoveTarget.Area, players: party.Players > 0, mail: r.Parcel != nil}
		if party.Alone || r.MoveTarget.Vault != "" {
			key.alone = r.ID
		}
		source := groups[key]
		if source == nil || len(source.Entities) >= maxGroup {
			isCommand := r.Parcel.GetCommand() != nil && r.Parcel.Kind == pb.Parcel_CALL
			if d.moves == maxMoves || key.mail && d.batching[key.target] || isCommand && d.commandsDue[key.target] != 0 {
				return false
			}
			if isCommand {
				d.commandsDue[key.target] = clock.Tick + clock.Ticks(commandSeconds)
			}
			source = d.openMove(r)
			groups[key] = source
		}
		source.Entities = append(source.Entities, r.ID)
		source.Players += party.Players
		if party.HoldsVolume {
			source.WithoutVolumes = false
		}
		return true
	})
}

// openMove adds a move to the effects, for a group whose first member is r. It returns its source, which names no entity yet.
func (d *Departures) openMove(r *Resident) *pb.Source {
	h, toVault := d.holder, r.MoveTarget.Vault != ""
	source := &pb.Source{Holder: h.Address(), Partial: !toVault, WithoutVolumes: true}
	if toVault {
		source.Sender = entity.SenderKey(r.Parcel.GetFrom())
		source.Addressee = r.Parcel.GetTo()
	}
	move := &pb.Migration{Cause: migration.CauseBorder, Target: r.MoveTarget, Sources: []*pb.Source{source}}
	if r.Parcel != nil {
		move.Cause = migration.CauseMessage
		if r.MoveTarget.Area != "" && (h.IsShard() || r.MoveTarget.Room == entity.ShardRoom) {
			d.batching[r.MoveTarget.Area] = true
		}
	}
	d.moves++
	h.effects.Moves = append(h.effects.Moves, move)
	return source
}

// Done takes the outcome of a move from Effects. err is nil if the migration was committed.
func (d *Departures) Done(move *pb.Migration, err error) {
	h := d.holder
	d.moves--
	for _, id := range move.Sources[0].Entities {
		r := h.Find(id)
		if r == nil || !r.MovePending {
			continue
		}
		r.MovePending = false
		handled := h.extend.Migrations.MoveEnded(r, move, err)
		if !handled && r.Parcel != nil {
			h.Parcels.moveRefused(r, err)
		}
	}
	if target := move.Target.GetArea(); move.Cause == migration.CauseMessage && d.batching[target] {
		delete(d.batching, target)
		d.Request()
	}
}
