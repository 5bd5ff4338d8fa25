package journal

import (
	"encoding/binary"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Each message of a journal is one chunk. Numbers are big-endian.
//
//	version  1 byte
//	kind     1 byte
//	epoch    8 bytes
//	index    8 bytes   of the entry; dense, from 0
//	writer   8 bytes   random, so that a writer knows its own chunks
//	chunk    4 bytes   from 0
//	chunks   4 bytes
//	payload  the rest
//
// All versions have this layout. A host of version 1 drops the payload's fields that it does not know,
// so version 2 exists to make such a host refuse the journal. Version 3 is 2 with the payload as an S2 block.
const (
	firstVersion = 1
	plainVersion = 2
	version      = 3
	// shortestPacked is the size below which a payload repeats too little to be worth compressing.
	shortestPacked = 512

	headerBytes = 34
	chunkBytes  = 512 << 10

	maxChunks     = 2048
	maxEntryBytes = maxChunks * chunkBytes
)

type kind uint8

const (
	kindChange kind = iota + 1
	kindCheckpoint
	kindTakeover
)

type header struct {
	kind                 kind
	epoch, index, writer uint64
	chunk, chunks        uint32
}

func (h header) endsEntry() bool { return h.chunk == h.chunks-1 }

// firstEntryIncomplete reports whether a journal that ends with h was left while it was being created.
func (h header) firstEntryIncomplete() bool { return h.index == 0 && !h.endsEntry() }

// nextIndex is the index of an entry that starts after h. An entry that is
// abandoned half-written passes its index on.
func (h header) nextIndex() uint64 {
	if h.endsEntry() {
		return h.index + 1
	}
	return h.index
}

func encode(h header, payload []byte) []byte {
	writtenAs := byte(plainVersion)
	if len(payload) >= shortestPacked {
		if packed := s2.Encode(nil, payload); len(packed) < len(payload) {
			writtenAs = version
			payload = packed
		}
	}
	data := append(make([]byte, 0, headerBytes+len(payload)), writtenAs, byte(h.kind))
	data = binary.BigEndian.AppendUint64(data, h.epoch)
	data = binary.BigEndian.AppendUint64(data, h.index)
	data = binary.BigEndian.AppendUint64(data, h.writer)
	data = binary.BigEndian.AppendUint32(data, h.chunk)
	data = binary.BigEndian.AppendUint32(data, h.chunks)
	return append(data, payload...)
}

func decode(data []byte) (header, []byte, error) {
	if len(data) > 0 && data[0] > version {
		return header{}, nil, fmt.Errorf("%w: a chunk has format %d, but this release reads up to format %d; upgrade areamesh",
			store.ErrNewerFormat, data[0], version)
	}
	if len(data) < headerBytes || data[0] < firstVersion {
		return header{}, nil, fmt.Errorf("%w: a message of %d bytes has no chunk header", ErrDamaged, len(data))
	}
	h := header{
		kind:   kind(data[1]),
		epoch:  binary.BigEndian.Uint64(data[2:]),
		index:  binary.BigEndian.Uint64(data[10:]),
		writer: binary.BigEndian.Uint64(data[18:]),
		chunk:  binary.BigEndian.Uint32(data[26:]),
		chunks: binary.BigEndian.Uint32(data[30:]),
	}
	if h.kind < kindChange || h.kind > kindTakeover || h.chunk >= h.chunks || h.chunks > maxChunks {
		return header{}, nil, fmt.Errorf("%w: chunk %d of %d, of kind %d", ErrDamaged, h.chunk, h.chunks, h.kind)
	}
	if data[0] != version {
		return h, data[headerBytes:], nil
	}
	payload, err := unpack(data[headerBytes:])
	if err != nil {
		return header{}, nil, fmt.Errorf("%w: a compressed chunk: %w", ErrDamaged, err)
	}
	return h, payload, nil
}

func unpack(packed []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(packed); err == nil && size > chunkBytes {
		return nil, fmt.Errorf("it claims to hold %d bytes, and none has more than %d", size, chunkBytes)
	}
	return s2.Decode(nil, packed)
}

// Chunk is one message of a journal, as a watcher sees it.
type Chunk struct {
	// Kind is change, checkpoint or takeover.
	Kind         string
	Epoch, Index uint64
	// Number counts from 0 up to Chunks. Payload is a whole entry only if Chunks is 1.
	Number, Chunks uint32
	Payload        []byte
}

// Inspect reads one message of a journal.
func Inspect(data []byte) (Chunk, error) {
	h, payload, err := decode(data)
	kinds := map[kind]string{kindChange: "change", kindCheckpoint: "checkpoint", kindTakeover: "takeover"}
	return Chunk{kinds[h.kind], h.epoch, h.index, h.chunk, h.chunks, payload}, err
}
