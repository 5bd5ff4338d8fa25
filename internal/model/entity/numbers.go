package entity

// clockShift makes room in a number, below the millisecond in which it was taken, for a count.
const clockShift = 10

// NextNumber returns a number above all that the entity has taken, for a letter, a journey or an update of an index.
// It follows the clock, so that an entity whose count was lost in a failover does not repeat one.
func (e *Entity) NextNumber(unixMs int64) uint64 {
	e.LastLetter = max(e.LastLetter+1, uint64(unixMs)<<clockShift)
	return e.LastLetter
}

// TimeOfNumber returns about when a number was taken, in Unix milliseconds.
func TimeOfNumber(number uint64) int64 { return int64(number >> clockShift) }
