package holder

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// Digest hashes the holder's entities, tickets, extension and waiting letters, and changes nothing.
// each gets every entity's own digest, in an order that a replay repeats.
func (h *Holder) Digest(each func(e *entity.Entity, digest uint64)) uint64 {
	var whole xxhash.Digest
	var word [8]byte
	whole.Reset()
	// A changed rule often shows first in a letter, so letters count towards their senders.
	rest, sent := h.Journal.newEntry(), map[uint64][]byte{}
	for _, l := range h.Mail.letters {
		rest.Letters = append(rest.Letters, l.Letter)
		sent[l.From.GetId()] = append(sent[l.From.GetId()], saved.Marshal(l.Letter)...)
	}
	for _, r := range h.ordered {
		h.Pace.Item()
		// Filling the cache would make a recorded holder behave unlike any other.
		var encoded []byte
		if r.encoded != nil {
			encoded = r.encoded.Encoded
		} else {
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
