package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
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
	// Bans may be set before Start, to the hooks that are quarantined by then.
	Bans *pb.Bans

	area *Area
}

// Load reads an area from its journal, with its clock at tick. It only reads what config points to,
// and calls none of its functions, so any goroutine may run it.
func Load(config Config, journal [][]byte, tick uint64) (*Loaded, error) {
	a := newArea(config, tick)
	last, err := a.core.Load(journal)
	if err != nil {
		return nil, err
	}
	a.clone.restore(last.Room)
	if last.Retired {
		a.retirement.retired = true
		a.retirement.announce()
	}
	for r := range a.residents {
		r.misplaced = a.evacuation.isMisplaced(r)
	}
	// The stored solids have not just appeared.
	a.solids.changes = nil
	for _, p := range a.players.list {
		a.publisher.updateAtOnce(p)
	}
	return &Loaded{Config: config, Journal: journal, Tick: tick, area: a}, nil
}

// Start runs the entities' spawn, upgrade and reload hooks. The recorder may be nil.
func (l *Loaded) Start(recorder Recorder) *Area {
	a := l.area
	a.recorder = recorder
	a.core.Quarantine.Begin(l.Bans)
	if a.shard != nil {
		a.shard.Start()
	}
	// Hooks may spawn and remove, so this walks a copy.
	for _, r := range slices.Collect(a.residents) {
		if !r.Gone && !r.Frozen {
			a.reload(r)
		}
	}
	a.clone.ringOverdueTimers()
	return a
}
