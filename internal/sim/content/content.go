// Package content adds what the world file declares to a game's rules: types, AI, spawners, portals and scripts.
package content

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/script"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
)

// reserved starts the names of the spawners' type, traits, timers and messages.
const reserved = entity.ReservedPrefix

// Rules returns a game's rules with the world file's added. It changes neither argument.
func Rules(base *entity.Rules, w *worldfile.World) (*entity.Rules, error) {
	rules := base.Clone()
	rules.Scenes = w.SceneNames()
	scripts, err := script.Load(w)
	if err != nil {
		return nil, err
	}
	doors, err := addPortals(rules, w)
	if err != nil {
		return nil, err
	}
	if err := addTypes(rules, w); err != nil {
		return nil, err
	}
	if err := addTraits(rules, w); err != nil {
		return nil, err
	}
	if err := scripts.Bind(rules); err != nil {
		return nil, err
	}
	if err := addSpawners(rules, w, doors); err != nil {
		return nil, err
	}
	return rules, nil
}

// Check reports the first script that does not compile and load. It needs no game.
func Check(w *worldfile.World) error {
	_, err := script.Load(w)
	return err
}

func addTypes(rules *entity.Rules, w *worldfile.World) error {
	g := untyped.GameOf(rules)
	for _, name := range sortedKeys(w.Types) {
		declared := w.Types[name]
		err := untyped.Declare("types."+name, func() {
			t := g.Lookup(name)
			if t == nil {
				t = g.Type(name)
			}
			if declared.Size != nil {
				t.Size(geo.Point(*declared.Size))
			}
			if declared.Trigger != nil {
				t.Trigger(geo.Point(*declared.Trigger))
			}
		})
		if err == nil && declared.AI != nil {
			err = untyped.Declare("types."+name+".ai", func() { ai.Add(g, g.Lookup(name), behaviourOf(g, declared.AI)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func behaviourOf(g *game.Game, declared *worldfile.AI) ai.Behaviour {
	b := ai.Behaviour{Speed: declared.Speed, Wander: declared.Wander}
	for _, point := range declared.Patrol {
		b.Patrol = append(b.Patrol, geo.Point(point))
	}
	if chase := declared.Chase; chase != nil {
		b.Chase = &ai.Chase{Range: chase.Range, Speed: chase.Speed, GiveUp: chase.GiveUp}
	}
	if attack := declared.Attack; attack != nil {
		message := game.NewMessage[json.RawMessage](g, attack.Message)
		b.Attack = &ai.Attack{Range: attack.Range, Every: untyped.Seconds(attack.Every), Strike: func(c *game.Context, target game.Entity) {
			message.Send(c, target.ID(), attack.Data)
		}}
	}
	return b
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
