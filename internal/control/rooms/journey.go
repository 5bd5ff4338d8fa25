package rooms

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// unusedLife is how long a room that was made for a party waits for it.
	unusedLife = 5 * time.Second
	// maxTries bounds the open rooms that one journey tries.
	maxTries = 4
	// patience is how long a journey waits for the right area, before a neighbour of it will do.
	patience = 5 * time.Second
)

// party is the players of one journey, by the areas that hold them.
type party struct {
	players []string
	sources []*pb.Source
	// since is when the journey was first asked for.
	since time.Time
	// mustGo is set when the players go even to a scene that their clients cannot enter.
	mustGo bool
}

// gather finds where everyone is. The leader's area is taken from the call, if it has one.
func (c *Core) gather(ctx context.Context, call *pb.JourneyCall) (p party, err error) {
	for _, player := range append([]string{call.Player}, call.Journey.GetParty()...) {
		if slices.Contains(p.players, player) {
			continue
		}
		at := call.From
		id := call.Entity
		if player != call.Player || at == nil {
			character, err := c.Character(ctx, player)
			if errors.Is(err, store.ErrNotFound) || err == nil && character.Area == "" {
				return p, refusal.New(refusal.NotFound, "player %s is not in the world", player)
			} else if err != nil {
				return p, err
			}
			at = &pb.Holder{Area: character.Area, Room: character.Room}
			id = character.Entity
		}
		i := slices.IndexFunc(p.sources, func(source *pb.Source) bool { return source.Holder.Area == at.Area })
		if i < 0 {
			i = len(p.sources)
			p.sources = append(p.sources, &pb.Source{Holder: at})
		}
		source := p.sources[i]
		source.Entities = append(source.Entities, id)
		source.PlayerIds = append(source.PlayerIds, player)
		source.Players++
		p.players = append(p.players, player)
	}
	p.sources[0].Journey = call.Journey.GetId()
	p.since = time.UnixMilli(call.Journey.GetSinceUnixMs())
	return p, nil
}

// Travel takes a player and their party on a journey, in one migration. It returns the room's id.
func (c *Core) Travel(ctx context.Context, call *pb.JourneyCall) (string, error) {
	p, err := c.gather(ctx, call)
	if err != nil {
		return "", err
	}
	enter := call.Journey.GetEnter()
	if enter == nil {
		return c.goBack(ctx, call, p)
	}
	var room *pb.RoomMap
	name := enter.Scene
	if enter.Room != "" {
		room = c.Map(ctx, enter.Room)
		if room != nil {
			name = cmp.Or(name, room.Scene)
		}
	}
	scene := c.World().Scenes[name]
	switch {
	case scene == nil && (name != "" || enter.Room == ""):
		return "", refusal.New(refusal.UnknownScene, "there is no scene %q", name)
	case enter.Room != "" && room.GetScene() != name || enter.Room != "" && room == nil:
		return "", refusal.New(refusal.RoomClosed, "room %q has closed, or never was", enter.Room)
	case enter.Key != "" && enter.Room != "":
		return "", refusal.New(refusal.Invalid, "a destination has a room or a key, not both")
	case scene.HasLevel() && call.WithoutLevels:
		return "", refusal.NeedsLevels(name)
	case scene.MaxPlayers > 0 && len(p.players) > scene.MaxPlayers:
		return "", refusal.New(refusal.RoomFull, "a room of %s holds %d players", name, scene.MaxPlayers)
	case scene.Kind == worldfile.Normal:
		room = c.Map(ctx, name)
	}
	at := spawnPoint(scene, p)
	if call.Journey.At != nil {
		at = geo.Vec(call.Journey.At)
	}
	if enter.Room == "" && (scene.Kept || enter.Key != "") {
		return c.enterKept(ctx, call, p, scene, at)
	}
	if balance.IsStowed(room) && !room.Closing {
		room, err = c.reopenFor(ctx, room, call)
		if err != nil {
			return "", err
		}
	}
	if room != nil || scene.Kind == worldfile.Normal {
		return room.GetRoom(), c.move(ctx, p, room, at, false)
	}
	if enter.AnyRoom && !enter.ByInvitation {
		if id, err := c.joinAny(ctx, p, scene, at); id != "" {
			return id, err
		}
	}
	if err := c.mayOpen(call, scene); err != nil {
		return "", err
	}
	room, err = c.OpenClone(ctx, scene, p.players, enter.ByInvitation, unusedLife)
	if err != nil {
		return "", err
	}
	return room.Room, c.move(ctx, p, room, at, false)
}

