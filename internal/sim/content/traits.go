package content

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// addTraits takes the traits with options first: a bare value joins whatever declaration there is.
func addTraits(rules *entity.Rules, w *worldfile.World) error {
	for _, bare := range []bool{false, true} {
		for _, kind := range sortedKeys(w.Types) {
			traits := w.Types[kind].Traits
			for _, name := range sortedKeys(traits) {
				if (len(optionsOf(traits[name])) == 0) != bare {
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

func optionsOf(t *worldfile.Trait) (options []game.Option) {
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
	scratch, options := game.New(), optionsOf(t)
	if err := declaring(name, func() { game.NewTrait[json.RawMessage](scratch, name, nil, options...) }); err != nil {
		return err
	}
	wanted := entity.RulesOf(scratch).Traits[name]
	if t.Default != nil {
		wanted.Default = t.Default
	}
	declared := rules.Traits[name]
	if declared == nil {
		wanted.Kind = kindOf(wanted.Default)
		// The trait has no Go type, so its kind is all that its values must fit.
		wanted.Fits = nil
		declared = wanted
		rules.Traits[name] = wanted
	} else if len(options) > 0 && (declared.Field != wanted.Field || declared.Volatile != wanted.Volatile) {
		return fmt.Errorf("%s: the game or another type declares this trait with other options; give only its value", name)
	}
	// Types share a declaration, but each has its own first value.
	own := *declared
	if !isNull(wanted.Default) {
		own.Default = wanted.Default
	}
	kind.Traits = append(slices.DeleteFunc(kind.Traits, func(d *entity.Declaration) bool { return d.Name == name }), &own)
	if err := checkTrait(&own, own.Default); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func isNull(value []byte) bool { return string(value) == "null" }

// kindOf names a JSON value's kind as the manifest does.
func kindOf(value []byte) string {
	switch value[0] {
	case 't', 'f':
		return "bool"
	case '"':
		return "string"
	case '{', '[', 'n':
		return "structured"
	}
	return "float"
}

// traitFor returns the declaration under which a file or a script may store a value.
func traitFor(rules *entity.Rules, name string, value []byte) (*entity.Declaration, error) {
	d := rules.Traits[name]
	if d == nil || strings.HasPrefix(name, reserved) {
		return nil, fmt.Errorf("no type declares a trait %.64q", name)
	}
	return d, checkTrait(d, value)
}

// checkTrait refuses a value that Go hooks and clients could not read as the declared kind.
func checkTrait(d *entity.Declaration, value []byte) error {
	if err := entity.CheckValue(d.Name, value); err != nil {
		return err
	}
	fits := true
	switch d.Kind {
	case "bool", "string", "float":
		fits = kindOf(value) == d.Kind
	case "integer":
		// An id is an integer in Go and a string in JSON.
		digits := strings.TrimPrefix(strings.Trim(string(value), `"`), "-")
		fits = kindOf(value) == kindOf(d.Default) && digits != "" && strings.Trim(digits, "0123456789") == ""
	case "bytes":
		fits = json.Unmarshal(value, new([]byte)) == nil
	case "vector":
		var v motion.Vec
		fits = value[0] == '{' && json.Unmarshal(value, &v) == nil && v.Valid()
	}
	if !fits {
		return fmt.Errorf("trait %s is of kind %s, which %.64s is not", d.Name, d.Kind, value)
	}
	return nil
}
