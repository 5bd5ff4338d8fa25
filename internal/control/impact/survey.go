package impact

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// What a change can do to an entity.
const (
	Removed   = "removed"
	Displaced = "displaced"
	// Disabled leaves the entity stored as it is, with no hook to run until its type is declared again.
	Disabled = "disabled"
	// Replaced and Kept are the two fates of an edited spawn's entities. Neither loses anything.
	Replaced = "replaced"
	Kept     = "kept"
)

// standingHeight is how far above the ground a thing may be and still stand on it, in metres.
const standingHeight = 0.05

// Survey collects the entities that a change may concern.
type Survey struct {
	old, next *worldfile.World
	types     *schemas.GameTypes
	// everywhere is set if the change can reach entities in any room, and in the vault.
	everywhere bool
	// shrunk holds the scenes that are removed or lose space, and newGeometry those whose geometry changes.
	shrunk      map[string]bool
	newGeometry map[string]geometries
	seen        map[uint64]foundEntity
}

type geometries struct{ before, after *motion.Geometry }

// Place is where an entity was found.
type Place struct {
	Room, Scene string
	// Resting is set in the vault. Room is then the one that the player logged out in.
	Resting bool
}

type foundEntity struct {
	*entity.Entity
	Place
}

// NewSurvey starts the survey of a change that has passed Check. types are those of the game with the next file.
// levels holds the old and the new levels of the scenes whose geometry changes.
func NewSurvey(old, next *worldfile.World, types *schemas.GameTypes, levels scenery.Levels) *Survey {
	s := &Survey{
		old: old, next: next, types: types, everywhere: losesContent(old, next, types),
		shrunk: map[string]bool{}, newGeometry: map[string]geometries{}, seen: map[uint64]foundEntity{},
	}
	for name, was := range old.Scenes {
		now := next.Scenes[name]
		if now == nil || losesSpace(was, now) {
			s.shrunk[name] = true
		}
		if now != nil && !SameGeometry(was, now) {
			s.newGeometry[name] = geometries{levels.Geometry(was), levels.Geometry(now)}
		}
	}
	return s
}

// Concerns reports whether the survey must be shown the entities of a scene's rooms.
func (s *Survey) Concerns(scene string) bool {
	_, geometryChanges := s.newGeometry[scene]
	return s.old.Scenes[scene] != nil && (s.everywhere || s.shrunk[scene] || geometryChanges)
}

// ConcernsVault reports whether it must be shown offline characters, with all that they carry.
func (s *Survey) ConcernsVault() bool { return s.everywhere || len(s.shrunk) > 0 }

// Add shows the survey an entity. Of several copies, the last of the highest generation counts.
func (s *Survey) Add(e *entity.Entity, at Place) {
	if known, ok := s.seen[e.ID]; e.Hidden() || ok && known.Generation > e.Generation {
		return
	}
	s.seen[e.ID] = foundEntity{e, at}
	// Characters are most of a world, and few of them are affected.
	if e.Player != nil {
		if effect, _ := s.effectOnCharacter(s.seen[e.ID]); effect == "" {
			delete(s.seen, e.ID)
		}
	}
}

// AddStored is Add for entities in their stored form.
func (s *Survey) AddStored(encoded [][]byte, at Place) error {
	entities, err := entity.DecodeAll(encoded)
	for _, e := range entities {
		s.Add(e, at)
	}
	return err
}

// Report lists what the change does, with the entities that it takes force to harm first.
func (s *Survey) Report() (*schemas.Applied, error) {
	all := s.removedKeyedTypes()
	report := &schemas.Applied{Affected: uint32(len(all)), NeedForce: uint32(len(all))}
	for _, id := range slices.Sorted(maps.Keys(s.seen)) {
		found, err := s.impactOn(s.seen[id])
		if err != nil {
			return nil, err
		}
		if found == nil {
			continue
		}
		all = append(all, found)
		report.Affected++
		if found.NeedsForce {
			report.NeedForce++
		}
	}
	slices.SortStableFunc(all, func(x, y *schemas.Impact) int { return cmp.Compare(rank(x), rank(y)) })
	report.Impacts = all[:min(len(all), MaxListed)]
	return report, nil
}

// removedKeyedTypes gives one impact for all entities of such a type. Millions may rest, so none is looked at.
func (s *Survey) removedKeyedTypes() (all []*schemas.Impact) {
	for _, name := range slices.Sorted(maps.Keys(s.old.Types)) {
		if s.old.Types[name].Keyed && s.types.Types[name] == nil {
			all = append(all, &schemas.Impact{Type: name, Effect: Disabled, Reason: "types." + name + " is removed", NeedsForce: true})
		}
	}
	for _, name := range s.types.GetReplacedKeyed() {
		if s.old.Types[name] == nil {
			reason := "types." + name + " replaces the game's keyed type; say keyed: true to extend that"
			all = append(all, &schemas.Impact{Type: name, Effect: Disabled, Reason: reason, NeedsForce: true})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.old.Indexes)) {
		if kind := "index." + name; s.types.Types[kind] == nil {
			all = append(all, &schemas.Impact{Type: kind, Effect: Disabled, Reason: "indexes." + name + " is removed", NeedsForce: true})
		}
	}
	return all
}

func rank(found *schemas.Impact) int {
	switch {
	case found.NeedsForce:
		return 0
	case found.Effect == Kept:
		return 1
	}
	return 2
}

