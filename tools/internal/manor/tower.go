package main

const (
	// towerRadius reaches the corners of the tower's wall.
	towerRadius = 4.4
	// A flight of the winding stairs passes six of the tower's sides. The other two are the landing.
	flightSides  = 6
	stepsPerSide = 3
	towerTop     = roofLevel + 3.4
)

// tower has winding stairs from the ground floor to the roof. Its east side is open to the house on each floor.
func tower(f frame) {
	corners := octagon(point{}, towerRadius)
	f.part("Tower")
	f.prism(corners, -0.2, groundLevel)
	f.prism(octagon(point{}, 0.9), groundLevel, towerTop)
	for _, storey := range [][2]float64{{groundLevel, upperLevel}, {upperLevel, roofLevel}, {roofLevel, towerTop}} {
		for i := range len(corners) - 1 {
			f.wall(corners[i], corners[i+1], storey[0], storey[1], opening{1.68, 0.6, 1.2, 2.6})
		}
	}
	f.wall(corners[7], corners[0], roofLevel, towerTop, doorway(1.68))
	f.spire(octagon(point{}, towerRadius+0.7), towerTop, point{}, towerTop+6)

	f.part("WindingStairs")
	// The landing takes the east side and half of each side next to it.
	rim := []point{middle(corners[0], corners[1])}
	for side := range flightSides {
		from := middle(corners[side], corners[side+1])
		to := middle(corners[side+1], corners[(side+2)%len(corners)])
		turn := corners[side+1]
		rim = append(rim, partWay(from, turn), partWay(to, turn), to)
	}
	landing := []point{{}, rim[len(rim)-1], corners[7], corners[0], rim[0]}
	for _, flight := range [][2]float64{{groundLevel, upperLevel}, {upperLevel, roofLevel}} {
		for i := range flightSides * stepsPerSide {
			tread := between(flight[0], flight[1], i+1, flightSides*stepsPerSide)
			f.prism([]point{{}, rim[i], rim[i+1]}, tread-slab, tread)
		}
		f.prism(landing, flight[1]-slab, flight[1])
	}
	// Nothing goes on from the highest landing, so a rail closes it.
	f.rail(roofLevel, point{}, rim[0])
}

func middle(a, b point) point { return a.plus(b).times(0.5) }

// partWay is two thirds of the way from a to b.
func partWay(a, b point) point { return a.plus(b.minus(a).times(2.0 / 3)) }
