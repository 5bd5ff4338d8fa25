package area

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
func (a *Area) noteUse(r *resident, hook string, change entity.Change) {
	lasting := change&entity.ChangedDurable != 0 || hook == "request"
	if a.fromOutside && lasting && r.Player == nil && r != a.desk && r.Use != pb.Entity_CHANGED {
		r.Use = pb.Entity_CHANGED
		a.noteUnsaved(r, entity.ChangedDurable)
	}
}

// useOfNewborn counts what the running hook spawns as a player's work, if the hook itself is.
func (a *Area) useOfNewborn() pb.Entity_Use {
	if a.current != a.desk && (a.fromOutside || a.current.Owner != "") {
		return pb.Entity_CHANGED
	}
	return pb.Entity_UNTOUCHED
}
