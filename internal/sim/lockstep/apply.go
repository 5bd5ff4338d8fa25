package lockstep

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"

	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/sim/host"
)

const flatWorld = `{"version": 1, "name": "test", "start": "main", "scenes": {"main": {"spawn_points": [[0, 0, 0]]}}}`

// compile makes start, or else the file's own start, a normal scene in which players begin.
// folder holds the files that it names, and may be nil.
func compile(game *entity.Rules, text []byte, folder fs.FS, start string) (*host.Build, error) {
	if len(text) == 0 {
		text = []byte(flatWorld)
	}
	file, err := worldfile.ParseIn(folder, "world.yaml", text)
	if err != nil {
		return nil, err
	}
	file.Start = cmp.Or(start, file.Start)
	if file.Scenes[file.Start] == nil {
		return nil, fmt.Errorf("the world file has no scene %q", start)
	}
	rules, err := content.Rules(game, file)
	if err == nil {
		err = content.CheckValues(rules, file)
	}
	if err != nil {
		return nil, err
	}
	file.Scenes[file.Start].Kind = worldfile.Normal
	levels := scenery.Levels{}
	for _, name := range file.SceneNames() {
		if err := levels.Add(file.Scenes[name], file.LevelFiles); err != nil {
			return nil, err
		}
	}
	return &host.Build{File: file, Rules: rules, Levels: levels}, nil
}

func (w *World) setBuild(build *host.Build) {
	w.build = build
	w.Setting = w.settingOf(build.File.Start)
}

// settingOf returns a scene's setting with its level in it.
func (w *World) settingOf(scene string) area.Setting {
	setting := w.build.Setting(scene)
	setting.Geometry = w.build.Levels[setting.Scene.LevelDigest()].AddTo(setting.Geometry)
	return setting
}

// adopt puts a build in force in the running areas, and in all that start later.
func (w *World) adopt(build *host.Build) {
	w.setBuild(build)
	w.host.Adopt(build)
}

// prepare returns a world file that the running world can follow.
func (w *World) prepare(game *entity.Rules, text []byte) (*host.Build, error) {
	next, err := compile(game, text, w.folder, w.Scene.Name)
	if err != nil {
		return nil, err
	}
	if err := impact.Check(w.build.File, next.File); err != nil {
		return nil, err
	}
	for _, room := range w.roomMaps() {
		if room.Closing && next.File.Scenes[room.Scene] != nil {
			return nil, refusal.New(refusal.Busy, "scene %s cannot come back until its rooms have closed", room.Scene)
		}
	}
	_, err = layOut(next.File.Scenes[next.File.Start], w.cut)
	return next, err
}

// Apply puts another world file in force, as `world apply` does.
func (w *World) Apply(text []byte, force bool) error {
	next, err := w.prepare(w.game, text)
	if err != nil {
		return err
	}
	if !force {
		if err := w.checkHarm(next); err != nil {
			return err
		}
	}
	w.adopt(next)
	return w.followFile()
}

// Deploy restarts every area on another build of the game, whatever that does to their entities.
func (w *World) Deploy(game *entity.Rules, text []byte) error {
	next, err := w.prepare(game, text)
	if err != nil {
		return err
	}
	w.game = game
	if err := w.restartAreas(func() { w.adopt(next) }); err != nil {
		return err
	}
	return w.followFile()
}

func (w *World) checkHarm(next *host.Build) error {
	levels := maps.Clone(w.build.Levels)
	maps.Copy(levels, next.Levels)
	survey := impact.NewSurvey(w.build.File, next.File, impact.Types(next.Rules), levels)
	for a := range w.host.Areas {
		if a.IsShard() {
			continue
		}
		for e := range a.Residents {
			survey.Add(e, impact.Place{Room: a.Map.Room, Scene: a.Map.Scene})
		}
	}
	for _, room := range w.stowedRooms() {
		entities, err := w.stowedEntities(room)
		if err != nil {
			return err
		}
		for _, e := range entities {
			survey.Add(e, impact.Place{Room: room.Room, Scene: room.Scene})
		}
	}
	entries, err := w.vault.Players.List(w.ctx, vault.KeyPrefix+">")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		character, err := vault.Decode(entry)
		if err != nil {
			return err
		}
		if err := survey.AddStored(character.Resting, impact.Place{Room: character.Room, Scene: w.roomMap(character.Room).GetScene(), Resting: true}); err != nil {
			return err
		}
	}
	report, err := survey.Report()
	if err != nil {
		return err
	}
	return impact.Refusal(report)
}

// followFile closes the rooms of removed scenes, fits the normal rooms' areas to their scenes, and opens new rooms.
func (w *World) followFile() error {
	if err := w.collectRetired(); err != nil {
		return err
	}
	for _, room := range w.roomMaps() {
		var err error
		switch scene := w.build.File.Scenes[room.Scene]; {
		case scene == nil:
			err = w.editMap(room.Room, func(m *pb.RoomMap) { m.Closing = true })
		case scene.Kind == worldfile.Normal:
			err = w.declare(scene)
		}
		if err != nil {
			return err
		}
	}
	return w.openNormalRooms()
}

// declare adds, resizes and drains the areas of a normal scene's room.
func (w *World) declare(scene *worldfile.Scene) (err error) {
	isFirst := scene == w.Scene
	if isFirst {
		scene, err = asCut(scene, w.cut)
		if err != nil {
			return err
		}
	}
	// Declare asks for an id for each area, in the order of their names.
	names := scene.AreaNames()
	newID := func() string {
		name := names[0]
		names = names[1:]
		if isFirst && !w.usedAreaIDs[name] {
			return name
		}
		return ports{w}.NewName(12)
	}
	if err := mapedit.Declare(w.ctx, w.node.Store, scene, newID, w.now); err != nil {
		return err
	}
	return w.startNewAreas(scene.Name)
}

// asCut returns a copy of a scene whose areas are those of its cut.
func asCut(scene *worldfile.Scene, cut int) (*worldfile.Scene, error) {
	room, err := layOut(scene, cut)
	if err != nil {
		return nil, err
	}
	laidOut := *scene
	laidOut.Areas = map[string]*worldfile.Area{}
	for _, place := range room.Areas {
		box := geo.Box(place.Box)
		laidOut.Areas[place.Name] = &worldfile.Area{Min: geo.Coordinates(box.Min), Max: geo.Coordinates(box.Max), MaxPlayers: int(place.MaxPlayers)}
	}
	return &laidOut, nil
}
