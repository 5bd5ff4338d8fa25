// Package wire encodes what is too frequent for Protocol Buffers: inputs and snapshots.
// docs/protocol.md lays the bytes out.
package wire

import (
	"encoding/binary"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
)

// The versions of the protocol. Each extends the one before, so a gateway speaks them all.
const (
	FirstVersion = 1
	// FilesVersion is the first whose clients fetch files: levels, and large geometries.
	FilesVersion = 2
	// Version is the newest.
	Version = FilesVersion
)

// ProtocolID is the netcode protocol id. It never changes: versions are agreed after connecting.
const ProtocolID uint64 = 0x6873656d61657261 // "areamesh", little-endian

// ErrMalformed is returned for bytes that no encoder here writes.
var ErrMalformed = motioncodec.ErrMalformed

// reader yields zeros after its first failure, so that decoders check once, at the end.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() {
	r.rest = nil
	r.failed = true
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.rest) {
		r.fail()
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte { return r.bytes(1)[0] }

func (r *reader) uint16() uint16 { return binary.LittleEndian.Uint16(r.bytes(2)) }

// unsigned reads a varint no greater than limit.
func (r *reader) unsigned(limit uint64) uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 || value > limit {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

// signed reads a zigzag varint within ±limit.
func (r *reader) signed(limit int64) int64 { return unzigzag(r.unsigned(uint64(limit) * 2)) }

func (r *reader) finish() ([]byte, error) {
	if r.failed {
		return nil, ErrMalformed
	}
	return r.rest, nil
}

func zigzag(x int64) uint64   { return uint64(x<<1 ^ x>>63) }
func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }
