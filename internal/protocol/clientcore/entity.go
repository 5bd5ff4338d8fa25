package clientcore

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// keptTracks covers the longest delay at which others are drawn.
const keptTracks = 16

// Entity is an entity in view.
type Entity struct {
	*schemas.EntityEnter
	Traits  map[string]json.RawMessage
	Records map[string]map[string]json.RawMessage
	// tracks is in order of ticks. It is empty for an entity without a place.
	tracks []wire.Track
	late   fade
}

func (r *Replica) enter(enter *schemas.EntityEnter) error {
	if r.Scene == nil || enter.Slot >= wire.MaxSlots {
		return errors.New("an entity entered outside any scene or slot")
	}
	if r.Entities[enter.Entity] != nil || r.slots[enter.Slot] != nil {
		return fmt.Errorf("entity %d or slot %d entered twice", enter.Entity, enter.Slot)
	}
	e := &Entity{EntityEnter: enter, Traits: map[string]json.RawMessage{}, Records: map[string]map[string]json.RawMessage{}}
	// A snapshot may have named the slot while this message was being sent again.
	if track := r.tracks.Latest(enter.Slot); track != nil {
		e.tracks = append(e.tracks, *track)
	} else if len(enter.Track) > 0 {
		track, err := wire.ReadTrack(enter.Track)
		if err != nil {
			return err
		}
		e.tracks = append(e.tracks, track)
	}
	r.Entities[enter.Entity] = e
	r.slots[enter.Slot] = e
	r.solids.follow(e)
	return nil
}

func (r *Replica) edit(id uint64, change func(*Entity)) error {
	e := r.Entities[id]
	if e == nil {
		return fmt.Errorf("entity %d is not in view", id)
	}
	change(e)
	return nil
}

func (r *Replica) leave(id uint64) error {
	return r.edit(id, func(e *Entity) {
		delete(r.Entities, id)
		delete(r.slots, e.Slot)
		r.solids.remove(id)
		r.tracks.Forget(e.Slot)
	})
}

func (e *Entity) applyRecord(change *schemas.Record) {
	rows := e.Records[change.GetName()]
	if rows == nil || change.GetWhole() {
		rows = map[string]json.RawMessage{}
		e.Records[change.GetName()] = rows
	}
	for _, key := range change.GetRemoved() {
		delete(rows, key)
	}
	for _, row := range change.GetRows() {
		rows[row.Key] = row.Value
	}
}

// follow adds a track. If it comes too late to be drawn in its turn, the jump is smoothed.
func (r *Replica) follow(e *Entity, track wire.Track) {
	if n := len(e.tracks); n > 0 && e.tracks[n-1] == track {
		return
	}
	view := r.ViewTick(r.now)
	late := len(e.tracks) > 0 && view > float64(track.Tick)-r.period()
	var before motion.State
	if late {
		before = r.motionAt(e, view)
	}
	for n := len(e.tracks); n > 0 && e.tracks[n-1].Tick >= track.Tick; n-- {
		e.tracks = e.tracks[:n-1]
	}
	for len(e.tracks) == keptTracks || len(e.tracks) > 1 && float64(e.tracks[1].Tick) <= view {
		e.tracks = slices.Delete(e.tracks, 0, 1)
	}
	e.tracks = append(e.tracks, track)
	r.solids.follow(e)
	if late {
		e.late.add(r.now, before, r.motionAt(e, view))
	}
}

func (r *Replica) period() float64 { return float64(r.Scene.TickRate) / float64(r.Scene.SendRate) }

// motionAt follows a track up to the snapshot before the next one, and blends from there.
func (r *Replica) motionAt(e *Entity, tick float64) motion.State {
	rate := int(r.Scene.TickRate)
	i := len(e.tracks) - 1
	for i > 0 && float64(e.tracks[i].Tick) > tick {
		i--
	}
	track := &e.tracks[i]
	tick = max(tick, float64(track.Tick))
	if i == len(e.tracks)-1 {
		return track.State(tick, rate)
	}
	next := &e.tracks[i+1]
	end := float64(next.Tick)
	start := max(float64(track.Tick), end-r.period())
	from := track.State(min(tick, start), rate)
	if tick <= start || next.Teleports != track.Teleports {
		return from
	}
	to, share := next.State(end, rate), (tick-start)/(end-start)
	turn := func(a, b float64) float64 { return a + math.Remainder(b-a, 2*math.Pi)*share }
	from.Position = from.Position.Add(to.Position.Sub(from.Position).Scale(share))
	from.Yaw = turn(from.Yaw, to.Yaw)
	from.Pitch = turn(from.Pitch, to.Pitch)
	from.Roll = turn(from.Roll, to.Roll)
	return from
}

// Placed reports whether the entity has a position.
func (e *Entity) Placed() bool { return len(e.tracks) > 0 }

// Motion returns an entity's motion for drawing now, and as of the newest snapshot.
func (r *Replica) Motion(e *Entity, now time.Duration) (shown, latest motion.State) {
	switch {
	case e.Entity == r.Welcome.GetEntity():
		return r.Shown(now), r.Confirmed
	case !e.Placed():
		return shown, latest
	}
	shown = r.motionAt(e, r.ViewTick(now))
	shown.Position = shown.Position.Add(e.late.at(now))
	return shown, r.Latest(e)
}

// Latest returns another entity's motion as of the newest snapshot.
func (r *Replica) Latest(e *Entity) motion.State {
	if !e.Placed() {
		return motion.State{}
	}
	return e.tracks[len(e.tracks)-1].State(float64(r.Tick), int(r.Scene.TickRate))
}
