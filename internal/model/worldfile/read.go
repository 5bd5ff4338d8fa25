package worldfile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/base/oneline"
)

// MaxAreas bounds the areas that one scene declares, so that its room's map can be stored.
const MaxAreas = 4096

const (
	formatVersion = 1

	maxPlayers      = 1_000_000
	maxScenes       = 4096
	maxSpawnPoints  = 4096
	maxTitle        = 200
	maxTickRate     = 240
	maxViewDistance = 1000

	defaultWorldPlayers = 1000
	defaultPartyPlayers = 64
	defaultAreaPlayers  = 64
	defaultTickRate     = 60
	defaultSendRate     = 20
	defaultViewDistance = 100
	defaultAreaName     = "main"
	defaultAreaReach    = 500
)

// A new key needs a field in its type, a get in its reader, a property in
// schemas/world.schema.json and a row in docs/world-file.md. A rule that spans
// keys runs only when they are valid, so that one mistake is reported once.

func readWorld(v value) *World {
	o, ok := v.object()
	if !ok {
		return nil
	}
	w := &World{Version: formatVersion, MaxPlayers: defaultWorldPlayers, Scenes: map[string]*Scene{}}
	version := o.get("version")
	if version.integer(&w.Version, 1, math.MaxInt32) && w.Version > formatVersion {
		// The other keys may be right in that format, so they go unjudged.
		version.fail("the file has format %d, but this areamesh reads only format %d; upgrade areamesh", w.Version, formatVersion)
		return nil
	}
	o.get("$schema").text(new(string), MaxFileBytes) // for editors
	if name := o.get("name"); name.require("a world needs a name") {
		name.name(&w.Name)
	}
	o.get("max_players").integer(&w.MaxPlayers, 1, maxPlayers)

	w.Types = readTypes(o.get("types"))
	w.Indexes = readDeclared(o.get("indexes"), maxIndexes, readIndex)
	w.Outboxes = readOutboxes(o.get("outboxes"))

	scenes := o.get("scenes")
	entries, ok := scenes.named(maxScenes)
	if ok && len(entries) == 0 {
		scenes.fail("a world needs at least one scene")
	}
	for _, e := range entries {
		w.Scenes[e.key] = readScene(e)
	}
	for _, l := range v.report.portalLinks {
		l.check(w)
	}
	if start := o.get("start"); start.name(&w.Start) && len(entries) > 0 {
		resolveStart(start, w)
	}
	// Keys that start with x- are the author's own, as a place for anchors.
	o.fields = slices.DeleteFunc(o.fields, func(field value) bool { return strings.HasPrefix(field.key, "x-") })
	o.rejectUnknown()
	return w
}

// resolveStart checks the scene that players start in, or chooses it if there is only one normal scene.
func resolveStart(start value, w *World) {
	var normal []string
	scenesValid := true
	for _, name := range w.SceneNames() {
		kind := w.Scenes[name].Kind
		if kind == "" || !namePattern.MatchString(name) {
			scenesValid = false
		} else if kind == Normal {
			normal = append(normal, name)
		}
	}
	s := w.Scenes[w.Start]
	switch {
	case s != nil:
		if s.Kind != Normal && s.Kind != "" {
			start.fail("scene %q is %s; players must start in a normal scene", w.Start, s.Kind)
		}
	case start.given() && len(normal) > 0:
		start.fail("there is no scene %q; %s", w.Start, suggest(w.Start, normal))
	case !scenesValid: // already reported, and the answer depends on the fix
	case len(normal) == 0:
		start.fail("players must start in a normal scene, and the world has none")
	case len(normal) > 1:
		start.fail("missing; the world has %d normal scenes, so name the one where players start", len(normal))
	default:
		w.Start = normal[0]
	}
}

// readScene leaves Kind empty when it is invalid.
func readScene(v value) *Scene {
	s := &Scene{Name: v.key, Title: v.key, Physics: true, AI: true, Scripting: true}
	o, ok := v.object()
	if !ok {
		return s
	}
	if kind := string(Normal); o.get("kind").choice(&kind, string(Normal), string(SingleClone), string(MultiClone)) {
		s.Kind = Kind(kind)
	}
	o.get("title").text(&s.Title, maxTitle)
	s.Title = oneline.Clean(s.Title)
	readScenePlayers(o.get("max_players"), s)
	readRates(o.get("tick_rate"), o.get("send_rate"), s)
	if s.Kind == Normal {
		s.ViewDistance = defaultViewDistance
	}
	o.get("view_distance").number(&s.ViewDistance, 0, maxViewDistance)
	o.get("view_limit").integer(&s.ViewLimit, MinViewLimit, MaxViewLimit)
	s.GhostRange = cmp.Or(s.ViewDistance, defaultViewDistance)
	o.get("ghost_range").number(&s.GhostRange, 0, maxViewDistance)
	o.get("physics").boolean(&s.Physics)
	o.get("ai").boolean(&s.AI)
	o.get("scripting").boolean(&s.Scripting)
	readLinger(o.get("linger"), s)
	readOwned(o.get("owned"), s)
	readKept(o.get("kept"), s)
	boxesValid := readAreas(o.get("areas"), s)
	s.Portals = readPortals(o.get("portals"), s, boxesValid)
	readSpawnPoints(o.get("spawn_points"), s, boxesValid)
	readScenery(o, s)
	s.Spawns = readSpawns(o.get("spawns"), s, boxesValid)
	s.Script = readScript(o.get("script"))
	o.rejectUnknown()
	return s
}

func readScenePlayers(v value, s *Scene) {
	switch s.Kind {
	case SingleClone:
		s.MaxPlayers = 1
		if v.integer(&s.MaxPlayers, 0, maxPlayers) && s.MaxPlayers != 1 {
			v.fail("a single_clone scene holds exactly 1 player; remove the key, or make the scene multi_clone")
		}
	case MultiClone:
		s.MaxPlayers = defaultPartyPlayers
		v.integer(&s.MaxPlayers, 1, maxPlayers)
	default:
		v.integer(&s.MaxPlayers, 0, maxPlayers)
	}
}

func readLinger(v value, s *Scene) {
	if v.number(&s.Linger, 0, maxSeconds) && v.given() && s.Kind != MultiClone && s.Kind != "" {
		v.fail("only a multi_clone room lingers, but the scene is %s; remove the key", s.Kind)
	}
}

func readKept(v value, s *Scene) {
	if v.boolean(&s.Kept) && v.given() && s.Kind == Normal {
		v.fail("a normal scene's room always lasts; remove the key, or make the scene a clone")
	}
}

// readOwned leaves Owned nil for the default, true, so that the stored form does not mention it.
func readOwned(v value, s *Scene) {
	owned := true
	if v.boolean(&owned) && v.given() && s.Kind != MultiClone && s.Kind != "" {
		v.fail("only a multi_clone room can be with or without an owner, but the scene is %s; remove the key", s.Kind)
	}
	if !owned {
		s.Owned = &owned
	}
}

// readRates takes, for a send rate that is not given, the highest up to the default that divides the tick rate.
func readRates(tick, send value, s *Scene) {
	s.TickRate = defaultTickRate
	s.SendRate = defaultSendRate
	tickValid := tick.integer(&s.TickRate, 1, maxTickRate)
	if !send.given() {
		for s.TickRate%s.SendRate != 0 {
			s.SendRate--
		}
	}
	if send.integer(&s.SendRate, 1, maxTickRate) && tickValid && s.TickRate%s.SendRate != 0 {
		send.fail("tick_rate (%d) must be a multiple of send_rate (%d)", s.TickRate, s.SendRate)
	}
}
