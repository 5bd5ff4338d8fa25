// Package regions decides which gateway serves which part of the world, so that a gateway need follow only the
// surroundings of its own players. It does no I/O.
//
// Gateways count their players (census.go). The balancer's [Planner] turns that into a plan, which session reads to
// place a login, and a gateway to find the players who belong elsewhere (this file). A plan only saves work: any
// gateway can serve any player, so one that is stale, wrong or missing breaks nothing.
package regions

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// Interval is the time from one plan to the next, and Life how long a plan or a census counts after it has come.
	Interval = 500 * time.Millisecond
	Life     = 3 * time.Second

	// overlap is how many metres a player may go beyond their gateway's region before they are moved.
	// More would make the gateway follow a second row of its neighbour's cells.
	overlap = 16
	// lots is the number of parts into which the players of one cell can be divided.
	lots = 1024
)

// Divides reports whether the plan has regions in a room. Any other room is small, and belongs on one gateway.
func Divides(plan *pb.GatewayPlan, room string) bool {
	return plan.GetRoot() != nil && (room == plan.StartRoom || isLarge(plan, room))
}

func isLarge(plan *pb.GatewayPlan, room string) bool {
	_, found := slices.BinarySearch(plan.GetLargeRooms(), room)
	return found
}

// GatewayAt returns the gateway for a player who stands at a place, or "" if the plan has none for the room.
func GatewayAt(plan *pb.GatewayPlan, room string, position motion.Vec, player string) string {
	if !Divides(plan, room) {
		return plan.GetGatherings()[room]
	}
	return leafAt(plan.Root, room, feed.CellAt(position), lotOf(player))
}

// Destination returns the gateway to which a player of the gateway own should be moved, or "" if they should stay.
func Destination(plan *pb.GatewayPlan, own, room string, position motion.Vec, player string) string {
	if Divides(plan, room) && !isLarge(plan, room) {
		// So few players cost little wherever they are.
		return ""
	}
	planned := GatewayAt(plan, room, position, player)
	if planned == own {
		return ""
	}
	// A crowd that stands on a border is all within the overlap, and could otherwise never be shared.
	if isLarge(plan, room) && !slices.Contains(plan.Crowded, own) {
		for cell := range feed.SpanAround(position, overlap).Cells {
			if leafAt(plan.Root, room, cell, lotOf(player)) == own {
				return ""
			}
		}
	}
	return planned
}

// Successor returns the gateway for a player of the gateway own, which is stopping, or "" if the plan has no other.
func Successor(plan *pb.GatewayPlan, own, room string, position motion.Vec, player string) string {
	others := replaceLeaves(plan.GetRoot(), func(leaf *pb.PlanNode) *pb.PlanNode {
		if leaf.Gateway == own {
			return nil
		}
		return leaf
	})
	if others == nil {
		return ""
	}
	if Divides(plan, room) {
		return leafAt(others, room, feed.CellAt(position), lotOf(player))
	}
	// The players of a small room stay together.
	gateways := GatewaysIn(others)
	return gateways[int(lotOf(room))%len(gateways)]
}

func lotOf(player string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(player))
	return hash.Sum32() % lots
}

func leafAt(node *pb.PlanNode, room string, cell feed.Cell, lot uint32) string {
	for node.GetCut() != nil {
		if cmp.Or(compareWithCut(node.Cut, room, cell), cmp.Compare(lot, node.Cut.Lot)) < 0 {
			node = node.Low
		} else {
			node = node.High
		}
	}
	return node.GetGateway()
}

// compareWithCut is negative for a cell on the low side, positive on the high side, and 0 for the cell that the cut names.
func compareWithCut(cut *pb.PlanCut, room string, cell feed.Cell) int {
	line, inLine := lineOf(cell, cut.ByZ)
	return cmp.Or(cmp.Compare(room, cut.Room), cmp.Compare(line, cut.Line), cmp.Compare(inLine, cut.Cell))
}

// lineOf returns the number of a cell's line, and its number in that line.
func lineOf(cell feed.Cell, byZ bool) (line, inLine int32) {
	if byZ {
		return cell.Z, cell.X
	}
	return cell.X, cell.Z
}
