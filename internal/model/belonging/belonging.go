// Package belonging tells what players own or have changed from what a world file has made.
// A change of the file may replace only the latter.
package belonging

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// The stored names of the hidden entities that keep a scene's spawns alive, and of the trait that says which spawn.
const (
	SpawnerType  = entity.ReservedPrefix + "spawner"
	SpawnerTrait = entity.ReservedPrefix + "duty"
)

// Values holds the JSON values of traits, by name.
type Values map[string][]byte

// FirstValues returns the traits that an entity of a type starts with.
func FirstValues(kind *entity.Type) Values {
	first := Values{}
	for _, declared := range kind.Traits {
		first[declared.Name] = declared.Default
	}
	return first
}

// With returns a copy in which a spawn's own values replace the type's.
func (v Values) With(spawn *worldfile.Spawn) Values {
	merged := Values{}
	maps.Copy(merged, v)
	for name, value := range spawn.Traits {
		merged[name] = value
	}
	return merged
}

// ToPlayers reports whether a player owns an entity or has changed it. An entity of stored
// format 1 has no note of that, and counts as changed if it differs from its first values.
func ToPlayers(e *entity.Entity, first Values) bool {
	switch {
	case e.Owner != "" || e.Use == pb.Entity_CHANGED:
		return true
	case e.Use == pb.Entity_UNTOUCHED:
		return false
	}
	differs := func(t entity.Trait) bool { return !isBookkeeping(t.Name) && !bytes.Equal(t.Value, first[t.Name]) }
	hasRows := func(r entity.Record) bool { return !isBookkeeping(r.Name) && r.Rows.Len() > 0 }
	return e.Mount != nil || slices.ContainsFunc(e.Traits, differs) || slices.ContainsFunc(e.Records, hasRows)
}

// isBookkeeping is true of the fields in which spawners, portals and AI keep their own state.
func isBookkeeping(field string) bool {
	return strings.HasPrefix(field, entity.ReservedPrefix) || strings.HasPrefix(field, "ai.") ||
		field == "portal_name" || field == "portal_to" || field == "portal_size"
}

// IsSpawner reports whether an entity is a spawner.
func IsSpawner(e *entity.Entity) bool { return e.Type == SpawnerType }

// SpawnOf returns the name of the spawn that a spawner serves.
func SpawnOf(spawner *entity.Entity) (string, error) {
	var state struct {
		Spawn string `json:"spawn"`
	}
	var stored []byte
	if t := spawner.Trait(SpawnerTrait); t != nil {
		stored = t.Value
	}
	err := json.Unmarshal(stored, &state)
	return state.Spawn, err
}
