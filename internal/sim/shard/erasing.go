package shard

import (
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

func (x *extension) Welcome(r *holder.Resident, m *pb.Migration, source *pb.Source, company []*entity.Entity) {
	if m.Cause != migration.CauseErase {
		x.NoExtension.Welcome(r, m, source, company)
	} else if r.Player != nil {
		x.shard.erase(company)
	}
}

// erase ends the life of a character that has come from the vault for that, and of all that it carries.
// Its mail stays, finds its addressee removed, and so goes back. company is all that came, the character first.
func (s *Shard) erase(company []*entity.Entity) {
	var doomed []*holder.Resident
	for _, e := range company {
		if r := s.Find(e.ID); r != nil && r.Parcel == nil {
			doomed = append(doomed, r)
		}
	}
	for _, r := range slices.Backward(doomed) {
		if r.Unborn {
			// The game has never seen it.
			s.Remove(r)
			continue
		}
		s.Hooks.Erase(r)
	}
}

var errNotStoredYet = refusal.New(refusal.Busy, "the account is being stored")

// storeNow has a tenant written to the shelf, and leaves it awake. It returns nil once the shelf holds nothing older than
// the first of these calls. That need not be the latest state, or an entity that keeps changing would never get there.
func (rs *resting) storeNow(t *tenant) error {
	var encoded []byte
	if !isBlank(t) {
		encoded = t.Encode()
	}
	now := describe(0, encoded)
	if t.stored != nil && (t.stored.digest == now.digest || t.awaited != nil && t.stored.digest == t.awaited.digest) {
		return nil
	}
	if !t.busy {
		rs.line.Remove(t.inLine)
		t.inLine = nil
		rs.advance(t)
		t.awaited = t.writing
		if !t.Gone {
			rs.use(t)
		}
	}
	return errNotStoredYet
}
