package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/schemas"
)

// The most that a page is sent.
const (
	maxEntities = 3000
	maxNamed    = 200
	maxRows     = 200
	maxAreas    = 1000
	maxPlots    = 8
)

// worldView is all that a page shows but for the entities. tools/web/dashboard/types.js mirrors it.
type worldView struct {
	World   string                      `json:"world"`
	Room    string                      `json:"room"`
	Seconds float64                     `json:"seconds"`
	Status  *schemas.WorldStatus        `json:"status,omitempty"`
	Areas   []*schemas.AreaInfo         `json:"areas,omitempty"`
	Ticks   map[string][]tickSample     `json:"ticks"`
	Hosts   []*schemas.HostInfo         `json:"hosts,omitempty"`
	Rooms   []*schemas.RoomInfo         `json:"rooms,omitempty"`
	Players []playerRow                 `json:"players,omitempty"`
	Pending []*schemas.PendingMigration `json:"pending,omitempty"`
	Events  []event                     `json:"events,omitempty"`
	// Partial names the lists that have more than is sent.
	Partial []string `json:"partial,omitempty"`
	// NeedsFocus asks the page to say where it looks.
	NeedsFocus bool      `json:"needs_focus,omitempty"`
	Troubles   []string  `json:"troubles,omitempty"`
	Playback   *playback `json:"playback,omitempty"`
}

type playerRow struct {
	Name    string `json:"name"`
	Room    string `json:"room"`
	Area    string `json:"area"`
	Heading string `json:"heading"`
}

func (s *state) worldView(at viewpoint) *worldView {
	room := at.room
	v := &worldView{World: s.world, Room: room, Seconds: s.now.Seconds(), Status: s.status, Events: s.log.newestFirst()}
	v.Areas = s.areasOf[room]
	_, v.NeedsFocus = s.squares[at]
	if len(v.Areas) > maxAreas {
		v.NeedsFocus = true
		v.Areas = nearestFirst(v.Areas, at.focusAmong(v.Areas))
	}
	v.Areas = bounded(v, "areas", v.Areas, maxAreas, s.areas.GetNext())
	v.Ticks = map[string][]tickSample{}
	busiest := slices.SortedStableFunc(slices.Values(v.Areas), func(a, b *schemas.AreaInfo) int { return cmp.Compare(b.Load, a.Load) })
	for _, a := range bounded(v, "ticks", busiest, maxPlots, "") {
		v.Ticks[a.Id] = s.ticks[a.Id]
	}
	v.Hosts = bounded(v, "hosts", s.hosts.GetHosts(), maxRows, "")
	v.Rooms = bounded(v, "rooms", s.roomRows(), maxRows, s.rooms.GetNext())
	v.Players = bounded(v, "players", s.playerRows(room), maxRows, s.players.GetNext())
	for _, m := range bounded(v, "pending", s.pending.GetMigrations(), maxRows, s.pending.GetNext()) {
		row := &schemas.PendingMigration{Status: m.Status, Cause: m.Cause, Target: s.areaName(m.Target), EntityCount: m.EntityCount, AgeMs: m.AgeMs}
		for _, source := range m.Sources {
			row.Sources = append(row.Sources, s.areaName(source))
		}
		v.Pending = append(v.Pending, row)
	}
	return v
}

func bounded[T any](v *worldView, name string, list []T, limit int, nextPage string) []T {
	if len(list) > limit || nextPage != "" {
		v.Partial = append(v.Partial, name)
	}
	return list[:min(len(list), limit)]
}

