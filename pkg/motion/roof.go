package motion

import (
	"math"
	"slices"
)

// roofWork bounds both how often isOutOfReach looks at an obstacle, and how many heights of the terrain it reads under one.
const roofWork = 1024

// isOutOfReach reports that a point is on top of an obstacle to which no walk leads from the land.
// It says false when in doubt. Such goals are common, since floorOf lifts any place inside an obstacle
// to its roof, and a search would use up all its work to learn that there are no stairs.
func (g *Geometry) isOutOfReach(goal Vec) bool {
	if g.weightless || g.mesh != nil {
		return false
	}
	// tops holds the hulls under the goal, and then those from which one can step or fall onto them.
	var tops []Box
	for _, o := range g.obstacles.near(goal) {
		if o.covers(goal) && sameFloor(o.hull.Max, goal) {
			tops = append(tops, o.hull)
		}
	}
	for block := range g.blocksOver(goal) {
		if hull := block.hull(); sameFloor(hull.Max, goal) {
			tops = append(tops, hull)
		}
	}
	work := roofWork
	for i := 0; i < len(tops); i++ {
		around := tops[i].Grow(maxStride)
		// The stride is a margin for rounding and for slopes.
		lowestStep := tops[i].Max.Y - StepHeight - maxStride
		if g.landMayReach(lowestStep, around) {
			return false
		}
		around.Min.Y = lowestStep
		around.Max.Y = MaxCoordinate
		for o := range g.obstacles.under(around) {
			work--
			if work < 0 {
				return false
			}
			if o.hull.Overlaps(around) && !slices.Contains(tops, o.hull) {
				tops = append(tops, o.hull)
			}
		}
		for block := range g.blocksNear(around) {
			work--
			if work < 0 {
				return false
			}
			if hull := block.hull(); hull.Overlaps(around) && !slices.Contains(tops, hull) {
				tops = append(tops, hull)
			}
		}
	}
	return len(tops) > 0
}

// sidesOfRoof returns, for each wall of the obstacles under a point, the nearest place just outside it.
func (g *Geometry) sidesOfRoof(p Vec) (sides []Vec) {
	for _, o := range g.obstacles.near(p) {
		if o.covers(p) {
			walls := o.hull.Grow(cornerClearance)
			sides = append(sides, Vec{X: walls.Min.X, Z: p.Z}, Vec{X: walls.Max.X, Z: p.Z}, Vec{X: p.X, Z: walls.Min.Z}, Vec{X: p.X, Z: walls.Max.Z})
		}
	}
	for block := range g.blocksOver(p) {
		local := block.local(p)
		reach := float64(bodyRadius*(math.Abs(block.sin)+math.Abs(block.cos))) + cornerClearance
		alongX, alongZ := Vec{X: block.cos, Z: -block.sin}, Vec{X: block.sin, Z: block.cos}
		for _, side := range [...]float64{-1, 1} {
			sides = append(sides,
				p.Add(alongX.Scale(float64(side*(block.halfX+reach))-local.X)).Snap(),
				p.Add(alongZ.Scale(float64(side*(block.halfZ+reach))-local.Z)).Snap())
		}
	}
	return sides
}

// landMayReach reports false only if the land under a box is everywhere below a height.
func (g *Geometry) landMayReach(height float64, under Box) bool {
	m := g.terrain
	if m == nil {
		return g.level() >= height
	}
	firstColumn, lastColumn := indexOf((under.Min.X-m.x)/m.spacing, m.columns-2), indexOf((under.Max.X-m.x)/m.spacing, m.columns-2)+1
	firstRow, lastRow := indexOf((under.Min.Z-m.z)/m.spacing, m.rows-2), indexOf((under.Max.Z-m.z)/m.spacing, m.rows-2)+1
	if m.patches != nil || (lastColumn-firstColumn+1)*(lastRow-firstRow+1) > roofWork {
		return true
	}
	for row := firstRow; row <= lastRow; row++ {
		if slices.Max(m.heights[row*m.columns:][firstColumn:lastColumn+1]) >= height {
			return true
		}
	}
	return false
}
