package wire

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Resolutions of a track.
const (
	centimetre   = 0.01
	velocityUnit = 4    // centimetres a second
	angleSteps   = 1024 // per turn
	// maxTrackAge keeps prediction within integers that JavaScript holds exactly.
	maxTrackAge = 1 << 24
	// stepsPerTwoRadians turns a change of yaw into the tangent of its half, nearly.
	stepsPerTwoRadians = 326
)

// Track is an entity's quantised motion at one tick. Both ends extend it by its velocity, so
// nothing is sent while that stays right.
type Track struct {
	Tick      uint64
	Position  [3]int32
	Velocity  [3]int32
	Angles    [3]uint16 // yaw, pitch, roll
	Stance    uint8
	Teleports uint8
}

// NewTrack quantises a position, velocity and packed pose.
func NewTrack(tick uint64, position, velocity motion.Vec, pose uint64) Track {
	angle := func(shift uint) uint16 { return (uint16(pose>>shift) + 32) >> 6 }
	return Track{
		Tick:     tick,
		Position: quantise(position, 1/centimetre),
		Velocity: quantise(velocity, 1/(centimetre*velocityUnit)),
		Angles:   [3]uint16{angle(0), angle(16), angle(32)},
		Stance:   uint8(pose >> 48), Teleports: uint8(pose >> 56),
	}
}

func quantise(v motion.Vec, scale float64) [3]int32 {
	return [3]int32{int32(math.Floor(v.X*scale + 0.5)), int32(math.Floor(v.Y*scale + 0.5)), int32(math.Floor(v.Z*scale + 0.5))}
}

// Moving reports whether the track has a velocity.
func (t *Track) Moving() bool { return t.Velocity != [3]int32{} }

// At returns the position that the track gives for a tick, in metres.
func (t *Track) At(tick float64, tickRate int) motion.Vec {
	k := (tick - float64(t.Tick)) * velocityUnit / float64(tickRate)
	axis := func(i int) float64 { return (float64(t.Position[i]) + float64(t.Velocity[i])*k) * centimetre }
	return motion.Vec{X: axis(0), Y: axis(1), Z: axis(2)}
}

// State returns the whole motion that the track gives for a tick.
func (t *Track) State(tick float64, tickRate int) motion.State {
	const unit = centimetre * velocityUnit
	return motion.State{
		Position: t.At(tick, tickRate),
		Velocity: motion.Vec{X: float64(t.Velocity[0]) * unit, Y: float64(t.Velocity[1]) * unit, Z: float64(t.Velocity[2]) * unit},
		Yaw:      motion.UnpackAngle(t.Angles[0] << 6), Pitch: motion.UnpackAngle(t.Angles[1] << 6), Roll: motion.UnpackAngle(t.Angles[2] << 6),
		Stance: motion.Stance(t.Stance), Teleports: t.Teleports,
	}
}

// predict is the track's position on one axis at a later tick, in whole centimetres.
func (t *Track) predict(axis int, tick uint64, tickRate int) int32 {
	ticks := min(max(int64(tick-t.Tick), 0), maxTrackAge)
	return t.Position[axis] + divide(int64(t.Velocity[axis])*velocityUnit*ticks, int64(tickRate))
}

// turned is the track's x and z velocity after its yaw changed by that many steps, since
// walkers go where they face. The rotation is rational, so every language rounds it alike.
func (t *Track) turned(steps int64) (x, z int32) {
	const k = stepsPerTwoRadians
	cos, sin, scale := k*k-steps*steps, 2*k*steps, k*k+steps*steps
	vx, vz := int64(t.Velocity[0]), int64(t.Velocity[2])
	return divide(vx*cos+vz*sin, scale), divide(vz*cos-vx*sin, scale)
}

// curve is predict for a track that reaches a new velocity. One that is at most half a second
// old is taken to have changed evenly, and an older one at the last moment.
func (t *Track) curve(axis int, next *Track, tickRate int) int32 {
	ticks := int64(next.Tick - t.Tick)
	if ticks < 0 || ticks > int64(tickRate/2) {
		return t.predict(axis, next.Tick, tickRate)
	}
	return t.Position[axis] + divide((int64(t.Velocity[axis])+int64(next.Velocity[axis]))*(velocityUnit/2)*ticks, int64(tickRate))
}

