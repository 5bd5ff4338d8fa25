package link

import (
	"fmt"
	"sync"
)

// early holds bytes that arrived ahead of a gap, at their offset modulo window.
type early struct {
	data    [window]byte
	present [window / 64]uint64
	count   int
}

// Gaps are brief, so endpoints share these buffers instead of each keeping one.
var earlyPool = sync.Pool{New: func() any { return new(early) }}

func (e *early) put(offset uint64, data []byte) {
	for i, b := range data {
		at := (offset + uint64(i)) % window
		if bit := uint64(1) << (at % 64); e.present[at/64]&bit == 0 {
			e.present[at/64] |= bit
			e.data[at] = b
			e.count++
		}
	}
}

// take removes the run that starts at offset, up to the end of the array.
func (e *early) take(offset uint64) []byte {
	start := offset % window
	at := start
	for ; at < window && e.present[at/64]>>(at%64)&1 != 0; at++ {
		e.present[at/64] &^= 1 << (at % 64)
		e.count--
	}
	return e.data[start:at]
}

// inbox is the receiving half of the reliable stream.
type inbox struct {
	maxMessage int
	deliver    func([]byte)
	next       uint64 // offset of the first byte missing
	early      *early // nil unless there is a gap

	length     uint64 // of the current message, as far as its prefix is read
	prefixSize int
	inMessage  bool
	partial    []byte // grows with what arrives, not with what the prefix claims
	peak       int    // most bytes in partial since the last trim
}

// add takes a segment that ends within the window.
func (in *inbox) add(offset uint64, data []byte) error {
	if offset+uint64(len(data)) <= in.next {
		return nil
	}
	if offset < in.next {
		offset, data = in.next, data[in.next-offset:]
	}
	if in.early == nil {
		if offset == in.next {
			return in.consume(data)
		}
		in.early = earlyPool.Get().(*early)
	}
	in.early.put(offset, data)
	for run := in.early.take(in.next); len(run) > 0; run = in.early.take(in.next) {
		if err := in.consume(run); err != nil {
			return err
		}
	}
	if in.early.count == 0 {
		earlyPool.Put(in.early)
		in.early = nil
	}
	return nil
}

// consume cuts the next bytes of the stream into messages.
func (in *inbox) consume(data []byte) error {
	in.next += uint64(len(data))
	for len(data) > 0 {
		if !in.inMessage {
			if err := in.readPrefix(data[0]); err != nil {
				return err
			}
			data = data[1:]
			if !in.inMessage {
				continue
			}
		}
		n := min(int(in.length)-len(in.partial), len(data))
		message := data[:n:n]
		data = data[n:]
		if n < int(in.length) {
			in.partial = append(in.partial, message...)
			in.peak = max(in.peak, len(in.partial))
			message = in.partial
			if len(message) < int(in.length) {
				break
			}
		}
		in.length = 0
		in.prefixSize = 0
		in.inMessage = false
		in.partial = in.partial[:0]
		in.deliver(message)
	}
	return nil
}

func (in *inbox) readPrefix(b byte) error {
	in.length |= uint64(b&0x7F) << (7 * in.prefixSize)
	in.prefixSize++
	in.inMessage = b < 0x80
	if in.length > uint64(in.maxMessage) {
		return fmt.Errorf("%w: at least %d bytes, and the limit is %d", ErrTooLarge, in.length, in.maxMessage)
	}
	if !in.inMessage && in.prefixSize == maxLengthPrefix {
		return fmt.Errorf("%w: a message's length takes over %d bytes", ErrMalformed, maxLengthPrefix)
	}
	return nil
}

// trim gives back memory that a large message needed and recent ones did not.
func (in *inbox) trim() {
	if cap(in.partial) > max(keptBytes, 4*in.peak) {
		in.partial = append([]byte(nil), in.partial...)
	}
	in.peak = len(in.partial)
}