// roomRows puts the normal rooms first, and leaves idle clones to be cut off before any other room.
// Without the console's list, the areas tell which rooms there are.
func (s *state) roomRows() (rooms []*schemas.RoomInfo) {
	rooms = slices.Clone(s.rooms.GetRooms())
	if s.rooms == nil {
		byID := map[string]*schemas.RoomInfo{}
		for _, a := range s.areas.GetAreas() {
			if byID[a.Room] == nil {
				byID[a.Room] = &schemas.RoomInfo{Id: a.Room}
				rooms = append(rooms, byID[a.Room])
			}
			byID[a.Room].Players += a.Players
		}
	}
	slices.SortFunc(rooms, func(a, b *schemas.RoomInfo) int {
		return cmp.Or(trueFirst(a.Kind == "normal", b.Kind == "normal"), trueFirst(a.Players > 0, b.Players > 0), cmp.Compare(a.Id, b.Id))
	})
	slices.SortFunc(rooms[:min(len(rooms), maxRows)], func(a, b *schemas.RoomInfo) int {
		return cmp.Or(trueFirst(a.Kind == "normal", b.Kind == "normal"), cmp.Compare(a.Id, b.Id))
	})
	return rooms
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// playerRows falls back on the room's feed, which is all that a recording has.
func (s *state) playerRows(room string) (rows []playerRow) {
	for _, p := range s.players.GetPlayers() {
		rows = append(rows, playerRow{oneline.Clean(p.Name), p.Room, s.areaName(p.Area), s.areaName(p.PendingArea)})
	}
	if mirror := s.mirrors[room]; s.players == nil && mirror != nil {
		for c := range mirror.All {
			if c.Player != nil {
				rows = append(rows, playerRow{Name: s.playerName(c), Room: room, Area: s.areaName(c.Area)})
			}
		}
	}
	slices.SortFunc(rows, func(a, b playerRow) int { return cmp.Compare(a.Name, b.Name) })
	return rows
}

func (s *state) listedName(player string) string {
	for _, p := range s.players.GetPlayers() {
		if p.Id == player {
			return p.Name
		}
	}
	return ""
}

func (s *state) playerName(c *feed.Copy) string {
	name := s.listedName(c.Owner)
	if trait := c.Trait("name"); name == "" && trait != nil {
		_ = json.Unmarshal(trait.Value, &name)
	}
	return cmp.Or(oneline.Clean(fmt.Sprintf("%.64s", name)), c.Owner)
}

// mapView is a room's entities.
type mapView struct {
	Entities []mapEntity `json:"entities"`
	Total    int         `json:"total"`
	// Square is set if only the entities within it are followed.
	Square *bounds `json:"square,omitempty"`
}

// bounds is in metres.
type bounds struct {
	West  int `json:"west"`
	East  int `json:"east"`
	South int `json:"south"`
	North int `json:"north"`
}

func boundsOf(s feed.Span) *bounds {
	metres := func(cell int32) int { return int(cell) * feed.CellSize }
	return &bounds{West: metres(s.Low.X), East: metres(s.High.X + 1), South: metres(s.Low.Z), North: metres(s.High.Z + 1)}
}

type mapEntity struct {
	ID   string  `json:"id"`
	Type string  `json:"type"`
	X    float32 `json:"x"`
	Z    float32 `json:"z"`
	Name string  `json:"name,omitempty"`
}

// mapView prefers players, and otherwise the same entities each time, so that none flickers.
func (s *state) mapView(at viewpoint) mapView {
	square, isPart := s.squares[at]
	var placed []*feed.Copy
	if mirror := s.mirrors[at.room]; mirror != nil {
		for c := range mirror.All {
			if !c.Placeless && (!isPart || square.Contains(feed.CellAt(c.Motion.Position))) {
				placed = append(placed, c)
			}
		}
	}
	slices.SortFunc(placed, func(a, b *feed.Copy) int {
		return cmp.Or(trueFirst(a.Player != nil, b.Player != nil), cmp.Compare(a.ID, b.ID))
	})
	v := mapView{Total: len(placed), Entities: make([]mapEntity, min(len(placed), maxEntities))}
	if isPart {
		v.Square = boundsOf(square)
	}
	for i := range v.Entities {
		c := placed[i]
		v.Entities[i] = mapEntity{ID: strconv.FormatUint(c.ID, 10), Type: c.Type, X: rounded(c.Motion.Position.X), Z: rounded(c.Motion.Position.Z)}
		if c.Player != nil && i < maxNamed {
			v.Entities[i].Name = s.playerName(c)
		}
	}
	return v
}

// rounded gives 0 for what JSON cannot hold.
func rounded(value float64) float32 {
	if math.Abs(value) < math.MaxFloat32 {
		return float32(math.Round(value*1000) / 1000)
	}
	return 0
}
