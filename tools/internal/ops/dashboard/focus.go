package dashboard

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/schemas"
)

// The feed of a room with 100,000 players is far more than one process can read. So of a room with more than
// followedPlayers or followedEntities, only a square around the middle of each page's map is followed.
const (
	followedPlayers  = maxEntities
	followedEntities = 100_000
	// maxReach is how many cells such a square reaches from its middle one.
	maxReach = 15
)

// viewpoint is what a page looks at. The room "" is for a page that has yet to choose.
type viewpoint struct {
	room string
	// focus is the cell in the middle of the page's map. A page gives it only once it is told that it matters.
	focus    feed.Cell
	hasFocus bool
}

func parseViewpoint(query url.Values) (viewpoint, error) {
	at := viewpoint{room: query.Get("room"), hasFocus: query.Has("x") || query.Has("z")}
	if at.room != "" && !validRoom(at.room) {
		return at, errors.New("room: not a room's id")
	}
	if !at.hasFocus {
		return at, nil
	}
	// With so few bits, no square around the cell overflows.
	x, errX := strconv.ParseInt(query.Get("x"), 10, 24)
	z, errZ := strconv.ParseInt(query.Get("z"), 10, 24)
	if errX != nil || errZ != nil {
		return at, errors.New("x and z: not a cell")
	}
	at.focus = feed.Cell{X: int32(x), Z: int32(z)}
	return at, nil
}

// focusAmong returns the page's focus, or else the middle of the area with the most players.
func (at viewpoint) focusAmong(areas []*schemas.AreaInfo) feed.Cell {
	if at.hasFocus || len(areas) == 0 {
		return at.focus
	}
	fullest := slices.MaxFunc(areas, func(a, b *schemas.AreaInfo) int { return cmp.Compare(a.Players, b.Players) })
	box := geo.Box(fullest.Box)
	return feed.CellAt(box.Min.Add(box.Max).Scale(0.5))
}

// reachTo returns how far a square must reach from a cell to touch an area.
func reachTo(area *schemas.AreaInfo, from feed.Cell) int {
	box := geo.Box(area.Box)
	low, high := feed.CellAt(box.Min), feed.CellAt(box.Max)
	return int(max(0, low.X-from.X, from.X-high.X, low.Z-from.Z, from.Z-high.Z))
}

// nearestFirst returns a sorted copy.
func nearestFirst(areas []*schemas.AreaInfo, to feed.Cell) []*schemas.AreaInfo {
	return slices.SortedStableFunc(slices.Values(areas), func(a, b *schemas.AreaInfo) int { return reachTo(a, to) - reachTo(b, to) })
}

// population is what some areas hold.
type population struct{ players, entities int }

func (p *population) add(area *schemas.AreaInfo) {
	p.players += int(area.Players)
	p.entities += int(area.Entities)
}

// fits reports whether the dashboard can follow so many copies of the population.
func (p population) fits(copies int) bool {
	return p.players*copies <= followedPlayers && p.entities*copies <= followedEntities
}

func isTooCrowded(areas []*schemas.AreaInfo) bool {
	var all population
	for _, area := range areas {
		all.add(area)
	}
	return !all.fits(1)
}

// squareAround returns the largest square that fits, if the dashboard follows so many. It counts all of each area
// that it touches, and may always cover those that touch the focus.
func squareAround(focus feed.Cell, areas []*schemas.AreaInfo, squares int) feed.Span {
	var rings [maxReach + 1][]*schemas.AreaInfo
	for _, area := range areas {
		if reach := reachTo(area, focus); reach <= maxReach && area.Entities > 0 {
			rings[reach] = append(rings[reach], area)
		}
	}
	var within population
	var reach int32
	for i, ring := range rings {
		for _, area := range ring {
			within.add(area)
		}
		if i > 0 && len(ring) > 0 && !within.fits(squares) {
			break
		}
		reach = int32(i)
	}
	return feed.Span{Low: feed.Cell{X: focus.X - reach, Z: focus.Z - reach}, High: feed.Cell{X: focus.X + reach, Z: focus.Z + reach}}
}
