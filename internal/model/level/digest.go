// Package level names the files that a scene's level is cut into, and puts a level together from them.
//
// Each file is named by its SHA-256. One of them, the index, lists the others, so its digest names the whole level.
package level

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
)

// Format is the version of the index and of the files that it names.
const Format = 1

// Digest is the SHA-256 of a file, and its name. In JSON it is a string of hex digits.
type Digest [sha256.Size]byte

// DigestOf names a file.
func DigestOf(data []byte) Digest { return sha256.Sum256(data) }

// ErrDigest says that some text or bytes are not a digest.
var ErrDigest = errors.New("a digest is 32 bytes, written as 64 hex digits in lower case")

// ParseDigest reads what String wrote. It takes no other spelling, so that a file has one name.
func ParseDigest(text string) (Digest, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || hex.EncodeToString(raw) != text {
		return Digest{}, ErrDigest
	}
	return DigestFrom(raw)
}

// DigestFrom reads a digest from a field of a message.
func DigestFrom(raw []byte) (Digest, error) {
	if len(raw) != sha256.Size {
		return Digest{}, ErrDigest
	}
	return Digest(raw), nil
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// IsZero reports whether d names no file.
func (d Digest) IsZero() bool { return d == Digest{} }

// Compare orders digests by their bytes.
func (d Digest) Compare(other Digest) int { return bytes.Compare(d[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	parsed, err := ParseDigest(string(text))
	if err != nil {
		return err
	}
	*d = parsed
	return nil
}

// Files holds the files of any number of levels.
type Files map[Digest][]byte

// Add keeps a file, and returns its name.
func (f Files) Add(data []byte) Digest {
	digest := DigestOf(data)
	f[digest] = data
	return digest
}

// Get returns a file, or nil if it is not there.
func (f Files) Get(digest Digest) []byte { return f[digest] }

// Digests lists the files in order.
func (f Files) Digests() []Digest { return slices.SortedFunc(maps.Keys(f), Digest.Compare) }
