package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

const (
	playPattern   = "play"
	socialPattern = "social"
	// matchScene starts the last scene of the built-in world.
	matchScene = "\n  " + arena.MatchScene + ":"
	// crowdAt is how far a crowd's middle is from both borders, so that it starts in one area.
	crowdAt     = 100
	crowdRadius = 50
	// leastPlayers makes the square large enough for a crowd, and for the NPCs' lane.
	leastPlayers = 200
	npcLanes     = 20
)

func (o Options) playsStockGame() bool { return o.Pattern == playPattern || o.Pattern == socialPattern }

func (o Options) gathers() bool { return o.Pattern == "crowd" || o.Pattern == "fight" }

// side is the number of areas along each side of the square.
func (o Options) side() int { return int(math.Sqrt(float64(cmp.Or(o.Areas, DefaultAreas)))) }

func (o Options) setsVisible() bool { return o.Visible != 0 && o.Visible != bots.DefaultVisible }

func (o Options) origin() *motion.Vec {
	if o.gathers() {
		return &motion.Vec{X: crowdAt, Z: crowdAt}
	}
	return nil
}

var (
	playerLimits = regexp.MustCompile(`max_players: \d+`)
	// largeLimits leaves out those of private and party rooms.
	largeLimits = regexp.MustCompile(`max_players: \d{2,}`)
)

// world returns the world file. Its limits are high enough that no area splits for being full.
func (o Options) world() []byte {
	limit := fmt.Append(nil, "max_players: ", 2*max(o.Players, leastPlayers))
	if o.playsStockGame() {
		world, matches, _ := bytes.Cut(arena.World(), []byte(matchScene))
		world = largeLimits.ReplaceAll(world, limit)
		// Without the scene of matches, play can be compared with releases that had none.
		if o.Pattern == playPattern {
			return world
		}
		return slices.Concat(world, []byte(matchScene), matches)
	}
	return playerLimits.ReplaceAll(o.field(), limit)
}

func (o Options) field() []byte {
	players := o.Players
	if o.gathers() || o.NPCs > 0 {
		players = max(players, leastPlayers)
	}
	var start func(u, v, half float64) (x, z float64)
	switch {
	case o.gathers():
		start = func(u, v, _ float64) (x, z float64) {
			sin, cos := math.Sincos(2 * math.Pi * v)
			return crowdAt + crowdRadius*math.Sqrt(u)*sin, crowdAt + crowdRadius*math.Sqrt(u)*cos
		}
	case o.Pattern == "border":
		start = func(u, v, half float64) (x, z float64) { return 6 * (2*u - 1), (2*v - 1) * (half - 1) }
	}
	file := bots.Grid(players, cmp.Or(o.Visible, bots.DefaultVisible), o.side(), start)
	if o.NPCs == 0 {
		return file
	}
	file = append(file, "    spawns:\n"...)
	for lane := range min(npcLanes, o.NPCs) {
		count := (o.NPCs + npcLanes - 1 - lane) / npcLanes
		file = fmt.Appendf(file, "      lane%d: {type: deer, at: [-7, 0, %d], count: %d, radius: 2}\n", lane, -20-7*lane, count)
	}
	return append(file, "types:\n  deer:\n    ai: {speed: 12, patrol: [[0, 0, 0], [14, 0, 0]]}\n"...)
}
