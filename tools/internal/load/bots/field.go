package bots

import (
	"fmt"
	"math"
)

const (
	roamViewDistance = 100
	// roamInView is how many players one sees who is far from the square's sides.
	roamInView     = 50
	maxSpawnPoints = 4096
	// plastic is the real root of x³ = x + 1. Steps of its inverse powers fill a square evenly.
	plastic = 1.324717957244746
)

// Field returns the world file for measuring that many players, at least one: a flat square
// cut into four areas, as large as puts about 50 players in view. start maps the unit square to
// spawn points, given half the field's side; with nil they cover the field.
func Field(players int, start func(u, v, half float64) (x, z float64)) []byte {
	if start == nil {
		start = func(u, v, half float64) (x, z float64) { return (2*u - 1) * (half - 1), (2*v - 1) * (half - 1) }
	}
	players = max(players, 1)
	half := math.Sqrt(float64(players)*math.Pi*roamViewDistance*roamViewDistance/roamInView) / 2
	file := fmt.Appendf(nil, "name: roam\nmax_players: %d\nscenes:\n  field:\n    tick_rate: 60\n    send_rate: 20\n    view_distance: %d\n    areas:\n", players, roamViewDistance)
	for i, name := range [...]string{"southwest", "southeast", "northwest", "northeast"} {
		x, z := float64(i%2-1)*half, float64(i/2-1)*half
		file = fmt.Appendf(file, "      %s: {min: [%.2f, -100, %.2f], max: [%.2f, 400, %.2f], max_players: %d}\n", name, x, z, x+half, z+half, players)
	}
	file = append(file, "    spawn_points:\n"...)
	// Characters take spawn points in turn, and any stretch of this series is spread evenly.
	for i := range min(players, maxSpawnPoints) {
		x, z := start(math.Mod(0.5+float64(i)/plastic, 1), math.Mod(0.5+float64(i)/(plastic*plastic), 1), half)
		file = fmt.Appendf(file, "      - [%.2f, 0, %.2f]\n", x, z)
	}
	return file
}
