package regions

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// group is some movable players of one cell. Their lots are taken to be spread evenly from firstLot to just under endLot.
type group struct {
	room             string
	cell             feed.Cell
	firstLot, endLot uint32
	players          float64
	// gateway serves them now. It is empty for players who are only expected.
	gateway string
}

func playersIn(groups []group) (players float64) {
	for _, g := range groups {
		players += g.players
	}
	return players
}

// divide returns what lies on each side of a cut.
func divide(groups []group, cut *pb.PlanCut) (low, high []group) {
	for _, g := range groups {
		side := compareWithCut(cut, g.room, g.cell)
		switch {
		case side < 0 || side == 0 && g.endLot <= cut.Lot:
			low = append(low, g)
		case side > 0 || g.firstLot >= cut.Lot:
			high = append(high, g)
		default:
			below, above := g, g
			below.endLot = cut.Lot
			below.players *= float64(cut.Lot-g.firstLot) / float64(g.endLot-g.firstLot)
			above.firstLot = cut.Lot
			above.players -= below.players
			low = append(low, below)
			high = append(high, above)
		}
	}
	return low, high
}

// inOrder returns the groups in the order of a cut, with one for each cell.
func inOrder(groups []group, byZ bool) (merged []group) {
	compare := func(a, b group) int {
		lineA, inLineA := lineOf(a.cell, byZ)
		lineB, inLineB := lineOf(b.cell, byZ)
		return cmp.Or(cmp.Compare(a.room, b.room), cmp.Compare(lineA, lineB), cmp.Compare(inLineA, inLineB))
	}
	for _, g := range slices.SortedFunc(slices.Values(groups), compare) {
		if last := len(merged) - 1; last >= 0 && compare(merged[last], g) == 0 {
			merged[last].players += g.players
		} else {
			merged = append(merged, g)
		}
	}
	return merged
}

// cutAfter returns a cut that has the wanted number of players on its low side, give or take slack.
// Within that it takes the cheapest border: between rooms, else between lines of cells, else between cells.
// Only if there is none does it share a cell's players out.
func cutAfter(groups []group, byZ bool, wanted, slack float64) *pb.PlanCut {
	ordered := inOrder(groups, byZ)
	if len(ordered) == 0 {
		return &pb.PlanCut{ByZ: byZ}
	}
	var best *pb.PlanCut
	bestKind, bestMiss := noBorder, 0.0
	passed := 0.0
	for i := range len(ordered) + 1 {
		// A room that stays whole saves the most, and is worth a less even load.
		miss := math.Abs(passed - wanted)
		if miss <= 2*slack {
			cut, kind := borderBefore(ordered, i, byZ)
			fits := miss <= slack || kind == betweenRooms
			if fits && (kind < bestKind || kind == bestKind && miss < bestMiss) {
				best, bestKind, bestMiss = cut, kind, miss
			}
		}
		if i < len(ordered) {
			passed += ordered[i].players
		}
	}
	if best != nil {
		return best
	}
	g, before := groupHolding(ordered, wanted)
	line, inLine := lineOf(g.cell, byZ)
	lot := g.firstLot + uint32(float64(g.endLot-g.firstLot)*(wanted-before)/g.players)
	return &pb.PlanCut{ByZ: byZ, Room: g.room, Line: line, Cell: inLine, Lot: lot}
}

// borderKind rises with what the gateways on the two sides of a border must both follow.
type borderKind int

const (
	betweenRooms borderKind = iota
	betweenLines
	betweenCells
	noBorder
)

// borderBefore returns the cut that has the first i groups on its low side. It runs through the middle of any gap.
func borderBefore(ordered []group, i int, byZ bool) (*pb.PlanCut, borderKind) {
	if i == len(ordered) {
		return &pb.PlanCut{ByZ: byZ, Room: ordered[i-1].room, Line: math.MaxInt32}, betweenRooms
	}
	cut := &pb.PlanCut{ByZ: byZ, Room: ordered[i].room, Line: math.MinInt32, Cell: math.MinInt32}
	if i == 0 || ordered[i-1].room != cut.Room {
		return cut, betweenRooms
	}
	lowLine, lowInLine := lineOf(ordered[i-1].cell, byZ)
	highLine, highInLine := lineOf(ordered[i].cell, byZ)
	if lowLine != highLine {
		cut.Line = highLine - (highLine-lowLine)/2
		return cut, betweenLines
	}
	cut.Line = highLine
	cut.Cell = highInLine - (highInLine-lowInLine)/2
	return cut, betweenCells
}

// groupHolding returns the group in which a count of players is reached, and the players before it.
func groupHolding(ordered []group, count float64) (g group, before float64) {
	for _, g := range ordered[:len(ordered)-1] {
		if before+g.players > count {
			return g, before
		}
		before += g.players
	}
	return ordered[len(ordered)-1], before
}

// cutsByZ reports whether the room in which a cut after the wanted players falls is spread further along z than along x.
// A cut across the longer side is the shorter one.
func cutsByZ(groups []group, wanted float64) bool {
	if len(groups) == 0 {
		return false
	}
	holding, _ := groupHolding(inOrder(groups, false), wanted)
	inRoom := slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return g.room != holding.room })
	return spread(inRoom, true) > spread(inRoom, false)
}

// spread returns the sum of the players' distances from their middle line.
func spread(groups []group, byZ bool) (distances float64) {
	middle, _ := groupHolding(inOrder(groups, byZ), playersIn(groups)/2)
	middleLine, _ := lineOf(middle.cell, byZ)
	for _, g := range groups {
		line, _ := lineOf(g.cell, byZ)
		distances += float64(g.players * math.Abs(float64(line-middleLine)))
	}
	return distances
}
