package lockstep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
)

// edition is a world file with the rules that go with it.
type edition struct {
	file  *worldfile.World
	rules *entity.Rules
}

// compile makes start, or else the file's own start, a normal scene in which players begin.
func compile(game *entity.Rules, text []byte, start string) (edition, error) {
	if len(text) == 0 {
		text = []byte(flatWorld)
	}
	file, err := worldfile.Parse("world.yaml", text)
	if err != nil {
		return edition{}, err
	}
	file.Start = cmp.Or(start, file.Start)
	if file.Scenes[file.Start] == nil {
		return edition{}, fmt.Errorf("the world file has no scene %q", start)
	}
	rules, err := content.Rules(game, file)
	if err == nil {
		err = content.CheckValues(rules, file)
	}
	if err != nil {
		return edition{}, err
	}
	file.Scenes[file.Start].Kind = worldfile.Normal
	return edition{file, rules}, nil
}

// adopt keeps the settings of removed scenes, for their rooms to close under.
func (w *World) adopt(next edition) {
	for name, scene := range next.file.Scenes {
		w.settings[name] = area.Setting{Scene: scene, Rules: next.rules, Geometry: geo.Geometry(scene.Geometry())}
	}
	w.file = next.file
	w.Setting = w.settings[next.file.Start]
}

// prepare returns a world file that the running world can follow.
func (w *World) prepare(game *entity.Rules, text []byte) (edition, error) {
	next, err := compile(game, text, w.Scene.Name)
	if err != nil {
		return next, err
	}
	if err := impact.Check(w.file, next.file); err != nil {
		return next, err
	}
	for _, room := range w.maps {
		if room.Closing && next.file.Scenes[room.Scene] != nil {
			return next, refusal.New(refusal.Busy, "scene %s cannot come back until its rooms have closed", room.Scene)
		}
	}
	_, err = layOut(next.file.Scenes[next.file.Start], w.cut)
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
	for _, h := range w.hosts {
		h.Step(area.Change(w.settings[h.room.Scene]))
	}
	return w.followFile()
}

// Deploy restarts every area on another build of the game, whatever that does to their entities.
func (w *World) Deploy(game *entity.Rules, text []byte) error {
	next, err := w.prepare(game, text)
	if err != nil {
		return err
	}
	w.game = game
	w.adopt(next)
	if err := w.Crash(); err != nil {
		return err
	}
	return w.followFile()
}

func (w *World) checkHarm(next edition) error {
	survey := impact.NewSurvey(w.file, next.file, impact.Types(next.rules))
	for _, h := range w.hosts {
		for e := range h.Residents {
			survey.Add(e, impact.Place{Room: h.room.Room, Scene: h.room.Scene})
		}
	}
	entries, err := w.vault.Players.List(context.Background(), vault.KeyPrefix+">")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		character, err := vault.Decode(entry)
		if err != nil {
			return err
		}
		if err := survey.AddStored(character.Resting, impact.Place{Room: character.Room, Scene: w.maps[character.Room].GetScene(), Resting: true}); err != nil {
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
	for _, id := range slices.Sorted(maps.Keys(w.maps)) {
		room := w.maps[id]
		switch scene := w.file.Scenes[room.Scene]; {
		case scene == nil:
			room.Closing = true
		case scene.Kind == worldfile.Normal:
			if err := w.declare(room, scene); err != nil {
				return err
			}
		}
	}
	for _, h := range w.hosts {
		h.Step(area.SetMap(h.room))
	}
	return w.openNormalRooms()
}

// declare adds, resizes and drains a room's areas.
func (w *World) declare(room *pb.RoomMap, scene *worldfile.Scene) error {
	if room == w.Map {
		var err error
		scene, err = asCut(scene, w.cut)
		if err != nil {
			return err
		}
	}
	ids := map[string]string{}
	for _, name := range scene.AreaNames() {
		ids[name] = name
		if room != w.Map || w.host(name) != nil || w.retired[name] {
			ids[name] = ports{w}.NewName(12)
		}
	}
	balance.OpenDeclared(room, scene, ids)
	balance.Declare(room, scene, ids, w.now())
	for _, place := range room.Areas {
		if w.host(place.Id) != nil {
			continue
		}
		place.Host = hostName
		h := &host{room: room, place: place, journal: [][]byte{saved.Genesis(nil)}}
		if err := w.restore(h); err != nil {
			return err
		}
		w.hosts = append(w.hosts, h)
	}
	return nil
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
