package navmesh

import (
	"cmp"
	"math/bits"
	"slices"
)

// tree finds polygons by place. It is a complete binary tree of bounding rectangles over polygons
// that are sorted along a Z curve. Node 1 is the root, and node i has the children 2i and 2i+1.
type tree struct {
	nodes []rect
	// order has the polygon of each leaf. The leaves are the second half of the nodes.
	order []int32
}

// nowhere touches nothing, and is further from any place than any other place is.
var nowhere = around(point{1e9, 1e9}, 0)

func newTree(polygons []polygon) tree {
	leaves := 1 << bits.Len(uint(len(polygons)))
	t := tree{nodes: make([]rect, 2*leaves), order: make([]int32, len(polygons))}
	keys := make([]uint64, len(polygons))
	for i := range polygons {
		t.order[i] = int32(i)
		keys[i] = zCurve(polygons[i].centre())
	}
	slices.SortFunc(t.order, func(a, b int32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
	for i := len(t.nodes) - 1; i > 0; i-- {
		switch {
		case i >= leaves+len(polygons):
			t.nodes[i] = nowhere
		case i >= leaves:
			t.nodes[i] = polygons[t.order[i-leaves]].rect
		case t.nodes[2*i+1] == nowhere:
			t.nodes[i] = t.nodes[2*i]
		default:
			t.nodes[i] = t.nodes[2*i].union(t.nodes[2*i+1])
		}
	}
	return t
}

// zCurve interleaves the bits of a point's whole metres.
func zCurve(p point) (key uint64) {
	x, z := uint64(p.x+worldSize/2), uint64(p.z+worldSize/2)
	for bit := range bits.Len(worldSize) {
		key |= (x>>bit&1)<<(2*bit) | (z>>bit&1)<<(2*bit+1)
	}
	return key
}

// touching appends the polygons that touch a rectangle.
func (t *tree) touching(r rect, into []int32) []int32 {
	leaves := len(t.nodes) / 2
	for i := 1; ; {
		if t.nodes[i].touches(r) {
			if i < leaves {
				i *= 2
				continue
			}
			into = append(into, t.order[i-leaves])
		}
		// Go up past every second child, and then on to the next sibling.
		i++
		i >>= bits.TrailingZeros(uint(i))
		if i == 1 {
			return into
		}
	}
}

// nearest visits the polygons under a node that may be within a radius of p, nearer ones first.
// visit returns the radius to go on with, and so does nearest.
func (t *tree) nearest(node int, p point, radius float64, visit func(polygon int32) float64) float64 {
	if leaves := len(t.nodes) / 2; node >= leaves {
		return visit(t.order[node-leaves])
	}
	distance := func(node int) float64 { return t.nodes[node].clamp(p).distance(p) }
	first, second := 2*node, 2*node+1
	if distance(second) < distance(first) {
		first, second = second, first
	}
	for _, child := range [...]int{first, second} {
		if distance(child) < radius {
			radius = t.nearest(child, p, radius, visit)
		}
	}
	return radius
}
