// Package protopatch describes an encoded Protocol Buffers message by how it differs from an earlier one.
//
// A patch is a list of steps that write the new bytes from first to last, and then their CRC-32C in 4 bytes:
//
//	uvarint 2n,   varint skip   copy n old bytes, from skip after where the last copy ended
//	uvarint 2n+1, n bytes       write these bytes
//
// So applying one needs no schema, and loses no field that the program does not know. Make uses
// the schema only to find what is worth copying.
package protopatch

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

const (
	checksumBytes = 4
	// maxBytes bounds what a damaged patch can make Apply allocate.
	maxBytes = 64 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrMismatch is returned for a patch that is damaged, or was made for other bytes.
var ErrMismatch = errors.New("the patch is damaged, or was made for another message")

// Apply returns the message that a patch makes of an old one, in new memory.
func Apply(old, patch []byte) ([]byte, error) {
	if len(patch) < checksumBytes {
		return nil, ErrMismatch
	}
	steps, checksum := patch[:len(patch)-checksumBytes], patch[len(patch)-checksumBytes:]
	made := make([]byte, 0, len(old)+len(steps))
	var position int64
	for len(steps) > 0 {
		step, size := binary.Uvarint(steps)
		if size <= 0 || step/2 > uint64(maxBytes-len(made)) {
			return nil, ErrMismatch
		}
		steps = steps[size:]
		length := int64(step / 2)
		if step%2 == 1 {
			if length > int64(len(steps)) {
				return nil, ErrMismatch
			}
			made = append(made, steps[:length]...)
			steps = steps[length:]
			continue
		}
		skip, size := binary.Varint(steps)
		if size <= 0 || skip < -position || skip > int64(len(old))-position-length {
			return nil, ErrMismatch
		}
		steps = steps[size:]
		position += skip + length
		made = append(made, old[position-length:position]...)
	}
	if crc32.Checksum(made, castagnoli) != binary.BigEndian.Uint32(checksum) {
		return nil, ErrMismatch
	}
	return made, nil
}

// shortestCopy is the length below which writing bytes out is no longer than a step that copies them.
const shortestCopy = 4

// writer joins neighbouring steps of one kind into one.
type writer struct {
	old, patch []byte
	// position is where the last copy in the patch ended.
	position int
	// These are not in the patch yet: first the literal, then the copy.
	literal []byte
	copying span
}

// span is a stretch of bytes, from start up to end.
type span struct{ start, end int }

func (s span) of(data []byte) []byte { return data[s.start:s.end] }

func (w *writer) copy(s span) {
	if s.start == s.end {
		return
	}
	if s.start != w.copying.end {
		w.endCopy()
		w.copying.start = s.start
	}
	w.copying.end = s.end
}

func (w *writer) write(data []byte) {
	if len(data) > 0 {
		w.endCopy()
		w.literal = append(w.literal, data...)
	}
}

func (w *writer) endCopy() {
	if copied := w.copying.of(w.old); len(copied) < shortestCopy {
		w.literal = append(w.literal, copied...)
	} else {
		w.endLiteral()
		w.patch = binary.AppendUvarint(w.patch, uint64(2*len(copied)))
		w.patch = binary.AppendVarint(w.patch, int64(w.copying.start-w.position))
		w.position = w.copying.end
	}
	w.copying = span{}
}

func (w *writer) endLiteral() {
	if len(w.literal) > 0 {
		w.patch = binary.AppendUvarint(w.patch, uint64(2*len(w.literal)+1))
		w.patch = append(w.patch, w.literal...)
		w.literal = w.literal[:0]
	}
}

func (w *writer) finish(made []byte) []byte {
	w.endCopy()
	w.endLiteral()
	return binary.BigEndian.AppendUint32(w.patch, crc32.Checksum(made, castagnoli))
}
