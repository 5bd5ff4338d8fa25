package holder

import (
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// An entity notes whether players have changed it, so that an edit of the world file can spare it.
// A player's deed may reach it through any chain of messages, so all that comes from outside counts.

// comesFromOutside is false of the hooks that an entity runs of its own accord, and of the engine's own messages.
func comesFromOutside(hook, name string) bool {
	switch hook {
	case "spawn", "remove", "reload", "upgrade", "displace", "think", "tick", "timer", "arrive", "hit":
		return false
	}
	return !strings.HasPrefix(name, entity.ReservedPrefix)
}

// noteUse marks an entity whose turn came from outside, and changed it durably or on request.
func (hk *Hooks) noteUse(r *Resident, hook string, change entity.Change) {
	h := hk.holder
	lasting := change&entity.ChangedDurable != 0 || hook == "request"
	if hk.fromOutside && lasting && r.Player == nil && r != h.StandIn && r.Use != pb.Entity_CHANGED {
		r.Use = pb.Entity_CHANGED
		h.Journal.MarkUnsaved(r, entity.ChangedDurable)
	}
}

// useOfSpawned counts what the running hook spawns as a player's work, if the hook itself is.
func (hk *Hooks) useOfSpawned() pb.Entity_Use {
	if hk.current != hk.holder.StandIn && (hk.fromOutside || hk.current.Owner != "") {
		return pb.Entity_CHANGED
	}
	return pb.Entity_UNTOUCHED
}
