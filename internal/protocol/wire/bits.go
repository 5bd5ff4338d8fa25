package wire

import (
	"encoding/binary"
	"math/bits"
)

// BitWriter packs values from the lowest bit of each byte upwards.
type BitWriter struct {
	bytes   []byte
	pending uint64
	count   uint
}

// NewBitWriter appends to dst.
func NewBitWriter(dst []byte) BitWriter { return BitWriter{bytes: dst} }

// Write appends the low n bits of value, whose other bits must be zero. n is at most 64.
func (w *BitWriter) Write(value uint64, n uint) {
	w.pending |= value << w.count
	if w.count+n < 64 {
		w.count += n
		return
	}
	w.bytes = binary.LittleEndian.AppendUint64(w.bytes, w.pending)
	w.pending = value >> (64 - w.count)
	w.count += n - 64
}

// Bool appends one bit, and returns it.
func (w *BitWriter) Bool(set bool) bool {
	if set {
		w.Write(1, 1)
	} else {
		w.Write(0, 1)
	}
	return set
}

// Unsigned appends an exponential-Golomb code of order k: with x = value + 2^k and n the index of
// its top bit, n − k zeros, a one, and the n bits of x below its top one.
func (w *BitWriter) Unsigned(value uint64, k uint) {
	x := value + 1<<k
	n := uint(bits.Len64(x)) - 1
	zeros := n - k
	if zeros+1+n <= 64 {
		w.Write((x^1<<n)<<(zeros+1)|1<<zeros, zeros+1+n)
		return
	}
	w.Write(1<<zeros, zeros+1)
	w.Write(x^1<<n, n)
}

// Signed appends the zigzag form of value.
func (w *BitWriter) Signed(value int64, k uint) { w.Unsigned(zigzag(value), k) }

// UnsignedBits is how many bits Unsigned writes.
func UnsignedBits(value uint64, k uint) int { return 2*bits.Len64(value+1<<k) - 1 - int(k) }

// Len is the count of bits so far, those of dst included.
func (w *BitWriter) Len() int { return len(w.bytes)*8 + int(w.count) }

// Bytes pads the last byte with zeros and ends the writing.
func (w *BitWriter) Bytes() []byte {
	for shift := uint(0); shift < w.count; shift += 8 {
		w.bytes = append(w.bytes, byte(w.pending>>shift))
	}
	return w.bytes
}

// bitReader yields zeros once it has failed.
type bitReader struct {
	bytes  []byte
	at     uint
	failed bool
}

// peek returns at least the next 57 bits, with zeros past the end.
func (r *bitReader) peek() uint64 {
	rest := r.bytes[r.at/8:]
	if len(rest) >= 8 {
		return binary.LittleEndian.Uint64(rest) >> (r.at % 8)
	}
	var padded [8]byte
	copy(padded[:], rest)
	return binary.LittleEndian.Uint64(padded[:]) >> (r.at % 8)
}

func (r *bitReader) read(n uint) uint64 {
	if r.failed || n > 56 || r.at+n > uint(len(r.bytes))*8 {
		r.failed = true
		return 0
	}
	value := r.peek() & (1<<n - 1)
	r.at += n
	return value
}

func (r *bitReader) bool() bool { return r.read(1) == 1 }

func (r *bitReader) unsigned(k uint) uint64 {
	zeros := uint(bits.TrailingZeros64(r.peek()))
	r.read(zeros + 1)
	low := r.read(zeros + k)
	if r.failed {
		return 0
	}
	return (low | 1<<(zeros+k)) - 1<<k
}

func (r *bitReader) signed(k uint) int64 { return unzigzag(r.unsigned(k)) }
