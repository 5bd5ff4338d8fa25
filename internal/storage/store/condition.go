package store

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

// State says how far a world's storage can be written to. Of two states, the higher is the one to report.
type State int

const (
	// Sound means that nothing is known to be wrong.
	Sound State = iota
	// Low means that little room is left. Requests and logins are refused, and all else is still saved.
	Low
	// Scarce means that less is left. Journals take only takeovers, and checkpoints, which free space.
	Scarce
	// Silent means that NATS carries messages, but its storage has not answered for longer than an election takes.
	Silent
	// Full means that nothing can be written.
	Full
	// GivenUp means that NATS has stopped storing, and will not go on until it is restarted.
	GivenUp
	// Alarm means that NATS no longer holds the world as this process knew it.
	Alarm
)

var stateNames = [...]string{"sound", "low", "scarce", "silent", "full", "given_up", "alarm"}

func (s State) String() string { return stateNames[s] }

// States yields every state, from Sound up.
func States(yield func(State) bool) {
	for s := range State(len(stateNames)) {
		if !yield(s) {
			return
		}
	}
}

// LacksRoom reports whether making room ends the state.
func (s State) LacksRoom() bool { return s == Low || s == Scarce || s == Full }

var (
	refusedFull    = refusal.New(refusal.StorageFull, "the world's storage is full, so nothing can be changed just now")
	refusedSilent  = refusal.New(refusal.Unavailable, "the world's storage does not answer")
	refusedGivenUp = refusal.New(refusal.Unavailable, "the world's storage has given up, and needs an operator to restart it")
	refusedAlarm   = refusal.New(refusal.Unavailable, "the world's storage has raised an alarm, and needs an operator")
)

// Refusal is what players are told, or nil for Sound. Unlike a Condition's reason, it names no server.
func (s State) Refusal() *refusal.Error {
	switch {
	case s.LacksRoom():
		return refusedFull
	case s == Silent:
		return refusedSilent
	case s == GivenUp:
		return refusedGivenUp
	case s == Alarm:
		return refusedAlarm
	}
	return nil
}

// Condition is a state, with a sentence for operators. The zero value is Sound.
type Condition struct {
	State  State
	Reason string
}

// Worse returns the condition with the higher state, and c if there is none.
func (c Condition) Worse(other Condition) Condition {
	if other.State > c.State {
		return other
	}
	return c
}

// Shortage returns the condition of storage that lacks room. cause says where.
func Shortage(state State, cause string) Condition {
	if state == Full {
		return Condition{state, "storage is full: " + cause}
	}
	return Condition{state, "storage is nearly full: " + cause}
}

// RoomState says what follows from the room that is left, given the margin that is to be kept and the state so far.
// Leaving Low takes more room than entering it, so that a world does not go to and fro with every write.
func RoomState(free, margin int64, before State) State {
	switch {
	case free < margin/2:
		return Scarce
	case free < margin || before != Sound && free < margin+margin/8:
		return Low
	}
	return Sound
}

// MiB writes a size for people.
func MiB(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
