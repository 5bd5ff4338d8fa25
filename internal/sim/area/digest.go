package area

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// Digest hashes the area's entities, tickets, room and waiting letters, and changes nothing.
// each gets every entity's own digest, in an order that a replay repeats.
func (a *Area) Digest(each func(e *entity.Entity, digest uint64)) uint64 {
	var whole xxhash.Digest
	var word [8]byte
	whole.Reset()
	// A changed rule often shows first in a letter, so letters count towards their senders.
	rest, sent := a.newEntry(), map[uint64][]byte{}
	for _, l := range a.letters {
		rest.Letters = append(rest.Letters, l.Letter)
		sent[l.From.GetId()] = append(sent[l.From.GetId()], saved.Marshal(l.Letter)...)
	}
	for _, r := range a.roster {
		// Filling the cache would make a recorded area behave unlike any other.
		encoded := r.encoded
		if encoded == nil {
			encoded = r.Encode()
		}
		digest := xxhash.Sum64(encoded)
		if letters := sent[r.ID]; letters != nil {
			digest ^= xxhash.Sum64(letters)
		}
		each(r.Entity, digest)
		_, _ = whole.Write(binary.LittleEndian.AppendUint64(word[:0], digest))
	}
	_, _ = whole.Write(saved.Marshal(rest))
	return whole.Sum64()
}