// divide rounds to the nearest integer, and halves upwards.
func divide(a, b int64) int32 { return int32(int64(math.Floor(float64(a)/float64(b) + 0.5))) }

// turnFrom is the shortest change of an angle, in steps.
func (t *Track) turnFrom(base *Track, i int) int64 {
	return int64(int16((t.Angles[i]-base.Angles[i])<<6) >> 6)
}

// Delta is a track encoded against a base, ready to copy into any number of snapshots.
// It leaves out the track's tick.
type Delta struct {
	bits  uint
	bytes [64]byte
}

// Bits is the delta's size.
func (d *Delta) Bits() int { return int(d.bits) }

// Encode sets d to the difference of t from base. A zero base gives the whole track.
func (d *Delta) Encode(base, t *Track, tickRate int) {
	w := NewBitWriter(d.bytes[:0])
	position := func(i int) int64 { return int64(t.Position[i] - base.curve(i, t, tickRate)) }
	velocity := func(i int) int64 { return int64(t.Velocity[i] - base.Velocity[i]) }
	angle := func(i int) int64 { return t.turnFrom(base, i) }
	if w.Bool(velocity(0) != 0 || velocity(2) != 0 || angle(0) != 0) {
		x, z := base.turned(angle(0))
		w.Signed(angle(0), 4)
		w.Signed(int64(t.Velocity[0]-x), 0)
		w.Signed(int64(t.Velocity[2]-z), 0)
	}
	w.Signed(position(0), 1)
	w.Signed(position(2), 1)
	vertical := position(1) != 0 || velocity(1) != 0
	tilted := angle(1) != 0 || angle(2) != 0
	flagged := t.Stance != base.Stance || t.Teleports != base.Teleports
	if w.Bool(vertical || tilted || flagged) {
		if w.Bool(vertical) {
			w.Signed(velocity(1), 3)
			w.Signed(position(1), 1)
		}
		if w.Bool(tilted) {
			w.Signed(angle(1), 2)
			w.Signed(angle(2), 0)
		}
		if w.Bool(flagged) {
			w.Write(uint64(t.Stance)|uint64(t.Teleports)<<8, 16)
		}
	}
	d.bits = uint(w.Len())
	littleEndian.PutUint64(d.bytes[len(w.bytes):], w.pending)
}

func (d *Delta) writeTo(w *BitWriter) {
	for i, left := 0, d.bits; left > 0; i++ {
		n := min(left, 64)
		w.Write(littleEndian.Uint64(d.bytes[i*8:]), n)
		left -= n
	}
}

func (r *bitReader) track(base *Track, tick uint64, tickRate int) Track {
	t := *base
	t.Tick = tick
	t.Position[1] = base.predict(1, tick, tickRate)
	place := func(axis int) { t.Position[axis] = base.curve(axis, &t, tickRate) + int32(r.signed(1)) }
	turn := func(i int, k uint) { t.Angles[i] = (t.Angles[i] + uint16(r.signed(k))) % angleSteps }
	if r.bool() {
		turn(0, 4)
		x, z := base.turned(t.turnFrom(base, 0))
		t.Velocity[0] = x + int32(r.signed(0))
		t.Velocity[2] = z + int32(r.signed(0))
	}
	place(0)
	place(2)
	if !r.bool() {
		return t
	}
	if r.bool() {
		t.Velocity[1] += int32(r.signed(3))
		place(1)
	}
	if r.bool() {
		turn(1, 2)
		turn(2, 0)
	}
	if r.bool() {
		t.Stance = uint8(r.read(8))
		t.Teleports = uint8(r.read(8))
	}
	return t
}

// AppendTrack encodes a whole track with its tick, as entity_enter carries it.
func AppendTrack(dst []byte, t *Track) []byte {
	var d Delta
	d.Encode(&Track{}, t, 1)
	w := NewBitWriter(dst)
	w.Unsigned(t.Tick, 20)
	d.writeTo(&w)
	return w.Bytes()
}

// ReadTrack is the inverse of AppendTrack.
func ReadTrack(src []byte) (Track, error) {
	r := bitReader{bytes: src}
	t := r.track(&Track{}, r.unsigned(20), 1)
	if r.failed {
		return Track{}, ErrMalformed
	}
	return t, nil
}
