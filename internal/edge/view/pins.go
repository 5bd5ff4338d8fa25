package view

import "github.com/areamesh/areamesh/internal/model/entity"

// pinning is what a character's list of pins said at one version of that record.
type pinning struct {
	pins        []entity.Pin
	pinsVersion uint64
}

// group names the players who are pinned to each other.
type group struct{ reason, name string }

// notePins reads a character's pins if they have changed, and has it join their groups.
func (r *Room) notePins(n number) {
	s := r.shared[n]
	var version uint64
	if record := s.copy.Record(entity.PinList); record != nil {
		version = record.Version
	}
	if version == s.pinsVersion {
		return
	}
	r.leaveGroups(n)
	s.pinning = pinning{s.copy.Pins(), version}
	for _, pin := range s.pins {
		if pin.Group != "" {
			g := group{pin.Reason, pin.Group}
			r.groups[g] = append(r.groups[g], n)
		}
	}
}

func (r *Room) leaveGroups(n number) {
	for _, pin := range r.shared[n].pins {
		if pin.Group != "" {
			removeFrom(r.groups, group{pin.Reason, pin.Group}, n)
		}
	}
}

// keepPinned keeps in view those in sight whom the player has pinned.
func (v *Viewer) keepPinned() {
	r := v.room
	for _, pin := range v.notes[v.own].shared.pins {
		for _, id := range pin.IDs {
			if c := r.Mirror.Find(id); c != nil {
				v.keep(number(c.Index), keptBit|pinnedBit)
			}
		}
		if pin.Group != "" {
			v.keepMembers(r.groups[group{pin.Reason, pin.Group}])
		}
	}
}

// keepMembers takes them in the order in which they joined, so that a group which is too large has the same ones kept each time.
func (v *Viewer) keepMembers(members []number) {
	self, kept := v.watches[v.own].number(), 0
	for _, n := range members {
		if n != self && v.keep(n, keptBit|pinnedBit) {
			kept++
		}
		if kept == entity.MaxPinned {
			return
		}
	}
}
