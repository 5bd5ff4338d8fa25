package holder

import (
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// ErrQuarantined is what comes of a hook that was not run because it has hung before. Clients are told its refusal.
// It is an entity.ErrUnreadable too, so timers, durable messages and claims wait as they do for a better build.
var ErrQuarantined error = quarantinedError{
	refusal.New(refusal.Quarantined, "the game's code for this has hung, and is switched off until it is fixed"),
}

type quarantinedError struct{ refused *refusal.Error }

func (e quarantinedError) Error() string   { return "it is quarantined: " + e.refused.Message }
func (e quarantinedError) Unwrap() []error { return []error{e.refused, entity.ErrUnreadable} }

// banList holds bans by their hook. It is nil while there are none, so that every hook's check reads no more than that.
type banList map[string][]*pb.Ban

func newBanList(bans *pb.Bans) banList {
	if len(bans.GetBans()) == 0 {
		return nil
	}
	list := banList{}
	for _, ban := range bans.GetBans() {
		hook := ban.Hook.GetHook()
		list[hook] = append(list[hook], ban)
	}
	return list
}

func (list banList) bars(r *Resident, hook, name string) bool {
	return slices.ContainsFunc(list[hook], func(ban *pb.Ban) bool {
		kind, named := ban.Hook.GetType(), ban.Hook.GetName()
		return (ban.Entity == 0 || ban.Entity == r.ID) && (kind == "" || kind == r.Type) && (named == "" || named == name)
	})
}

// Quarantine keeps the hooks that have hung from running again.
type Quarantine struct {
	holder *Holder
	bans   banList
	// listed has the hooks that have been listed as failures under these bans.
	listed map[typeAndHook]bool
}

// Check comes before any game code. It returns ErrQuarantined, and reports a failed hook, if that must not run.
func (q *Quarantine) Check(r *Resident, hook, name string) error {
	if q.bans == nil {
		return nil
	}
	return q.check(r, hook, name)
}

func (q *Quarantine) check(r *Resident, hook, name string) error {
	// An entity that has missed its spawn or upgrade hook is in no state for any other.
	held := r.spawnHeld || r.Dormant() && q.bans.bars(r, "upgrade", "")
	if !held && !q.bans.bars(r, hook, name) {
		return nil
	}
	q.fail(r, hook, name)
	return ErrQuarantined
}

// fail lists a type's hook once, and then only counts it. A hook of every tick would crowd all other failures out of the log.
func (q *Quarantine) fail(r *Resident, hook, name string) {
	key := typeAndHook{r.Type, hook}
	if q.listed[key] {
		q.holder.effects.UnlistedFailures++
		return
	}
	if q.listed == nil {
		q.listed = map[typeAndHook]bool{}
	}
	q.listed[key] = true
	q.holder.Hooks.Fail(r.ID, r.Type, strings.TrimSpace(hook+" "+name), ErrQuarantined)
}

// holdsSpawn leaves a new entity dormant if its spawn hook must not run, and reports whether it did.
// If the entity lived on without that hook, a later run of it could overwrite what players have changed.
func (q *Quarantine) holdsSpawn(r *Resident) bool {
	wasHeld := r.spawnHeld
	r.spawnHeld = q.bans.bars(r, "spawn", "")
	if r.spawnHeld {
		q.fail(r, "spawn", "")
	}
	if r.spawnHeld != wasHeld {
		q.holder.Timers.schedule(r)
	}
	return r.spawnHeld
}

// Begin sets the bans that a holder starts with, before any of its hooks has run.
func (q *Quarantine) Begin(bans *pb.Bans) { q.bans = newBanList(bans) }

// Change puts other bans in force, and catches up on what the earlier ones held back.
func (q *Quarantine) Change(bans *pb.Bans) {
	h := q.holder
	earlier := q.bans
	q.bans = newBanList(bans)
	q.listed = nil
	if earlier == nil {
		return
	}
	h.Parcels.endWaits()
	for _, id := range slices.Sorted(h.IDs()) {
		h.Pace.Item()
		r := h.Find(id)
		if r == nil {
			continue
		}
		lifted := func(hook string) bool { return earlier.bars(r, hook, "") && !q.bans.bars(r, hook, "") }
		switch {
		case r.Frozen:
			// It starts again wherever its migration ends.
		case r.Dormant() && (lifted("spawn") || lifted("upgrade")):
			h.Hooks.BringToLife(r)
			h.Hooks.Reload(r)
		case lifted("reload"):
			h.Hooks.Reload(r)
		}
	}
}

// endWaits has each kept parcel offered again on the next tick.
func (ps *Parcels) endWaits() {
	for _, r := range ps.all {
		r.delivery.keptUnder = nil
	}
}
