package balance

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// Stow leaves a kept room's area without a host, and lists its entities for searches. Like an Assignment,
// it is void at any epoch but the given one. It reports whether it changed the area.
func Stow(area *pb.MapArea, epoch uint64, entities []uint64) bool {
	if !(Assignment{Epoch: epoch}).ApplyTo(area) {
		return false
	}
	area.State = pb.MapArea_STOWED
	// It has run to its end, and brought no host down.
	area.Suspicion = nil
	previous := uint64(0)
	for _, id := range slices.Sorted(slices.Values(entities)) {
		area.StowedEntities = binary.AppendUvarint(area.StowedEntities, id-previous)
		previous = id
	}
	return true
}

// Reopen gives an area to a host if it is stowed, and reports whether it was. The area may be nil.
func Reopen(area *pb.MapArea, host string) bool {
	if area.GetState() != pb.MapArea_STOWED {
		return false
	}
	area.State = pb.MapArea_ACTIVE
	area.Host = host
	area.Epoch++
	area.ReopenedEpoch = area.Epoch
	area.StowedEntities = nil
	return true
}

// IsStowed reports whether a map is that of a kept room which is on no host. It may be nil.
func IsStowed(room *pb.RoomMap) bool {
	return room.GetKept() != nil && room.Areas[0].State == pb.MapArea_STOWED
}

// StowedEntities yields the ids of a stowed area's entities, in order.
func StowedEntities(area *pb.MapArea) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		id := uint64(0)
		for rest := area.StowedEntities; ; {
			gap, size := binary.Uvarint(rest)
			id += gap
			if size <= 0 || !yield(id) {
				return
			}
			rest = rest[size:]
		}
	}
}