func spawnPoint(scene *worldfile.Scene, p party) motion.Vec {
	return geo.Point(scene.SpawnPoints[p.sources[0].Entities[0]%uint64(len(scene.SpawnPoints))])
}

// joinAny returns "" if no open room took the party.
func (c *Core) joinAny(ctx context.Context, p party, scene *worldfile.Scene, at motion.Vec) (string, error) {
	if len(p.players) > scene.MaxPlayers {
		return "", nil
	}
	// One of them may be the room that the party is in.
	candidates := c.OpenClones(scene.Name, uint32(scene.MaxPlayers-len(p.players)), maxTries+1)
	candidates = slices.DeleteFunc(candidates, func(r *schemas.RoomInfo) bool { return r.Id == p.sources[0].Holder.Room })
	for _, candidate := range candidates[:min(len(candidates), maxTries)] {
		room := c.Map(ctx, candidate.Id)
		if room == nil {
			continue
		}
		if err := c.move(ctx, p, room, at, false); err == nil || refusal.Passing(err) || isClientTooOld(err) {
			return room.Room, err
		}
	}
	return "", nil
}

// goBack takes a party to where its leader came from, or else to the start.
func (c *Core) goBack(ctx context.Context, call *pb.JourneyCall, p party) (string, error) {
	w := c.World()
	room := c.Map(ctx, call.WayBack.GetRoom())
	at := geo.Vec(call.WayBack.GetPosition())
	here := p.sources[0].Holder.Room
	if room != nil && !room.Closing && room.Room != here {
		err := c.move(ctx, p, room, at, true)
		// A player whose own way back leads into a level must still be able to leave.
		if !isClientTooOld(err) || len(p.players) > 1 || here == w.Start {
			return room.Room, err
		}
	}
	if here == w.Start {
		return "", refusal.New(refusal.NoWayBack, "the player did not come here from another room")
	}
	room = c.Map(ctx, w.Start)
	p.mustGo = call.Journey.GetForced()
	return room.GetRoom(), c.move(ctx, p, room, spawnPoint(w.Scenes[w.Start], p), true)
}

func isClientTooOld(err error) bool { return refusal.Code(err) == refusal.UnsupportedVersion }

// move tries the area that holds the point, and then others, the near ones first.
func (c *Core) move(ctx context.Context, p party, room *pb.RoomMap, at motion.Vec, returning bool) error {
	// Only a normal room has the name of its scene.
	if room == nil || room.Room == room.Scene && !hasOpened(room) {
		return refusal.New(refusal.Unavailable, "the room is not open yet")
	}
	w := c.World()
	scene := w.Scenes[room.Scene]
	if scene == nil {
		return refusal.New(refusal.RoomClosed, "room %s has closed", room.Room)
	}
	newcomers := 0
	for _, source := range p.sources {
		source.ToLevel = scene.HasLevel() && !p.mustGo
		if source.Holder.Room != room.Room {
			// Only a normal room, which is named after its scene, is remembered as the way back.
			source.Remember = !returning && w.Scenes[source.Holder.Room] != nil
			newcomers += int(source.Players)
		}
	}
	isLimited := scene.Kind == worldfile.Normal && scene.MaxPlayers > 0 && !returning
	if isLimited && newcomers > 0 && int(c.PlayersIn(room))+newcomers > scene.MaxPlayers {
		return refusal.New(refusal.RoomFull, "%s is full: it holds %d players", room.Room, scene.MaxPlayers)
	}
	var err error = refusal.New(refusal.RoomClosed, "room %s has closed", room.Room)
	for area := range geo.AreasToTry(room, at, p.sources[0].Entities[0]) {
		err = c.Migrate(ctx, &pb.Migration{
			Cause: migration.CauseRoom, Target: &pb.Holder{Area: area.Id, Room: room.Room}, Sources: p.sources,
			Arrival: &pb.Arrival{Inside: true, Near: geo.Vector(at), Returning: returning},
		})
		code := refusal.Code(err)
		tryNext := code == refusal.AreaFull || code == refusal.AreaOffline && c.Now().Sub(p.since) >= patience
		if !tryNext {
			return err
		}
	}
	if refusal.Code(err) == refusal.AreaFull {
		return refusal.New(refusal.RoomFull, "every area of %s is full", room.Room)
	}
	return err
}
