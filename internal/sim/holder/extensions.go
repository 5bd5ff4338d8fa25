package holder

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// Extensions is how a holder reaches what is built on it. Every field but Keyed must be set.
type Extensions struct {
	// World is what hooks see. It embeds this package's World, which has the methods that are the holder's.
	World      entity.World
	Entities   EntityExtension
	Messages   MessageExtension
	Migrations MigrationExtension
	// Keyed is set only for a shard.
	Keyed KeyedExtension
}

// KeyedExtension keeps a shard's keyed entities, of which only those that are awake are residents.
type KeyedExtension interface {
	// Awake returns the resident that has an address, or nil.
	Awake(address *pb.Address) *Resident
	// Wake starts to make it one, if the shard can just now.
	Wake(address *pb.Address)
	// Use comes before a hook runs for something that was sent to it.
	Use(r *Resident)
	// NoteOutcome takes the reply to a command, which has come to the page that has its receipt.
	NoteOutcome(page *Resident, reply *pb.Parcel)
}

// EntityExtension follows the lives of residents.
type EntityExtension interface {
	// NewResident returns a resident that has only its Entity: the given one, or a shallow copy that takes its place.
	// The resident may be part of a larger struct.
	NewResident(e *entity.Entity) *Resident
	// Spawning may adjust an entity that a hook has made, before it is added. Parcels are left out.
	Spawning(e *entity.Entity)
	Added(r *Resident)
	// Started comes after the spawn or upgrade hook of an entity from a journal, a migration or a claim.
	Started(r *Resident)
	// Readopted comes after the resident's type has been looked up again.
	Readopted(r *Resident)
	// Changed returns the change, with any that the extension has made in following it.
	Changed(r *Resident, change entity.Change) entity.Change
	// Dropped comes once a resident is gone. sameRoom says that another holder of the room has it now.
	Dropped(r *Resident, sameRoom bool)
	// Saving is the last chance to change residents that are about to be journaled.
	Saving(residents []*Resident)
	// FillEntry adds the extension's own state to a journal entry.
	FillEntry(entry *pb.Entry)
}

// MessageExtension takes part in events, requests and mail.
type MessageExtension interface {
	// Broadcast prepares an event for those nearby or in the room. send reports whether there was room for it.
	Broadcast(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) (send func() bool)
	// BeginRequest sees each request before the game does. If it has handled the request, answer is the
	// answer, or nil if that will be given to Requests.Finish later.
	BeginRequest(player *Resident, request *schemas.Request) (answer *pb.Baton, handled bool)
	// Locate guesses which other holder of the room has an entity.
	Locate(id uint64) (holder string, known bool)
	// ConsumeParcel takes a parcel, of a kind that is not the holder's own, whose addressee is here.
	ConsumeParcel(parcel, addressee *Resident)
	// GiveUpParcel may deal with such a parcel if it cannot reach its addressee. Otherwise only
	// the answer that it carries goes on.
	GiveUpParcel(parcel *Resident) (handled bool)
	// TakeOpening takes the call with which a hook opens the holder's room.
	TakeOpening(opening *pb.RoomOpening) error
	// Leaving is true once the holder takes nothing in any more, and Closing if that is because its clone has closed.
	Leaving() bool
	Closing() bool
}

// MigrationExtension decides who comes and goes, and sees them in and out.
type MigrationExtension interface {
	// Answer fills in the answer to a call that is not about tickets, or returns ErrUnknownCall.
	Answer(call *pb.HolderCall, answer *pb.HolderAnswer) error
	// Admit refuses a seat, or returns nil. It is for the extension to apply Tickets.CheckCapacity and CheckSeats.
	Admit(m *pb.Migration, seat *pb.Seat) error
	// Receive readies an arrival and gives it to Holder.Add. Welcome comes once all the arrivals
	// are residents, and must give each to Hooks.BringToLife. company is all that came from that source.
	Receive(e *entity.Entity, m *pb.Migration, source *pb.Source, company []*entity.Entity) *Resident
	Welcome(r *Resident, m *pb.Migration, source *pb.Source, company []*entity.Entity)

	// Party describes what would move with a resident.
	Party(r *Resident) Party
	// MoveEnded gives the outcome of a move to a resident that is still here. Unless that is handled,
	// a parcel learns from it.
	MoveEnded(r *Resident, move *pb.Migration, err error) (handled bool)
	// Family returns a resident and all that must be released with it, or why it cannot go.
	Family(r *Resident, call *pb.ReleaseCall) ([]*Resident, error)
	// Pack gives an entity that is about to be frozen what the extension has kept for it, and
	// PackedBytes is an upper bound on the size of that.
	Pack(r *Resident)
	PackedBytes(r *Resident) int
	// Departed comes after Dropped, when a migration has taken a resident away.
	Departed(r *Resident, m *pb.Migration)
}
