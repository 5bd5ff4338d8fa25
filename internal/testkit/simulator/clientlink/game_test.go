package clientlink

import (
	"encoding/json"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

var (
	traitNames  = []string{"label", "purse", "secret", "aim", "urgent", "idle"}
	recordNames = []string{"tags", "bag", "log"}
)

// order is all that the test game can be told to do to an entity.
type order struct {
	Set map[string]string `json:",omitempty"`
	// Rows holds values by record and key. An empty one removes the row.
	Rows     map[string]map[string]string `json:",omitempty"`
	Teleport *motion.Vec                  `json:",omitempty"`
	Cloak    *cloak                       `json:",omitempty"`
	Open     *bool                        `json:",omitempty"`
	// Pin replaces the entities that a player pins, and Group names the group that they pin.
	Pin    []game.ID `json:",omitempty"`
	Group  string    `json:",omitempty"`
	Remove bool      `json:",omitempty"`
	// Spawn makes that many entities of a Type in a grid from At.
	Spawn  int        `json:",omitempty"`
	Type   string     `json:",omitempty"`
	At     motion.Vec `json:",omitzero"`
	Events []event    `json:",omitempty"`
}

type event struct{ Name, Data string }

// cloak is a public copy of an entity's audience, which changes with every order. A client
// that reads itself out of it has been told of an entity that is hidden from it.
type cloak struct {
	Players []string
	Only    bool
	Orders  int
}

func cloaks(value []byte, player string) bool {
	var c cloak
	return json.Unmarshal(value, &c) != nil || slices.Contains(c.Players, player) != c.Only
}

type testGame struct {
	*game.Game
	rules *entity.Rules
	// onSetOpen is called as an entity obeys an order to open or shut.
	onSetOpen func()
	// fields are those of a crate.
	fields  []game.Field
	cloak   *game.Trait[cloak]
	traits  map[string]*game.Trait[string]
	records map[string]*game.Record[string]
	types   map[string]*game.Type
	events  map[string]*game.Event[string]
}

func newTestGame() *testGame {
	g := game.New()
	t := &testGame{
		Game: g, cloak: game.NewTrait(g, "cloak", cloak{}), traits: map[string]*game.Trait[string]{}, records: map[string]*game.Record[string]{},
		events: map[string]*game.Event[string]{"news": game.NewEvent[string]("news"), "spark": game.NewEvent[string]("spark", game.Droppable)},
	}
	options := map[string][]game.Option{
		"purse": {game.OwnerOnly}, "secret": {game.ServerOnly}, "aim": {game.Batched, game.Volatile}, "urgent": {game.High}, "idle": {game.Low},
		"bag": {game.OwnerOnly}, "log": {game.ServerOnly},
	}
	fields := []game.Field{t.cloak, game.NewTrait(g, "order", order{}, game.ServerOnly).OwnerWrites(t.obey)}
	for _, name := range traitNames {
		t.traits[name] = game.NewTrait(g, name, "", options[name]...)
		fields = append(fields, t.traits[name])
	}
	for _, name := range recordNames {
		t.records[name] = game.NewRecord[string](g, name, options[name]...)
		fields = append(fields, t.records[name])
	}
	t.fields = fields
	g.Player().With(fields...)
	t.types = map[string]*game.Type{
		"crate": g.Type("crate", fields...), "flag": g.Type("flag", fields...).Everywhere(),
		"pebble": g.Type("pebble"), "mayfly": g.Type("mayfly", fields...).OnSpawn((*game.Context).Remove),
	}
	game.OnRequest(g, "order", func(c *game.Context, o order) (bool, error) { return true, t.obey(c, o) })
	t.rules = entity.RulesOf(g)
	return t
}

func (t *testGame) obey(c *game.Context, o order) error {
	for _, name := range traitNames {
		if value, ok := o.Set[name]; ok {
			t.traits[name].Set(c, value)
		}
	}
	for _, name := range recordNames {
		for key, value := range o.Rows[name] {
			if value == "" {
				t.records[name].Remove(c, key)
			} else {
				t.records[name].Set(c, key, value)
			}
		}
	}
	t.hide(c, o.Cloak)
	if o.Teleport != nil {
		c.Teleport(*o.Teleport)
	}
	if o.Open != nil {
		c.SetOpen(*o.Open)
		t.onSetOpen()
	}
	if o.Pin != nil {
		c.Pin("target", o.Pin...)
	}
	if o.Group != "" {
		c.PinGroup("party", o.Group)
	}
	for i := range o.Spawn {
		c.Spawn(t.types[o.Type], o.At.Add(motion.Vec{X: float64(i%100) / 2, Z: float64(i/100) / 2}), game.OwnedBy(c.Owner()))
	}
	for _, e := range o.Events {
		t.events[e.Name].ToNearby(c, e.Data)
	}
	if o.Remove {
		c.Remove()
	}
	return nil
}

func (t *testGame) hide(c *game.Context, next *cloak) {
	worn := t.cloak.Get(c)
	if next != nil {
		worn.Players = next.Players
		worn.Only = next.Only
		if worn.Only {
			c.ShowOnlyTo(worn.Players...)
		} else {
			c.HideFrom(worn.Players...)
		}
	}
	if next != nil || worn.Only || len(worn.Players) > 0 {
		worn.Orders++
		t.cloak.Set(c, worn)
	}
}

func set(trait, value string) order { return order{Set: map[string]string{trait: value}} }

func setRow(record, key, value string) order {
	return order{Rows: map[string]map[string]string{record: {key: value}}}
}

func teleport(x, z float64) order { return order{Teleport: &motion.Vec{X: x, Z: z}} }
