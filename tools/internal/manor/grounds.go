package main

// wingTurn is how many degrees the kennels are turned from east towards south.
const wingTurn = 30

// kennels is a wing of one storey. A ramp leads from the garden to its roof, and from there a doorway to the upper floor.
func kennels(f frame) {
	// skew is how far before and after the frame's origin the wing's sides meet the house: half × tan 30°.
	const length, half, skew = 18, 4, 2.31
	const floor, top = groundLevel, upperLevel
	nearSouth, farSouth := point{skew, -half}, point{length, -half}
	nearNorth, farNorth := point{-skew, half}, point{length, half}
	outline := []point{nearSouth, farSouth, farNorth, nearNorth}

	f.part("Kennels")
	f.prism(outline, -0.2, floor)
	f.prism(outline, top-slab, top)
	f.wall(nearSouth, farSouth, 0, top)
	f.wall(farSouth, farNorth, 0, top, opening{2.5, 0.6, 1.7, 3.3}, opening{5.5, 0.6, 1.7, 3.3})
	f.wall(nearNorth, farNorth, 0, top, opening{6, 0.6, 1.7, 3.3}, opening{11, 0.6, 1.7, 3.3}, opening{16, 0.6, 1.7, 3.3})
	for _, x := range []float64{4, 8.5, 13} {
		f.rail(floor, point{x, half}, point{x, 1})
	}

	f.part("Ramp")
	const landingStart, landingEnd, foot, outer = 7, 10, 23, -7.2
	f.box(landingStart, landingEnd, outer, -half, 0, top)
	f.solid(rectangle(landingEnd, foot, outer, -half-wallThickness/2), -0.2, top, 0, 0, top)

	f.part("KennelsRails")
	f.rail(top, nearSouth, point{landingStart, -half}, point{landingStart, outer}, point{landingEnd, outer})
	f.rail(top, point{landingEnd, -half}, farSouth, farNorth, nearNorth)
}

func garden(f frame) {
	f.part("Pavilion")
	centre := point{-17, -13}
	f.prism(octagon(centre, 3.6), 0, 0.3)
	for _, at := range octagon(centre, 3.1) {
		f.prism(octagon(at, 0.2), 0.3, 3.2)
	}
	f.spire(octagon(centre, 3.8), 3.2, centre, 7.2)

	f.part("Path")
	f.box(-1.6, 1.6, -22, -4.2, -0.1, 0.06)
	f.box(-13.7, -1.6, -14, -12, -0.1, 0.06)
}

// decorations are for the eye in an editor. Their names keep them out of the level.
func decorations(f frame) {
	f.part("Carpet_nocol")
	f.box(-1.2, 1.2, 0.4, 6.8, groundLevel, groundLevel+0.02)

	f.part("Chandelier_nocol")
	f.prism(octagon(point{0, 6}, 1.2), 6, 6.2)
	f.prism(octagon(point{0, 6}, 0.05), 6.2, roofLevel-slab)

	f.part("Curtain_nocol")
	f.box(hallWest-0.02, hallWest+0.02, 3.5, 6.5, groundLevel, groundLevel+3)

	f.part("Flag_nocol")
	f.prism(octagon(point{0, 10}, 0.06), roofLevel+6, roofLevel+9)
	f.box(0, 2, 9.99, 10.01, roofLevel+7.8, roofLevel+9)
}
