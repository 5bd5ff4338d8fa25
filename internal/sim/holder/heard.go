package holder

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

func (po *PostOffice) noteHeard(r *Resident, l *pb.Letter) {
	h := po.holder
	e := r.Edit()
	heard := &pb.Heard{From: l.From.Id, Number: l.Number, AtUnixMs: h.Clock.UnixMs()}
	i, known := findHeard(e.Heard, l.From.Id)
	if known {
		heard.ProtoReflect().SetUnknown(e.Heard[i].ProtoReflect().GetUnknown())
		e.Heard[i] = heard
		return
	}
	var forgotten uint64
	e.Heard = slices.DeleteFunc(slices.Insert(e.Heard, i, heard), func(other *pb.Heard) bool {
		old := other.From == forgottenSenders || h.Clock.WaitedMs(other.AtUnixMs) > heardMs
		if old {
			forgotten = max(forgotten, other.Number)
		}
		return old
	})
	if forgotten != 0 {
		e.Heard = slices.Insert(e.Heard, 0, &pb.Heard{From: forgottenSenders, Number: forgotten})
	}
}
