package clientlink

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// differences lists how the client's view departs from the world.
func (c *client) differences(all map[uint64]*entity.Entity) (found []string) {
	const hysteresis = 5
	note := func(id uint64, format string, args ...any) {
		found = append(found, fmt.Sprintf("%s, entity %d: ", c.name, id)+fmt.Sprintf(format, args...))
	}
	for id := range c.Entities {
		if all[id] == nil {
			note(id, "is gone but in view")
		}
	}
	for id, e := range all {
		distance, seen := e.Motion.Position.Distance(all[c.id].Motion.Position), c.Entities[id]
		if e.Everywhere || c.sim.unlimited {
			distance = 0
		}
		hidden := id != c.id && cloaks(e.Trait("cloak").Value, c.name)
		switch {
		case seen == nil && !hidden && distance <= viewDistance:
			note(id, "is missing at %.1f m", distance)
		case seen == nil:
		case hidden || distance > viewDistance+hysteresis:
			note(id, "is in view at %.1f m, hidden: %t", distance, hidden)
		case c.latest(id).Distance(e.Motion.Position) > 0.02:
			note(id, "is at %v, not %v", c.latest(id), e.Motion.Position)
		default:
			traits, records := c.visibleFields(e)
			got, want := fmt.Sprintf("%s %s %s %s", seen.Type, seen.Owner, seen.Traits, withRows(seen.Records)), fmt.Sprintf("%s %s %s %s", e.Type, e.Owner, traits, withRows(records))
			if got != want {
				note(id, "is %.300s, not %.300s", got, want)
			}
		}
	}
	slices.Sort(found)
	return found
}

type values = map[string]json.RawMessage

func (c *client) visibleFields(e *entity.Entity) (traits values, records map[string]values) {
	traits, records = values{}, map[string]values{}
	for _, t := range e.Traits {
		if c.maySee(e.Owner, t.Name) {
			traits[t.Name] = t.Value
		}
	}
	for _, r := range e.Records {
		if c.maySee(e.Owner, r.Name) {
			records[r.Name] = values{}
			for row := range r.Rows.All() {
				records[r.Name][row.Key] = row.Value
			}
		}
	}
	return traits, records
}

// withRows leaves out empty records, which read the same as absent ones.
func withRows(records map[string]values) map[string]values {
	filled := map[string]values{}
	for name, rows := range records {
		if len(rows) > 0 {
			filled[name] = rows
		}
	}
	return filled
}

// checkViews fails unless every connected client sees what the journals say that it should.
func (s *sim) checkViews() {
	s.Helper()
	all := s.savedEntities()
	for _, c := range s.clients {
		if found := c.differences(all); len(found) > 0 && !c.mayClose {
			s.Fatalf("%d differences, among them %q", len(found), found[:min(len(found), 3)])
		}
	}
}
