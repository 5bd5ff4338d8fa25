package entity

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// Anyone may fill the first half of an entity. In the second half it notes who added each byte, and
// no sender may have added more than is still free. One sender alone thus stops at three quarters.

// maxShares bounds the senders that an entity remembers. The smallest shares are forgotten.
const maxShares = 32

func (e *Entity) errShareTaken() error {
	return refusal.New(refusal.TooLarge, "this sender has filled its share of the entity's %d KiB, and the rest is kept for others", e.MaxBytes()>>10)
}

// SenderKey names who answers for a message: a player for all that they own, and else the entity.
func SenderKey(from *pb.Sender) string {
	if from.GetOwner() != "" {
		return from.Owner
	}
	// No player id holds this sign.
	return "#" + strconv.FormatUint(from.GetId(), 10)
}

// ChargeTo counts what the running hook adds to its entity against a sender's share.
// The entity itself and its owner have no limit but the entity's.
func (t *Turn) ChargeTo(from *pb.Sender) {
	if from.GetId() != t.self.ID && SenderKey(from) != t.self.Owner {
		t.sender = from
	}
}

// updateShares runs after a hook has changed its entity's size, attachments included.
func (t *Turn) updateShares(before, after int) {
	unsharedBytes := t.self.MaxBytes() / 2
	growth := max(after, unsharedBytes) - max(before, unsharedBytes)
	switch {
	case after <= unsharedBytes:
		t.self.Shares = nil
	case growth < 0:
		t.self.Shares = shrinkShares(t.self.Shares, uint32(-growth))
	case growth > 0:
		var key string
		if t.sender != nil {
			key = SenderKey(t.sender)
		}
		shares, held := growShare(t.self.Shares, key, uint32(growth))
		// A sender's first message needs only to fit.
		if key != "" && held > 0 && int(held)+growth > t.self.MaxBytes()-after {
			t.Fail(t.self.errShareTaken())
		}
		t.self.Shares = shares
	}
}

// growShare returns a new list, and what the sender held in the old one.
func growShare(shares []*pb.Share, sender string, bytes uint32) (grown []*pb.Share, held uint32) {
	for _, share := range shares {
		if share.Sender == sender {
			held = share.Bytes
		} else {
			grown = append(grown, share)
		}
	}
	grown = append(grown, &pb.Share{Sender: sender, Bytes: held + bytes})
	slices.SortStableFunc(grown, func(a, b *pb.Share) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return grown[max(0, len(grown)-maxShares):], held
}

// shrinkShares credits freed bytes to the smallest shares first, since whose they were is not known.
// So what modest senders add and the entity uses up never frees room for a greedy one.
func shrinkShares(shares []*pb.Share, freed uint32) (left []*pb.Share) {
	for _, share := range shares {
		credit := min(freed, share.Bytes)
		freed -= credit
		if credit < share.Bytes {
			left = append(left, &pb.Share{Sender: share.Sender, Bytes: share.Bytes - credit})
		}
	}
	return left
}
