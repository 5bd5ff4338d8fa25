package worldfile

import "math"

const maxObstacles = 4096

func readObstacles(v value) (boxes []Box) {
	items, _ := v.list(maxObstacles)
	for _, item := range items {
		if o, ok := item.object(); ok {
			boxes = append(boxes, readObstacle(o))
			o.rejectUnknown()
		}
	}
	return boxes
}

func readObstacle(o *object) (b Box) {
	center, size, yaw := o.get("center"), o.get("size"), o.get("yaw")
	if !center.given() && !size.given() && !yaw.given() {
		readBox(o, &b.Min, &b.Max)
		return b
	}
	if low, high := o.get("min"), o.get("max"); low.given() || high.given() {
		o.fail("an obstacle is either {min, max} or, to turn it, {center, size, yaw}")
		return b
	}
	t := &TurnedBox{}
	centerValid := center.require("give the middle of the box as [x, y, z]") && center.point(&t.Center)
	sizeValid := size.require("give the size as [x, y, z]") && size.numbers(t.Size[:], "a size [x, y, z]", 0, maxCoordinate)
	yaw.yaw(&t.Yaw)
	if sizeValid && min(t.Size[0], t.Size[1], t.Size[2]) == 0 {
		size.fail("must be greater than 0 on each axis")
	}
	// However it is turned, the box stays within its half diagonal of the centre.
	reach := math.Hypot(t.Size[0], t.Size[2]) / 2
	farthest := max(math.Abs(t.Center[0])+reach, math.Abs(t.Center[1])+t.Size[1]/2, math.Abs(t.Center[2])+reach)
	if centerValid && sizeValid && farthest > maxCoordinate {
		o.fail("reaches beyond ±%d", maxCoordinate)
	}
	return Box{Turned: t}
}
