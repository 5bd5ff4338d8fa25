package worldfile

import "encoding/json"

// Type declares an entity type, or extends the game's type of the same name.
type Type struct {
	Keyed   bool                `json:"keyed,omitempty"`
	Size    *Point              `json:"size,omitempty"`
	Solid   bool                `json:"solid,omitempty"`
	Trigger *Point              `json:"trigger,omitempty"`
	Traits  map[string]*Trait   `json:"traits,omitempty"`
	Records map[string]*Options `json:"records,omitempty"`
	AI      *AI                 `json:"ai,omitempty"`
	Script  *Script             `json:"script,omitempty"`
}

// Trait is a named value of a type's entities.
type Trait struct {
	Default json.RawMessage `json:"default"`
	Options
}

// Options says how a trait or a record is saved and sent.
type Options struct {
	Visibility string `json:"visibility"` // everyone, owner or server
	Priority   string `json:"priority"`   // low, normal or high
	Volatile   bool   `json:"volatile"`
	Batched    bool   `json:"batched"`
}

// Index declares a set of boards, as package index does for a game in Go.
type Index struct {
	Descending bool `json:"descending"`
}

// AI says how a type's entities move by themselves.
type AI struct {
	Speed  float64 `json:"speed"`
	Wander float64 `json:"wander,omitempty"` // radius around where it spawned
	Patrol []Point `json:"patrol,omitempty"` // offsets from where it spawned
	Chase  *Chase  `json:"chase,omitempty"`
	Attack *Attack `json:"attack,omitempty"`
}

// Chase follows a player who comes within Range until it is GiveUp away.
type Chase struct {
	Range  float64 `json:"range"`
	Speed  float64 `json:"speed"`
	GiveUp float64 `json:"give_up"`
}

// Attack sends Message to a player within Range.
type Attack struct {
	Range   float64         `json:"range"`
	Every   float64         `json:"every"` // seconds
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Box is a solid obstacle: from Min to Max, unless Turned is set.
type Box struct {
	Min, Max Point
	Turned   *TurnedBox
}

// TurnedBox is a box that is turned about the upright line through its centre.
type TurnedBox struct {
	Center Point   `json:"center"`
	Size   Point   `json:"size"`
	Yaw    float64 `json:"yaw"` // radians
}

// MarshalJSON writes only the keys of the box's own kind.
func (b Box) MarshalJSON() ([]byte, error) {
	if b.Turned != nil {
		return json.Marshal(b.Turned)
	}
	return json.Marshal(struct {
		Min Point `json:"min"`
		Max Point `json:"max"`
	}{b.Min, b.Max})
}

// Terrain is a heightmap: Heights[j][i] is the ground at x = Origin[0] + i*Spacing, z = Origin[1] + j*Spacing.
type Terrain struct {
	Origin  [2]float64  `json:"origin"`
	Spacing float64     `json:"spacing"`
	Heights [][]float64 `json:"heights,omitempty"`
	// Image and Height stand in for Heights if those are too many. They are then in the scene's Level.
	Image  string  `json:"image,omitempty"`
	Height float64 `json:"height,omitempty"` // of white
}

// Spawn puts Count entities within Radius of At.
type Spawn struct {
	Type    string                     `json:"type"`
	At      Point                      `json:"at"`
	Count   int                        `json:"count"`
	Radius  float64                    `json:"radius"`
	Respawn float64                    `json:"respawn"` // seconds; 0: never
	Traits  map[string]json.RawMessage `json:"traits,omitempty"`
}

// Back is the To of a portal that leads to where the player last left a normal room.
const Back = "back"

// Portal is a box standing on At that sends a player who walks into it to another room.
type Portal struct {
	At     Point  `json:"at"`
	Size   Point  `json:"size"`
	To     string `json:"to"`             // a scene, or Back
	Room   string `json:"room,omitempty"` // any or new; empty for Back
	Arrive *Point `json:"arrive,omitempty"`
}

// Script is Starlark source, and the file name that its errors carry.
type Script struct {
	File   string `json:"file"`
	Source string `json:"source"`
}
