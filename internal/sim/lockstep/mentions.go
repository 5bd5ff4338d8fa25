package lockstep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// Mentions lists the keys, traits and rows that hold a text, in rooms that are open, keyed entities and the vault.
func (w *World) Mentions(text string) ([]string, error) {
	var all []*entity.Entity
	for a := range w.host.Areas {
		for e := range a.Residents {
			if e.Keyed == nil && !e.Hidden() {
				all = append(all, e)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Rules.Types)) {
		if !w.Rules.Types[name].Keyed {
			continue
		}
		keyed, err := w.KeyedOfType(name)
		if err != nil {
			return nil, err
		}
		all = append(all, keyed...)
	}
	for _, p := range w.players {
		// One who has been erased has no state.
		if e, err := p.State(); err == nil {
			all = append(all, e)
		}
	}
	var found []string
	for _, e := range all {
		found = append(found, mentionsIn(e, strings.ToLower(text))...)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func mentionsIn(e *entity.Entity, text string) (found []string) {
	look := func(field, value string) {
		if strings.Contains(strings.ToLower(value), text) {
			found = append(found, fmt.Sprintf("%s %d, %s: %s", e.Type, e.ID, field, value))
		}
	}
	look("its key", e.Keyed.GetKey())
	for _, trait := range e.Traits {
		look(trait.Name, string(trait.Value))
	}
	for _, record := range e.Records {
		for row := range record.Rows.All() {
			look(record.Name, row.Key+" = "+string(row.Value))
		}
	}
	return found
}
