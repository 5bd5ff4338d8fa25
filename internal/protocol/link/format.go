package link

import (
	"encoding/binary"
	"fmt"
	"time"
)

// MaxHeader is the most that Begin appends besides its room. A clean link needs 5.
const MaxHeader = minHeader + 1 + 4

const (
	minHeader    = 5
	flagSegments = 1 << 0
	flagAck      = 1 << 1
	ackSizeShift = 2
	delayShift   = 4
	ackBits      = 32

	delayUnit    = 4 * time.Millisecond
	delayLong    = 15
	delayUnknown = 255

	shortSegmentHeader = 3
	longSegmentHeader  = 5
	offsetMask         = 1<<17 - 1
	segmentMore        = 1 << 17
	lengthShift        = 18
	maxShortLength     = 63
	maxLengthPrefix    = 5

	// An offset lies at most window ahead of the receiver, and at most
	// window + ackBits*maxFresh behind it. Together that fills 17 bits.
	window   = 32 << 10
	maxFresh = 2 << 10
)

var (
	ackSizes = [4]int{0, 1, 2, 4}

	errShortHeader  = fmt.Errorf("%w: header is cut short", ErrMalformed)
	errShortSegment = fmt.Errorf("%w: segment is cut short", ErrMalformed)
)

type header struct {
	sequence uint64
	ack      uint64 // zero if the peer has received nothing
	acked    uint64 // bit i stands for packet ack-i
	delay    byte
	segments bool
}

func appendHeader(dst []byte, sequence uint64, received *arrivals, now time.Duration) []byte {
	var flags, delay, sizeCode byte
	earlier := uint32(received.acked >> 1)
	if received.newest != 0 {
		delay = byte(min(max(0, now-received.newestAt)/delayUnit, delayUnknown))
		for ^earlier>>(8*ackSizes[sizeCode]) != 0 {
			sizeCode++
		}
		flags = flagAck | sizeCode<<ackSizeShift | min(delay, delayLong)<<delayShift
	}
	dst = append(dst, flags)
	dst = binary.LittleEndian.AppendUint16(dst, uint16(sequence))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(received.newest))
	if delay >= delayLong {
		dst = append(dst, delay)
	}
	for i := range ackSizes[sizeCode] {
		dst = append(dst, byte(earlier>>(8*i)))
	}
	return dst
}

func parseHeader(packet []byte, newestReceived, newestSent uint64) (h header, rest []byte, err error) {
	if len(packet) < minHeader {
		return h, nil, errShortHeader
	}
	flags, rest := packet[0], packet[minHeader:]
	h.segments = flags&flagSegments != 0
	h.delay = flags >> delayShift
	if h.delay == delayLong {
		if len(rest) == 0 {
			return h, nil, errShortHeader
		}
		h.delay = rest[0]
		rest = rest[1:]
	}
	size := ackSizes[flags>>ackSizeShift&3]
	if len(rest) < size {
		return h, nil, errShortHeader
	}
	earlier := [4]byte{0xFF, 0xFF, 0xFF, 0xFF}
	copy(earlier[:], rest[:size])
	h.acked = uint64(binary.LittleEndian.Uint32(earlier[:]))<<1 | 1

	sequence := widen(packet[1:], newestReceived)
	if sequence < 1 {
		return h, nil, fmt.Errorf("%w: sequence %d is below 1", ErrMalformed, sequence)
	}
	h.sequence = uint64(sequence)
	if flags&flagAck != 0 {
		ack := widen(packet[3:], newestSent)
		if ack < 1 || uint64(ack) > newestSent {
			return h, nil, fmt.Errorf("%w: acknowledges packet %d, which was never sent", ErrMalformed, ack)
		}
		h.ack = uint64(ack)
	}
	return h, rest[size:], nil
}

// widen returns the number nearest to reference that ends in the 16-bit field.
func widen(field []byte, reference uint64) int64 {
	return int64(reference) + int64(int16(binary.LittleEndian.Uint16(field)-uint16(reference)))
}

type segment struct {
	offset uint64
	data   []byte
	more   bool
}

// segmentSize returns the bytes that a segment with this much data takes.
func segmentSize(length int) int {
	switch {
	case length == 0:
		return 0
	case length <= maxShortLength:
		return shortSegmentHeader + length
	}
	return longSegmentHeader + length
}

// segmentCapacity returns the most data that a segment can hold within room.
func segmentCapacity(room int) int {
	if room <= shortSegmentHeader {
		return 0
	}
	return max(room-longSegmentHeader, min(room-shortSegmentHeader, maxShortLength))
}

func appendSegment(dst []byte, s segment) []byte {
	word := uint32(s.offset & offsetMask)
	if s.more {
		word |= segmentMore
	}
	if len(s.data) <= maxShortLength {
		word |= uint32(len(s.data)) << lengthShift
	}
	dst = append(dst, byte(word), byte(word>>8), byte(word>>16))
	if len(s.data) > maxShortLength {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(len(s.data)))
	}
	return append(dst, s.data...)
}

// parseSegment reads a segment that must end at or before the offset limit.
func parseSegment(b []byte, limit uint64) (s segment, rest []byte, err error) {
	if len(b) < shortSegmentHeader {
		return s, nil, errShortSegment
	}
	word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16
	length, b := word>>lengthShift, b[shortSegmentHeader:]
	if length == 0 {
		if len(b) < 2 {
			return s, nil, errShortSegment
		}
		length, b = uint64(binary.LittleEndian.Uint16(b)), b[2:]
	}
	belowLimit := (limit-1-word)&offsetMask + 1
	switch {
	case length == 0:
		return s, nil, fmt.Errorf("%w: segment is empty", ErrMalformed)
	case length > uint64(len(b)):
		return s, nil, errShortSegment
	case belowLimit > limit || length > belowLimit:
		return s, nil, fmt.Errorf("%w: segment lies outside the window", ErrMalformed)
	}
	return segment{offset: limit - belowLimit, data: b[:length], more: word&segmentMore != 0}, b[length:], nil
}
