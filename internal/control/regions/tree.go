package regions

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// The functions of this file never change a node. They return the same one if they have nothing to change in it.

// GatewaysIn lists the gateways of a tree, from low to high.
func GatewaysIn(node *pb.PlanNode) []string {
	switch {
	case node == nil:
		return nil
	case node.Cut == nil:
		return []string{node.Gateway}
	}
	return append(GatewaysIn(node.Low), GatewaysIn(node.High)...)
}

// visitRegions calls visit with each gateway of a tree, and the groups in its region.
func visitRegions(node *pb.PlanNode, groups []group, visit func(gateway string, groups []group)) {
	if node.Cut == nil {
		visit(node.Gateway, groups)
		return
	}
	low, high := divide(groups, node.Cut)
	visitRegions(node.Low, low, visit)
	visitRegions(node.High, high, visit)
}

// replaceLeaves puts what replace returns in the place of each gateway. With nil, the other side of its cut gets that region.
func replaceLeaves(node *pb.PlanNode, replace func(leaf *pb.PlanNode) *pb.PlanNode) *pb.PlanNode {
	switch {
	case node == nil:
		return nil
	case node.Cut == nil:
		return replace(node)
	}
	low, high := replaceLeaves(node.Low, replace), replaceLeaves(node.High, replace)
	if low == nil || high == nil {
		return cmp.Or(low, high)
	}
	return withSides(node, node.Cut, low, high)
}

func withSides(node *pb.PlanNode, cut *pb.PlanCut, low, high *pb.PlanNode) *pb.PlanNode {
	if cut == node.Cut && low == node.Low && high == node.High {
		return node
	}
	return &pb.PlanNode{Cut: cut, Low: low, High: high}
}

// bisect gives each of one or more gateways an equal part of the groups.
func (r *round) bisect(gateways []string, groups []group) *pb.PlanNode {
	if len(gateways) == 1 {
		return &pb.PlanNode{Gateway: gateways[0]}
	}
	half := len(gateways) / 2
	wanted := playersIn(groups) * float64(half) / float64(len(gateways))
	cut := cutAfter(groups, cutsByZ(groups, wanted), wanted, r.slack(wanted))
	low, high := divide(groups, cut)
	return &pb.PlanNode{Cut: cut, Low: r.bisect(gateways[:half], low), High: r.bisect(gateways[half:], high)}
}

// freshTree divides the world from nothing, and gives each region to the gateway that has most of its players already.
func (r *round) freshTree() *pb.PlanNode {
	tree := r.bisect(r.ids, r.groups)
	type pairing struct{ region, gateway string }
	served := map[pairing]float64{}
	visitRegions(tree, r.groups, func(region string, groups []group) {
		for _, gateway := range r.ids {
			served[pairing{region, gateway}] = 0
		}
		for _, g := range groups {
			if g.gateway != "" {
				served[pairing{region, g.gateway}] += g.players
			}
		}
	})
	mostServedFirst := func(a, b pairing) int {
		return cmp.Or(cmp.Compare(served[b], served[a]), cmp.Compare(a.region, b.region), cmp.Compare(a.gateway, b.gateway))
	}
	gatewayOf, taken := map[string]string{}, map[string]bool{}
	for _, p := range slices.SortedFunc(maps.Keys(served), mostServedFirst) {
		if gatewayOf[p.region] == "" && !taken[p.gateway] {
			gatewayOf[p.region] = p.gateway
			taken[p.gateway] = true
		}
	}
	return replaceLeaves(tree, func(leaf *pb.PlanNode) *pb.PlanNode { return &pb.PlanNode{Gateway: gatewayOf[leaf.Gateway]} })
}

// withPresentGateways takes the gateways that have gone out of a tree, and puts the new ones in.
// A new one gets the region of one that has gone, or else half of the region that is most over its share.
func (r *round) withPresentGateways(tree *pb.PlanNode) *pb.PlanNode {
	planned := GatewaysIn(tree)
	newcomers := slices.DeleteFunc(slices.Clone(r.ids), func(id string) bool { return slices.Contains(planned, id) })
	tree = replaceLeaves(tree, func(leaf *pb.PlanNode) *pb.PlanNode {
		if r.loads[leaf.Gateway] != nil {
			return leaf
		}
		if len(newcomers) == 0 {
			return nil
		}
		successor := &pb.PlanNode{Gateway: newcomers[0]}
		newcomers = newcomers[1:]
		return successor
	})
	for _, newcomer := range newcomers {
		tree = r.withNewcomer(tree, newcomer)
	}
	return tree
}

func (r *round) withNewcomer(tree *pb.PlanNode, newcomer string) *pb.PlanNode {
	var fullest string
	var itsGroups []group
	mostExcess := math.Inf(-1)
	visitRegions(tree, r.groups, func(gateway string, groups []group) {
		if excess := playersIn(groups) - r.loads[gateway].share(); excess > mostExcess {
			fullest, itsGroups, mostExcess = gateway, groups, excess
		}
	})
	return replaceLeaves(tree, func(leaf *pb.PlanNode) *pb.PlanNode {
		if leaf.Gateway != fullest {
			return leaf
		}
		return r.bisect([]string{fullest, newcomer}, itsGroups)
	})
}

// evenOut moves cuts only where some region under them is well off its share, and of those only the ones that are themselves off.
func (r *round) evenOut(node *pb.PlanNode, groups []group) *pb.PlanNode {
	even := true
	visitRegions(node, groups, func(gateway string, groups []group) {
		even = even && !r.isOff([]string{gateway}, playersIn(groups), tolerance)
	})
	if even || node.Cut == nil {
		return node
	}
	cut := node.Cut
	low, high := divide(groups, cut)
	lowGateways, highGateways := GatewaysIn(node.Low), GatewaysIn(node.High)
	if r.isOff(lowGateways, playersIn(low), tolerance/2) || r.isOff(highGateways, playersIn(high), tolerance/2) {
		players := playersIn(groups)
		wanted := players * r.partOf(lowGateways, highGateways)
		slack := r.slack(min(wanted, players-wanted))
		if math.Abs(playersIn(low)-wanted) > slack {
			cut = cutAfter(groups, cut.ByZ, wanted, slack)
			low, high = divide(groups, cut)
		}
	}
	return withSides(node, cut, r.evenOut(node.Low, low), r.evenOut(node.High, high))
}

// followed estimates what a tree costs: the players that its gateways follow, in their regions and one cell beyond.
func followed(tree *pb.PlanNode, all []group) (players float64) {
	type place struct {
		room string
		cell feed.Cell
	}
	inCell := map[place]float64{}
	for _, g := range all {
		inCell[place{g.room, g.cell}] += g.players
	}
	visitRegions(tree, all, func(_ string, groups []group) {
		seen := map[place]bool{}
		for _, g := range groups {
			around := feed.Span{Low: feed.Cell{X: g.cell.X - 1, Z: g.cell.Z - 1}, High: feed.Cell{X: g.cell.X + 1, Z: g.cell.Z + 1}}
			for cell := range around.Cells {
				if p := (place{g.room, cell}); !seen[p] {
					seen[p] = true
					players += inCell[p]
				}
			}
		}
	})
	return players
}
