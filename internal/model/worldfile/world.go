// Package worldfile reads the world file: the scenes of a game and their areas.
package worldfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/levelbuild"
)

// World is a valid world file with every default filled in.
type World struct {
	Version    int               `json:"version"`
	Name       string            `json:"name"`
	MaxPlayers int               `json:"max_players"`
	Start      string            `json:"start"`
	Types      map[string]*Type  `json:"types,omitempty"`
	Indexes    map[string]*Index `json:"indexes,omitempty"`
	Outboxes   []string          `json:"outboxes,omitempty"`
	Scenes     map[string]*Scene `json:"scenes"`
	// LevelFiles holds what the import made of all scenes' levels. It is empty in a world that was parsed from
	// its stored form. The files' bytes are shared, and must not be changed.
	LevelFiles level.Files `json:"-"`
	// Imported describes the levels that LevelFiles holds, by the names of their scenes.
	Imported map[string]levelbuild.Summary `json:"-"`
}

// Kind says how many rooms a scene has and who may enter them.
type Kind string

// The kinds of scene.
const (
	Normal      Kind = "normal"       // one room, shared by everyone
	SingleClone Kind = "single_clone" // a room for each player
	MultiClone  Kind = "multi_clone"  // a room for each party
)

// A view holds players and moving entities up to its scene's limit, which is within these bounds.
const (
	MinViewLimit     = 100
	DefaultViewLimit = 250
	MaxViewLimit     = 10_000
)

// SureInView is how many of the nearest are in a view that has reached its limit.
func SureInView(limit int) int { return limit * 2 / 5 }

// Scene is the template of a room. It has at least one area and one spawn point.
type Scene struct {
	Name         string             `json:"-"`
	Kind         Kind               `json:"kind"`
	Title        string             `json:"title"`
	MaxPlayers   int                `json:"max_players"` // 0: no limit of its own
	TickRate     int                `json:"tick_rate"`
	SendRate     int                `json:"send_rate"`
	ViewDistance float64            `json:"view_distance"`        // 0: unlimited
	ViewLimit    int                `json:"view_limit,omitempty"` // 0: DefaultViewLimit
	GhostRange   float64            `json:"ghost_range"`
	Linger       float64            `json:"linger,omitempty"` // seconds
	Owned        *bool              `json:"owned,omitempty"`  // nil or false
	Kept         bool               `json:"kept,omitempty"`
	SpawnPoints  []Point            `json:"spawn_points"`
	Physics      bool               `json:"physics"`
	AI           bool               `json:"ai"`
	Scripting    bool               `json:"scripting"`
	Areas        map[string]*Area   `json:"areas"`
	Obstacles    []Box              `json:"obstacles,omitempty"`
	Terrain      *Terrain           `json:"terrain,omitempty"`
	Level        *Level             `json:"level,omitempty"`
	Spawns       map[string]*Spawn  `json:"spawns,omitempty"`
	Portals      map[string]*Portal `json:"portals,omitempty"`
	Script       *Script            `json:"script,omitempty"`
}

// Area is a half-open box of a scene: it holds p when Min <= p < Max on each axis.
type Area struct {
	Min        Point `json:"min"`
	Max        Point `json:"max"`
	MaxPlayers int   `json:"max_players"`
	Physics    bool  `json:"physics"`
	AI         bool  `json:"ai"`
	Scripting  bool  `json:"scripting"`
}

// Point is x, y and z in metres; y is up.
type Point [3]float64

// SceneNames returns the names of the scenes, sorted.
func (w *World) SceneNames() []string { return slices.Sorted(maps.Keys(w.Scenes)) }

// JSON returns the world's stored form: a deterministic world file that parses to an equal World,
// but for LevelFiles and Imported.
func (w *World) JSON() []byte {
	data, err := json.Marshal(w)
	if err != nil {
		// Only a number that is not finite can fail, and Parse admits none.
		panic(fmt.Sprintf("encode world %q: %v", w.Name, err))
	}
	return data
}

// HasOwners reports whether a player can own a clone of the scene.
func (s *Scene) HasOwners() bool { return s.Owned == nil || *s.Owned }

// AreaNames returns the names of the areas, sorted.
func (s *Scene) AreaNames() []string { return slices.Sorted(maps.Keys(s.Areas)) }

// Bounds returns the corners of the smallest box around all areas.
func (s *Scene) Bounds() (lo, hi Point) {
	first := true
	for _, a := range s.Areas {
		if first {
			lo, hi = a.Min, a.Max
			first = false
		}
		for i := range lo {
			lo[i] = min(lo[i], a.Min[i])
			hi[i] = max(hi[i], a.Max[i])
		}
	}
	return lo, hi
}

// Contains reports whether p lies in the area.
func (a *Area) Contains(p Point) bool {
	for i := range p {
		if !(a.Min[i] <= p[i] && p[i] < a.Max[i]) {
			return false
		}
	}
	return true
}

// ValidName reports whether a world, scene or area may have the name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// SettingsOf returns the named area, or for any other name one that has the scene's settings.
func (s *Scene) SettingsOf(area string) *Area {
	if declared := s.Areas[area]; declared != nil {
		return declared
	}
	return &Area{Physics: s.Physics, AI: s.AI, Scripting: s.Scripting}
}

func (s *Scene) isClone() bool { return s.Kind == SingleClone || s.Kind == MultiClone }

func (s *Scene) contains(p Point) bool {
	for _, a := range s.Areas {
		if a.Contains(p) {
			return true
		}
	}
	return false
}
