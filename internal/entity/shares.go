package entity

import (
	"strconv"

	"github.com/areamesh/areamesh/internal/pb"
)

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
