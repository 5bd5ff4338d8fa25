package bots

import (
	"fmt"
	"math"
)

// DefaultVisible is how many players one sees who is far from the sides of a Field.
const DefaultVisible = 50

const (
	roamViewDistance = 100
	maxSpawnPoints   = 4096
	leastAreaWidth   = 100
	// plastic is the real root of x³ = x + 1. Steps of its inverse powers fill a square evenly.
	plastic = 1.324717957244746
)

// Field returns the world file for measuring that many players, at least one: a flat square
// cut into four areas, as large as puts about 50 players in view. start maps the unit square to
// spawn points, given half the field's side; with nil they cover the field.
func Field(players int, start func(u, v, half float64) (x, z float64)) []byte {
	return Grid(players, DefaultVisible, 2, start)
}

// Grid is Field with that many players in view, and that many areas along each side, an even number.
// If they would be under 100 m wide, more than four areas reach beyond the square in which the players start.
func Grid(players, visible, side int, start func(u, v, half float64) (x, z float64)) []byte {
	if start == nil {
		start = func(u, v, half float64) (x, z float64) { return (2*u - 1) * (half - 1), (2*v - 1) * (half - 1) }
	}
	players = max(players, 1)
	half := math.Sqrt(float64(players)*math.Pi*roamViewDistance*roamViewDistance/float64(visible)) / 2
	file := fmt.Appendf(nil, "name: roam\nmax_players: %d\nscenes:\n  field:\n    tick_rate: 60\n    send_rate: 20\n    view_distance: %d\n    areas:\n", players, roamViewDistance)
	width := 2 * half / float64(side)
	if side > 2 {
		width = max(width, leastAreaWidth)
	}
	border := func(i int) float64 { return float64(i-side/2) * width }
	for row := range side {
		for column := range side {
			file = fmt.Appendf(file, "      %s: {min: [%.2f, -100, %.2f], max: [%.2f, 400, %.2f], max_players: %d}\n",
				areaName(side, column, row), border(column), border(row), border(column+1), border(row+1), players)
		}
	}
	file = append(file, "    spawn_points:\n"...)
	// Characters take spawn points in turn, and any stretch of this series is spread evenly.
	for i := range min(players, maxSpawnPoints) {
		x, z := start(math.Mod(0.5+float64(i)/plastic, 1), math.Mod(0.5+float64(i)/(plastic*plastic), 1), half)
		file = fmt.Appendf(file, "      - [%.2f, 0, %.2f]\n", x, z)
	}
	return file
}

func areaName(side, column, row int) string {
	if side == 2 {
		return [...]string{"south", "north"}[row] + [...]string{"west", "east"}[column]
	}
	return fmt.Sprintf("x%d-z%d", column, row)
}
