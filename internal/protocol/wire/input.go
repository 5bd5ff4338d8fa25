package wire

import (
	"encoding/binary"
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// MaxRun bounds the inputs of one run.
	MaxRun = 128
	// MaxSequence bounds input sequences and ticks at what JavaScript counts exactly.
	MaxSequence = 1 << 53
)

// Each input starts with a mask of the fields that differ from the input before it.
const (
	changedForward = 1 << iota
	changedRight
	changedYaw
	changedPitch
	changedFlags
	changedViewTick
	changedButtons
	changedData
)

// Run is a series of inputs with consecutive sequences.
type Run struct {
	First  uint64
	Inputs []motion.Input
}

// AppendRun encodes a run of normalized inputs.
func AppendRun(dst []byte, run Run) []byte {
	dst = binary.AppendUvarint(dst, run.First)
	dst = binary.AppendUvarint(dst, uint64(len(run.Inputs)))
	previous := &motion.Input{}
	for i := range run.Inputs {
		dst = appendInput(dst, previous, &run.Inputs[i])
		previous = &run.Inputs[i]
	}
	return dst
}

func appendInput(dst []byte, was, in *motion.Input) []byte {
	at := len(dst)
	dst = append(dst, 0)
	var mask byte
	if in.Forward != was.Forward {
		mask |= changedForward
		dst = binary.AppendVarint(dst, int64(math.Round(in.Forward*1000)))
	}
	if in.Right != was.Right {
		mask |= changedRight
		dst = binary.AppendVarint(dst, int64(math.Round(in.Right*1000)))
	}
	if in.Yaw != was.Yaw {
		mask |= changedYaw
		dst = binary.LittleEndian.AppendUint16(dst, motion.PackAngle(in.Yaw))
	}
	if in.Pitch != was.Pitch {
		mask |= changedPitch
		dst = binary.LittleEndian.AppendUint16(dst, motion.PackAngle(in.Pitch))
	}
	if in.Jump != was.Jump || in.Sprint != was.Sprint || in.Crouch != was.Crouch || in.Fire != was.Fire {
		mask |= changedFlags
		dst = append(dst, flagsOf(in))
	}
	if in.ViewTick != was.ViewTick {
		mask |= changedViewTick
		dst = binary.AppendVarint(dst, int64((in.ViewTick-was.ViewTick)*256))
	}
	if in.Buttons != was.Buttons {
		mask |= changedButtons
		dst = binary.AppendUvarint(dst, uint64(in.Buttons))
	}
	if in.Data != was.Data {
		mask |= changedData
		dst = append(append(dst, byte(len(in.Data))), in.Data...)
	}
	dst[at] = mask
	return dst
}

func flagsOf(in *motion.Input) (flags byte) {
	for bit, set := range [...]bool{in.Jump, in.Sprint, in.Crouch, in.Fire} {
		if set {
			flags |= 1 << bit
		}
	}
	return flags
}

// ReadRun decodes a run into run, reusing its memory, and returns the bytes after it.
// The inputs come out normalized, whatever was sent.
func ReadRun(src []byte, run *Run) ([]byte, error) { return readRun(src, 0, run) }

func readRun(src []byte, from uint64, run *Run) ([]byte, error) {
	r := reader{rest: src}
	run.First = r.unsigned(MaxSequence)
	run.Inputs = run.Inputs[:0]
	var in motion.Input
	for range r.unsigned(MaxRun) {
		if mask := r.byte(); mask != 0 {
			r.input(mask, &in)
		}
		if run.First != 0 && run.First < from {
			run.First++
		} else {
			run.Inputs = append(run.Inputs, in)
		}
	}
	return r.finish()
}

func (r *reader) input(mask byte, in *motion.Input) {
	if mask&changedForward != 0 {
		in.Forward = r.axis()
	}
	if mask&changedRight != 0 {
		in.Right = r.axis()
	}
	if mask&changedYaw != 0 {
		in.Yaw = motion.UnpackAngle(r.uint16())
	}
	if mask&changedPitch != 0 {
		in.Pitch = motion.UnpackAngle(uint16(min(max(int16(r.uint16()), -16384), 16384)))
	}
	if mask&changedFlags != 0 {
		flags := r.byte()
		in.Jump = flags&1 != 0
		in.Sprint = flags&2 != 0
		in.Crouch = flags&4 != 0
		in.Fire = flags&8 != 0
	}
	if mask&changedViewTick != 0 {
		in.ViewTick = min(max(in.ViewTick+float64(r.signed(1<<52))/256, 0), 1<<44)
	}
	if mask&changedButtons != 0 {
		in.Buttons = uint32(r.unsigned(math.MaxUint32))
	}
	if mask&changedData != 0 {
		in.Data = string(r.bytes(int(r.unsigned(motion.MaxInputData))))
	}
}

func (r *reader) axis() float64 {
	return float64(min(max(r.signed(math.MaxInt32), -1000), 1000)) / 1000
}

// AppendInputs encodes the body of a client's packet.
func AppendInputs(dst []byte, visit uint8, run Run) []byte {
	return AppendRun(append(dst, visit), run)
}

// ReadInputs decodes the body of a client's packet, and leaves out the inputs before sequence from.
func ReadInputs(body []byte, from uint64, run *Run) (visit uint8, err error) {
	if len(body) == 0 {
		return 0, ErrMalformed
	}
	rest, err := readRun(body[1:], from, run)
	// The sequence after the run must be valid too, since a gateway forwards from there.
	if err != nil || len(rest) > 0 || run.First == 0 || run.First+uint64(len(run.Inputs)) > MaxSequence {
		return 0, ErrMalformed
	}
	return body[0], nil
}

// DropInputs removes the oldest n from a queue, and gives back the memory that a stall needed.
func DropInputs[T any](queue []T, n int) []T {
	const usual = 12
	if rest := queue[n:]; cap(queue) > 3*usual && len(rest) <= usual/2 {
		return append(make([]T, 0, usual), rest...)
	}
	return queue[:copy(queue, queue[n:])]
}
