package area

import (
	"cmp"
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// An entity remembers the number of each sender's last letter, so that it applies none twice.

const (
	// heardMs is how long it remembers a sender: well past the life of a letter that no outage held up.
	heardMs = 4 * letterMs
	// forgottenSenders stands in the list for all that it has forgotten, with the highest of their numbers.
	forgottenSenders = 0
)

var errTooLate = errors.New("dropped: an outage held it up until the addressee could not tell whether it was a repeat")

func findHeard(heard []*pb.Heard, sender uint64) (index int, found bool) {
	return slices.BinarySearchFunc(heard, sender, func(h *pb.Heard, id uint64) int { return cmp.Compare(h.From, id) })
}

func lastHeard(heard []*pb.Heard, sender uint64) (number uint64, known bool) {
	if i, found := findHeard(heard, sender); found {
		return heard[i].Number, true
	}
	return 0, false
}

func (a *Area) noteHeard(r *resident, l *pb.Letter) {
	r.encoded = nil
	heard := &pb.Heard{From: l.From.Id, Number: l.Number, AtUnixMs: a.time()}
	i, known := findHeard(r.Heard, l.From.Id)
	if known {
		heard.ProtoReflect().SetUnknown(r.Heard[i].ProtoReflect().GetUnknown())
		r.Heard[i] = heard
		return
	}
	var forgotten uint64
	r.Heard = slices.DeleteFunc(slices.Insert(r.Heard, i, heard), func(h *pb.Heard) bool {
		old := h.From == forgottenSenders || a.waitedMs(h.AtUnixMs) > heardMs
		if old {
			forgotten = max(forgotten, h.Number)
		}
		return old
	})
	if forgotten != 0 {
		r.Heard = slices.Insert(r.Heard, 0, &pb.Heard{From: forgottenSenders, Number: forgotten})
	}
}
