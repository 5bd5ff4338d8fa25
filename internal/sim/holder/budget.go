package holder

const (
	// stepsPerSecond is what a holder's scripts may spend before work is put off. Each tick has an equal part of it.
	stepsPerSecond = 24_000_000
	// reservedSteps is what each part of a tick may spend, whatever those before it have.
	reservedSteps = 100_000
)

// Budget counts the steps that scripts take in a tick. Once it is spent, the parts of the tick put off what
// scripted entities have to do, and do it first in a later tick. Steps do not depend on the machine, so a replay puts off the same.
type Budget struct {
	// spent and ofTick are for the whole tick. limit is what spent may come to in the present part.
	spent, ofTick, limit uint64
}

// beginTick forgets the last tick, and the hooks that ran after it.
func (b *Budget) beginTick(tickRate int) {
	*b = Budget{ofTick: stepsPerSecond / uint64(tickRate)}
	b.BeginPart()
}

// BeginPart comes before each part of a tick that can put work off, so that none is starved by the others.
func (b *Budget) BeginPart() { b.limit = max(b.ofTick, b.spent+reservedSteps) }

// PutsOff reports whether a resident's work must wait. Once true, it stays so for the rest of the part, which keeps that work in order.
func (b *Budget) PutsOff(r *Resident) bool { return b.isSpent() && r.Kind.Scripted }

func (b *Budget) isSpent() bool { return b.spent >= b.limit }

// Line holds the residents whose work of one kind the budget has put off, in the order in which it did.
// It is for work that every tick goes through in one order, where the same residents would always be last.
type Line struct {
	waiting []*Resident
	has     map[*Resident]bool
}

// Len counts those who wait.
func (l *Line) Len() int { return len(l.waiting) }

// Join puts a resident at the end, unless it waits already.
func (l *Line) Join(r *Resident) {
	if l.has == nil {
		l.has = map[*Resident]bool{}
	}
	if !l.has[r] {
		l.has[r] = true
		l.waiting = append(l.waiting, r)
	}
}

// Serve takes residents from the front for as long as the budget lasts. One may join again, and is then left for the next call.
func (l *Line) Serve(budget *Budget, work func(*Resident)) {
	for left := len(l.waiting); left > 0 && !budget.isSpent(); left-- {
		r := l.waiting[0]
		l.waiting[0] = nil
		l.waiting = l.waiting[1:]
		delete(l.has, r)
		if !r.Gone && !r.Frozen {
			work(r)
		}
	}
}
