package main

// The heights of the floors, and the middles of the outer walls and of the hall's.
const (
	cellarLevel = -3
	groundLevel = 0.5
	upperLevel  = 4.5
	roofLevel   = 8.5
	slab        = 0.4

	westWall, eastWall   = -16, 16
	southWall, northWall = 0, 20
	hallWest, hallEast   = -7, 7
	// partition divides each side of the house into a south and a north room.
	partition = 10
)

var (
	southWest, southEast = point{westWall, southWall}, point{eastWall, southWall}
	northWest, northEast = point{westWall, northWall}, point{eastWall, northWall}
)

// floorAround adds a floor of the house that has a rectangular hole.
func floorAround(f frame, level, west, east, south, north float64) {
	f.box(westWall, west, southWall, northWall, level-slab, level)
	f.box(east, eastWall, southWall, northWall, level-slab, level)
	f.box(west, east, southWall, south, level-slab, level)
	f.box(west, east, north, northWall, level-slab, level)
}

func cellar(f frame) {
	const west, east, south, north, ceiling = -11.8, 7.8, 4.2, 15.8, groundLevel - slab
	f.part("Cellar")
	f.box(west, east, south, north, cellarLevel-slab, cellarLevel)
	f.wall(point{west, south}, point{east, south}, cellarLevel, ceiling)
	f.wall(point{west, north}, point{east, north}, cellarLevel, ceiling)
	f.wall(point{west, south}, point{west, north}, cellarLevel, ceiling)
	f.wall(point{east, south}, point{east, north}, cellarLevel, ceiling)
	f.wall(point{1, south}, point{1, north}, cellarLevel, ceiling, doorway(5.8))
	f.column(point{-4, 8}, cellarLevel, ceiling)
	f.column(point{-4, 12}, cellarLevel, ceiling)

	f.part("CellarStairs")
	f.stairs(point{-10.3, 9.3}, point{-10.3, 15.6}, 2.6, cellarLevel, groundLevel, 14)

	f.part("Barrels")
	for _, at := range []point{{-7.9, 14.8}, {-6.5, 14.8}, {-5.1, 14.8}, {-0.1, 14.8}, {-0.1, 13.4}} {
		f.prism(octagon(at, 0.6), cellarLevel, cellarLevel+1.1)
	}
}

func groundFloor(f frame) {
	const floor, top = groundLevel, upperLevel
	f.part("Plinth")
	f.wall(southWest, southEast, -0.2, floor)
	f.wall(northWest, northEast, -0.2, floor)
	f.wall(southWest, northWest, -0.2, floor)
	f.wall(southEast, northEast, -0.2, floor)

	f.part("GroundFloor")
	floorAround(f, floor, -11.6, -9, 10.2, 15.6)
	f.rail(floor, point{-11.7, 15.5}, point{-11.7, 10.2})
	f.rail(floor, point{-8.9, 15.5}, point{-8.9, 10.2})

	f.part("GroundWalls")
	f.wall(southWest, southEast, floor, top, window(2.5), window(6.5), window(11), doorway(16), window(21), window(25.5), window(29.5))
	f.wall(northWest, northEast, floor, top, window(2.5), window(6.5), window(12), doorway(16), window(20), window(25.5), window(29.5))
	f.wall(southWest, northWest, floor, top, doorway(5), window(13), window(17))
	f.wall(southEast, northEast, floor, top, window(2.5), doorway(7.8), window(17.5))
	f.wall(point{hallWest, southWall}, point{hallWest, northWall}, floor, top, archway(5), doorway(17.8))
	f.wall(point{hallEast, southWall}, point{hallEast, northWall}, floor, top, archway(5), doorway(17.8))
	f.wall(point{westWall, partition}, point{hallWest, partition}, floor, top, doorway(2.1))
	f.wall(point{hallEast, partition}, point{eastWall, partition}, floor, top, doorway(4.5))

	f.part("GreatStairs")
	f.stairs(point{0, 7}, point{0, 15}, 3.4, floor, top, 16)
	for _, at := range []point{{-4, 3}, {4, 3}, {-4, 9}, {4, 9}, {-4, 15}, {4, 15}} {
		f.column(at, floor, top-slab)
	}

	f.part("Porch")
	f.box(-4, 4, -3.6, southWall, 0, floor)
	f.box(-4.6, 4.6, -4.2, southWall, 0, floor/2)
	f.column(point{-3.4, -3}, floor, top-slab)
	f.column(point{3.4, -3}, floor, top-slab)
	f.box(-1.6, 1.6, northWall, northWall+1, 0, floor/2)

	f.part("GroundFurniture")
	f.box(-13.2, -9.4, 6.7, 8, floor, floor+0.8)
	f.box(-15.8, -13, 18.8, 19.8, floor, floor+1)
	f.box(13.8, 15.8, 0.2, 1, floor, floor+2.4)
	f.box(7.2, 10, 9, 9.8, floor, floor+2.4)
	f.prism(octagon(point{12, 15.5}, 1.1), floor, floor+0.8)
}

