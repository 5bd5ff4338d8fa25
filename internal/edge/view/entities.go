package view

import "github.com/areamesh/areamesh/pkg/motion"

// number is an entity's index in its room's entityTable. 0 belongs to no entity.
type number uint32

// entityTable holds what the viewers of a room share of its entities, in arrays by number. The arrays are apart because
// every look reads the stamps of all that is in view, a refresh the places of all that is around, and only news needs the rest.
type entityTable struct {
	// clock counts the changes that some viewer must look at.
	clock uint64
	// stamps holds the clock at an entity's last change, for each tier.
	stamps  [][tiers]uint64
	places  []place
	motions []sharedMotion
	// heardAt is the tick of the feed's last word on an entity's motion, or 0 once Sweep has nothing more to do for it.
	heardAt []uint64
	// movedAt is the tick at which a restless entity was last known to change its place.
	movedAt []uint64
	shared  []*sharedEntity
	free    []number
	// mark stands for the present refresh.
	mark uint16
}

// place is all that decides whether an entity is in sight.
type place struct {
	position motion.Vec
	// If mark is the table's, the viewer that is refreshing has the entity in that slot.
	mark, slot uint16
	flags      flags
}

type flags uint16

const (
	// gone is set once the mirror has lost the entity.
	gone flags = 1 << iota
	// headerChanged is set once the audience or the owner has changed.
	headerChanged
	// restricted is set if it has an audience.
	restricted
	everywhere
	placeless
	player
	// restless is set from a move until it has been at rest for restSeconds.
	restless
	// inCrowd is set if it counts towards the tiers and the limit of a view.
	inCrowd
	// held is set while the number is on the room's list of tracks that the slow tier has yet to get.
	held
)

// is reports whether the place has any of some flags.
func (p *place) is(any flags) bool { return p.flags&any != 0 }

func (p *place) set(some flags, on bool) {
	p.flags &^= some
	if on {
		p.flags |= some
	}
}

func newEntityTable() (t entityTable) {
	t.grow()
	return t
}

func (t *entityTable) grow() number {
	t.stamps = append(t.stamps, [tiers]uint64{})
	t.places = append(t.places, place{})
	t.motions = append(t.motions, sharedMotion{})
	t.heardAt = append(t.heardAt, 0)
	t.movedAt = append(t.movedAt, 0)
	t.shared = append(t.shared, nil)
	return number(len(t.shared) - 1)
}

// add gives an entity a number, which it keeps until the caller and every viewer have let go of it.
func (t *entityTable) add(s *sharedEntity) (n number) {
	if last := len(t.free) - 1; last >= 0 {
		n = t.free[last]
		t.free = t.free[:last]
	} else {
		n = t.grow()
	}
	s.holders = 1
	t.shared[n] = s
	return n
}

// letGo ends one hold on a number.
func (t *entityTable) letGo(n number) {
	s := t.shared[n]
	s.holders--
	if s.holders > 0 {
		return
	}
	t.shared[n] = nil
	t.motions[n] = sharedMotion{}
	t.places[n] = place{flags: t.places[n].flags & held}
	t.free = append(t.free, n)
}

// touch makes every viewer of an entity look at it again.
func (t *entityTable) touch(n number) {
	t.clock++
	t.stamps[n] = [tiers]uint64{t.clock, t.clock}
}

// touchTier does that for those who have it in one tier.
func (t *entityTable) touchTier(n number, in tier) {
	t.clock++
	t.stamps[n][in] = t.clock
}

// nextMark takes a mark that no place has.
func (t *entityTable) nextMark() {
	t.mark++
	if t.mark == 0 {
		for i := range t.places {
			t.places[i].mark = 0
		}
		t.mark++
	}
}
