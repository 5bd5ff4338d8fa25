package holder

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// Dormant reports whether the entity is stored in another version than its type has in this build:
// its upgrade has failed, or a newer build saved it. Hooks would misread it, so none of them runs.
// Its timers and durable messages wait for a build that can take it.
// One whose spawn hook is quarantined is dormant too.
func (r *Resident) Dormant() bool {
	return r.spawnHeld || r.TypeVersion != r.Kind.Version && !r.Unborn && r.Kind.Name != ""
}

// ErrDormant is what comes of a hook that was not run. Clients are told the refusal.
var ErrDormant = fmt.Errorf("%w (%w)",
	refusal.New(refusal.Unavailable, "the entity was saved by another version of the game, and waits for an upgrade"),
	entity.ErrUnreadable)

// upgrade brings a dormant entity to its type's version, or reports why it stays as it is.
func (hk *Hooks) upgrade(r *Resident) {
	kind, from := r.Kind, r.TypeVersion
	if from > kind.Version {
		hk.Fail(r.ID, r.Type, "upgrade", fmt.Errorf(
			"it was saved under version %d of its type, and this game has version %d; none of its hooks runs until the game has caught up",
			from, kind.Version))
		return
	}
	_ = hk.takeTurn(r, "upgrade", "", func(t *entity.Turn) error {
		t.MarkUpgrade()
		// Its timers were held back while it was dormant.
		t.Edit(entity.ChangedDurable | entity.ChangedTimers).TypeVersion = kind.Version
		return kind.Upgrade(t, from)
	})
}