func upperFloor(f frame) {
	const floor, top = upperLevel, roofLevel
	f.part("UpperFloor")
	floorAround(f, floor, -4, 4, 3, 15)

	f.part("Gallery")
	f.rail(floor, point{-1.8, 15}, point{-4, 15}, point{-4, 3}, point{4, 3}, point{4, 15}, point{1.8, 15})

	f.part("UpperWalls")
	f.wall(southWest, southEast, floor, top, window(2.5), window(6.5), window(11), doorway(16), window(21), window(25.5), window(29.5))
	f.wall(northWest, northEast, floor, top, window(2.5), window(6.5), window(12), window(16), window(20), window(25.5), window(29.5))
	f.wall(southWest, northWest, floor, top, doorway(5), window(13), window(17))
	f.wall(southEast, northEast, floor, top, window(2.5), doorway(7.8), window(17.5))
	f.wall(point{hallWest, southWall}, point{hallWest, northWall}, floor, top, doorway(5), doorway(17.8))
	f.wall(point{hallEast, southWall}, point{hallEast, northWall}, floor, top, doorway(5), doorway(17.8))
	f.wall(point{westWall, partition}, point{hallWest, partition}, floor, top)
	f.wall(point{hallEast, partition}, point{eastWall, partition}, floor, top, archway(4.5))

	f.part("Balcony")
	f.box(-4, 4, -3.6, southWall, floor-slab, floor)
	f.rail(floor, point{-3.9, -0.2}, point{-3.9, -3.5}, point{3.9, -3.5}, point{3.9, -0.2})

	f.part("UpperFurniture")
	f.box(-15.8, -13.2, 14, 16, floor, floor+0.7)
	f.box(-12.5, -10, 9, 9.8, floor, floor+2)
	f.box(11, 13.4, 17.6, 18.8, floor, floor+0.8)
}

func roofTerrace(f frame) {
	const floor = roofLevel
	f.part("RoofTerrace")
	f.box(westWall, eastWall, southWall, northWall, floor-slab, floor)

	// The gap in the west is the way in from the tower.
	f.part("Battlements")
	path := []point{{westWall, 3.4}, southWest, southEast, northEast, northWest, {westWall, 6.6}}
	for i := range len(path) - 1 {
		f.wall(path[i], path[i+1], floor, floor+0.8)
		side, length := f.along(path[i], path[i+1])
		merlons := int(length / 2)
		for n := range merlons {
			at := between(0, length, n, merlons)
			side.box(at-0.2, at+0.8, -wallThickness/2, wallThickness/2, floor+0.8, floor+1.4)
		}
	}

	f.part("HallRoof")
	f.box(-4, 4, 6, 14, floor, floor+1.3)
	f.spire(rectangle(-4.4, 4.4, 5.6, 14.4), floor+1.3, point{0, 10}, floor+6.3)
}
