package content

import (
	"encoding/json"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// addRecords declares the file's records. As with traits, those with options go first.
func addRecords(rules *entity.Rules, w *worldfile.World) error {
	for _, bare := range []bool{false, true} {
		for _, kind := range sortedKeys(w.Types) {
			records := w.Types[kind].Records
			for _, name := range sortedKeys(records) {
				options := optionsOf(*records[name])
				if (len(options) == 0) != bare {
					continue
				}
				if err := addRecord(rules, rules.Types[kind], name, options); err != nil {
					return fmt.Errorf("types.%s.records.%w", kind, err)
				}
			}
		}
	}
	return nil
}

func addRecord(rules *entity.Rules, kind *entity.Type, name string, options []game.Option) error {
	scratch := game.New()
	if err := untyped.Declare(name, func() { game.NewRecord[json.RawMessage](scratch, name, options...) }); err != nil {
		return err
	}
	wanted, declared := entity.RulesOf(scratch).Records[name], rules.Records[name]
	if declared == nil {
		// The record has no Go type, so its rows may be any JSON.
		wanted.Fits = nil
		declared = wanted
		rules.Records[name] = wanted
	} else if len(options) > 0 && (declared.Field != wanted.Field || declared.Volatile != wanted.Volatile) {
		return fmt.Errorf("%s: the game or another type declares this record with other options; give only its name", name)
	}
	if !kind.DeclaresRecord(name) {
		kind.Records = append(kind.Records, declared)
	}
	return nil
}
