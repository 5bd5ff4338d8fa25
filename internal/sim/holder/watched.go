package holder

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// A client names a watched entity by its id, which finds nothing while the entity rests. So its gateway adds
// the address. That is only a hint: the character's own list says what the player may reach, and the entity checks the id.

// addressWatched addresses a player's request for a keyed entity's id, or returns why they cannot reach it.
func addressWatched(parcel *pb.Parcel, p *Resident, request *schemas.NumberedRequest) error {
	switch {
	case request.WatchedUnknown:
		return errUnreachable(parcel.To)
	case !p.Watches(request.Watched):
		return ErrNoEntity(parcel.To)
	}
	parcel.To = 0
	parcel.Address = entity.SplitAddress(request.Watched)
	return nil
}

// isEmptiedSince reports whether a keyed entity is no longer the one that a request names. A request never makes one.
func isEmptiedSince(target *Resident, request *schemas.Request) bool {
	return target.Keyed != nil && (target.ID != entity.NamedBy(request) || target.IsEmpty())
}

func errUnreachable(id uint64) *refusal.Error {
	return refusal.New(refusal.Unavailable, "entity %d cannot be reached just now; nothing was done", id)
}
