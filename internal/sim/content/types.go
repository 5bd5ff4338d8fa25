package content

import (
	"encoding/json"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/game/index"
)

func addTypes(rules *entity.Rules, w *worldfile.World) error {
	g := untyped.GameOf(rules)
	for _, name := range sortedKeys(w.Types) {
		declared := w.Types[name]
		if own := rules.Types[name]; declared.Keyed && own != nil && !own.Keyed {
			return fmt.Errorf("types.%s.keyed: the game declares this type, and its entities are in rooms", name)
		}
		err := untyped.Declare("types."+name, func() {
			t := g.Lookup(name)
			if t == nil {
				t = g.Type(name)
			}
			if declared.Keyed {
				t.Keyed()
			}
			if declared.Size != nil {
				t.Size(geo.Point(*declared.Size))
			}
			if declared.Solid {
				t.Solid()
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

func addIndexes(rules *entity.Rules, w *worldfile.World) error {
	for _, name := range sortedKeys(w.Indexes) {
		options := index.Options{Descending: w.Indexes[name].Descending}
		if err := untyped.Declare("indexes."+name, func() { index.New[json.RawMessage](untyped.GameOf(rules), name, options) }); err != nil {
			return err
		}
	}
	return nil
}

// addOutboxes lets the file name one that the game has too, so that it can move into Go.
func addOutboxes(rules *entity.Rules, w *worldfile.World) error {
	for _, name := range w.Outboxes {
		if err := untyped.Declare("outboxes", func() { game.NewOutbox[json.RawMessage](game.New(), name) }); err != nil {
			return err
		}
		rules.Outboxes[name] = true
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
