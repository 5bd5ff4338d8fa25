package area

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// Restore is Load and then Start, with no recorder.
func Restore(config Config, journal [][]byte, tick uint64) (*Area, error) {
	loaded, err := Load(config, journal, tick)
	if err != nil {
		return nil, err
	}
	return loaded.Start(nil), nil
}

// Loaded is an area that has been read from its journal, and has yet to run any game code.
type Loaded struct {
	// These are what Load was given.
	Config  Config
	Journal [][]byte
	Tick    uint64

	area *Area
}

// Load reads an area from its journal, with its clock at tick. It only reads what config points to,
// and calls none of its functions, so any goroutine may run it.
func Load(config Config, payloads [][]byte, tick uint64) (*Loaded, error) {
	if len(payloads) == 0 {
		return nil, errors.New("the journal has no checkpoint")
	}
	stored, err := saved.Replay(payloads)
	if err != nil {
		return nil, err
	}
	a := newArea(config)
	a.tick, a.balance = tick, stored.Last.GetBalance()
	a.room = stored.Last.Room
	a.retired = stored.Last.Retired
	a.unknown = stored.Last.ProtoReflect().GetUnknown()
	a.effects.RoomChanged = a.room != nil
	a.effects.Retired = a.retired
	for i, payload := range payloads {
		a.countEntry(payload, i == 0)
	}
	ids := slices.Sorted(maps.Keys(stored.Entities))
	// Keeping the stored form spares the first checkpoint from encoding every entity. It also keeps
	// an escrow as it was, though adding an entity fits it to this host's rules.
	for _, id := range ids {
		a.add(stored.Entities[id]).encoded = stored.Encoded[id]
	}
	for _, r := range a.roster {
		r.stray = a.isStray(r)
	}
	for _, p := range a.players {
		p.link.fresh = true
		a.freshPlayers = true
	}
	if err := errors.Join(a.restoreLetters(stored.Last), a.restoreTickets(stored.Last)); err != nil {
		return nil, err
	}
	return &Loaded{Config: config, Journal: payloads, Tick: tick, area: a}, nil
}

// Start runs the entities' spawn, upgrade and reload hooks. The recorder may be nil.
func (l *Loaded) Start(recorder Recorder) *Area {
	a := l.area
	a.recorder = recorder
	for _, r := range slices.Clone(a.roster) {
		if !r.gone && !r.frozen {
			a.reload(r)
		}
	}
	return a
}

func (a *Area) restoreLetters(last *pb.Entry) error {
	if desk, err := entity.Decode(last.Desk); err == nil {
		a.desk.Heard = desk.Heard
		a.desk.LastLetter = desk.LastLetter
		a.desk.Unknown = desk.Unknown
	}
	for _, letter := range last.Letters {
		if letter.From == nil {
			return fmt.Errorf("the journal's message %q has no sender", letter.Name)
		}
		a.post(letter, true)
	}
	return nil
}
