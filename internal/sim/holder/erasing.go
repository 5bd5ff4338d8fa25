package holder

import "github.com/areamesh/areamesh/internal/model/refusal"

// This file has what erasing a character or an account needs of a holder.

var errErasedAccount = refusal.New(refusal.NotFound, "the account has been erased")

// Erase removes a character, or a thing that it carries. Its remove hook runs if it can, but nothing keeps it.
func (hk *Hooks) Erase(r *Resident) {
	hk.awaken(r)
	hk.RemoveLater(r.ID)
	hk.Flush()
}

// isErasedAccount is true from an account's erasure until it rests or logs in again. What its characters sent it
// in their last moments would otherwise make it anew.
func (r *Resident) isErasedAccount() bool { return r.Keyed.GetAccount().GetCleared() }

// traces knows the characters that have left, but that entries since the last checkpoint may still hold.
// The journal's own bound on those entries bounds them too.
type traces struct {
	// inherited is set while the journal has entries of an earlier host's, which may hold anyone.
	inherited bool
	// recent left since the last checkpoint was cut, and older before that, while it is not acknowledged.
	recent, older map[uint64]bool
	// clearing is set while a checkpoint is in flight.
	clearing bool
}

func (t *traces) note(id uint64) {
	if t.recent == nil {
		t.recent = map[uint64]bool{}
	}
	t.recent[id] = true
}

func (t *traces) checkpointCut() {
	t.older = t.recent
	t.recent = nil
	t.clearing = true
}

func (t *traces) appended() {
	if t.clearing {
		*t = traces{recent: t.recent}
	}
}

// MayHold reports whether the journal may still have some state of a character that has left.
func (j *Journal) MayHold(id uint64) bool {
	return j.traces.inherited || j.traces.recent[id] || j.traces.older[id]
}