// impactOn returns nil for an entity that the change leaves alone.
func (s *Survey) impactOn(e foundEntity) (*schemas.Impact, error) {
	from, err := s.spawnOf(e)
	if err != nil || belonging.IsSpawner(e.Entity) {
		return nil, err
	}
	theirs := belonging.ToPlayers(e.Entity, s.firstValues(e.Type, from.was))
	effect, reason := s.effectOn(e, from, theirs)
	if effect == "" || e.Type == entity.SceneType && !theirs {
		return nil, nil
	}
	return &schemas.Impact{
		Entity: e.ID, Type: e.Type, Owner: e.Owner, Room: e.Room, Position: geo.Vector(e.Motion.Position),
		Effect: effect, Reason: reason, NeedsForce: theirs && effect != Kept,
	}, nil
}

// origin is the spawn that an entity came from, before and after the change. was is nil if there is none.
type origin struct {
	key      string
	was, now *worldfile.Spawn
}

func (s *Survey) spawnOf(e foundEntity) (from origin, err error) {
	spawner, found := s.seen[e.Origin]
	if !found || !belonging.IsSpawner(spawner.Entity) || s.old.Scenes[spawner.Scene] == nil {
		return from, nil
	}
	name, err := belonging.SpawnOf(spawner.Entity)
	if err != nil {
		return from, fmt.Errorf("spawner %d in room %s: %w", spawner.ID, spawner.Room, err)
	}
	from.key = fmt.Sprintf("scenes.%s.spawns.%s", spawner.Scene, name)
	from.was = s.old.Scenes[spawner.Scene].Spawns[name]
	if scene := s.next.Scenes[spawner.Scene]; scene != nil {
		from.now = scene.Spawns[name]
	} else {
		// The scene's rooms end with all that is in them, and what was carried out of them stays.
		from.now = from.was
	}
	return from, nil
}

// firstValues returns what an entity started with under the old file.
func (s *Survey) firstValues(kind string, spawn *worldfile.Spawn) belonging.Values {
	first := belonging.Values{}
	maps.Copy(first, s.types.Types[kind].GetFirstValues())
	if declared := s.old.Types[kind]; declared != nil {
		for name, trait := range declared.Traits {
			// A null leaves the value to the game.
			if string(trait.Default) != "null" {
				first[name] = trait.Default
			}
		}
	}
	if spawn != nil {
		return first.With(spawn)
	}
	return first
}

// effectOn gives the gravest effect that applies, or "".
func (s *Survey) effectOn(e foundEntity, from origin, theirs bool) (effect, reason string) {
	edited := from.was != nil && !reflect.DeepEqual(from.was, from.now)
	switch {
	case e.Player != nil:
		return s.effectOnCharacter(e)
	case s.removesScene(e.Scene) && !e.Resting && !s.ridesOnCharacter(e):
		return Removed, "scenes." + e.Scene + " is removed"
	case edited && from.now == nil:
		return Removed, from.key + " is removed"
	case edited && from.now.Type != e.Type:
		return Removed, from.key + " is of another type"
	case edited && !theirs:
		return Replaced, from.key + " is edited"
	case s.old.Types[e.Type] != nil && s.types.Types[e.Type] == nil:
		return Disabled, "types." + e.Type + " is removed"
	}
	if reason := s.whyDisplaced(e); reason != "" {
		return Displaced, reason
	}
	if edited {
		return Kept, from.key + " is edited, but players have changed it"
	}
	return "", ""
}

func (s *Survey) removesScene(name string) bool {
	return s.old.Scenes[name] != nil && s.next.Scenes[name] == nil
}

// ridesOnCharacter is true of what leaves a room with the player who carries it.
func (s *Survey) ridesOnCharacter(e foundEntity) bool {
	return s.seen[e.Mount.GetParent()].Entity != nil && s.seen[e.Mount.GetParent()].Player != nil
}

// effectOnCharacter leaves obstacles out, since a character steps out of one by itself.
func (s *Survey) effectOnCharacter(e foundEntity) (effect, reason string) {
	switch {
	case s.removesScene(e.Scene):
		return Displaced, "scenes." + e.Scene + " is removed"
	case s.losesItsPlace(e):
		return Displaced, "no area holds its place"
	}
	return "", ""
}

func (s *Survey) losesItsPlace(e foundEntity) bool {
	if !s.shrunk[e.Scene] || s.removesScene(e.Scene) {
		return false
	}
	for _, area := range s.next.Scenes[e.Scene].Areas {
		if area.Contains(geo.Coordinates(e.Motion.Position)) {
			return false
		}
	}
	return true
}

func (s *Survey) whyDisplaced(e foundEntity) string {
	if e.Placeless || e.Mount != nil || e.Resting {
		return ""
	}
	if s.losesItsPlace(e) {
		return "no area holds its place"
	}
	g, geometryChanges := s.newGeometry[e.Scene]
	if !geometryChanges {
		return ""
	}
	at := e.Motion.Position
	body := e.Extent(geo.Vec(s.types.Types[e.Type].GetSize()))
	groundBefore, groundAfter := g.before.Ground(at), g.after.Ground(at)
	stood := at.Y <= groundBefore+standingHeight
	switch {
	case g.after.Blocked(body) && !g.before.Blocked(body):
		return "a new obstacle covers it"
	case groundAfter != groundBefore && (stood || groundAfter > at.Y):
		return "the ground under it changes"
	}
	return ""
}
