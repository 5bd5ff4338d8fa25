package content

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// addTraits declares the file's traits. Those with options go first, since one that is only a value takes the
// options of any declaration of its name.
func addTraits(rules *entity.Rules, w *worldfile.World) error {
	for _, bare := range []bool{false, true} {
		for _, kind := range sortedKeys(w.Types) {
			traits := w.Types[kind].Traits
			for _, name := range sortedKeys(traits) {
				if (len(optionsOf(traits[name].Options)) == 0) != bare {
					continue
				}
				if err := addTrait(rules, rules.Types[kind], name, traits[name]); err != nil {
					return fmt.Errorf("types.%s.traits.%w", kind, err)
				}
			}
		}
	}
	return nil
}

func optionsOf(t worldfile.Options) (options []game.Option) {
	for option, given := range map[game.Option]bool{
		game.OwnerOnly: t.Visibility == "owner", game.ServerOnly: t.Visibility == "server",
		game.Volatile: t.Volatile, game.Batched: t.Batched,
		game.High: t.Priority == "high", game.Low: t.Priority == "low",
	} {
		if given {
			options = append(options, option)
		}
	}
	return options
}

func addTrait(rules *entity.Rules, kind *entity.Type, name string, t *worldfile.Trait) error {
	// Declaring the trait in an empty game checks its name, and turns the options into a declaration.
	scratch := game.New()
	options := optionsOf(t.Options)
	if err := untyped.Declare(name, func() { game.NewTrait[json.RawMessage](scratch, name, nil, options...) }); err != nil {
		return err
	}
	wanted := entity.RulesOf(scratch).Traits[name]
	if t.Default != nil {
		wanted.Default = t.Default
	}
	declared := rules.Traits[name]
	if declared == nil {
		wanted.Kind = untyped.KindOf(wanted.Default)
		// The trait has no Go type, so its kind is all that its values must fit.
		wanted.Fits = nil
		declared = wanted
		rules.Traits[name] = wanted
	} else if len(options) > 0 && (declared.Field != wanted.Field || declared.Volatile != wanted.Volatile) {
		return fmt.Errorf("%s: the game or another type declares this trait with other options; give only its value", name)
	}
	// Types share a declaration, but each has its own first value.
	own := *declared
	if !untyped.IsNull(wanted.Default) {
		own.Default = wanted.Default
	}
	kind.Traits = append(slices.DeleteFunc(kind.Traits, func(d *entity.Declaration) bool { return d.Name == name }), &own)
	if err := untyped.CheckKind(&own, own.Default); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
