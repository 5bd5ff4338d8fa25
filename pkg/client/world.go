package client

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Self is the player. While the client reconnects, only Player and State are set.
type Self struct {
	Player      string
	State       State
	Entity      uint64
	Scene, Room string
	// Area and AreaName say which area owns the player.
	Area, AreaName string
	// Motion is for drawing: predicted, with corrections smoothed. Confirmed is the server's latest word.
	Motion, Confirmed motion.State
}

// Self returns the player as of now.
func (c *Client) Self() Self {
	c.lock.Lock()
	defer c.lock.Unlock()
	r := c.replica
	if c.state != Connected {
		return Self{Player: c.login.PlayerID, State: c.state}
	}
	return Self{
		Player: c.login.PlayerID, State: c.state, Entity: r.Welcome.GetEntity(), Scene: r.Scene.GetScene(), Room: r.Scene.GetRoom(),
		Area: r.Area.GetArea(), AreaName: r.Area.GetName(), Motion: r.Shown(c.now()), Confirmed: r.Confirmed,
	}
}

// Entity is a copy of an entity in view.
type Entity struct {
	ID   uint64
	Type string
	// Key is set on a keyed entity that the player watches.
	Key string
	// Owner is a player id, or empty. IsPlayer is set on that player's own character.
	Owner    string
	IsPlayer bool
	// Placeless is set on an entity without a position, such as a scoreboard.
	Placeless bool
	// Motion is for drawing now. Latest is as of the newest snapshot.
	Motion, Latest motion.State
	Traits         map[string]json.RawMessage
	// Records holds each record's rows by key.
	Records map[string]map[string]json.RawMessage
}

// Entity returns an entity, and whether it is in view.
func (c *Client) Entity(id uint64) (Entity, bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if e := c.replica.Entities[id]; e != nil {
		return c.describe(e, c.now()), true
	}
	return Entity{}, false
}

// Watched returns a keyed entity that the player watches, and whether it is in view. An empty one is not.
func (c *Client) Watched(entityType, key string) (Entity, bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, e := range c.replica.Entities {
		if key != "" && e.Key == key && e.Type == entityType {
			return c.describe(e, c.now()), true
		}
	}
	return Entity{}, false
}

// Entities returns every entity in view, the player's included, in order of id.
func (c *Client) Entities() []Entity {
	c.lock.Lock()
	defer c.lock.Unlock()
	now, all := c.now(), make([]Entity, 0, len(c.replica.Entities))
	for _, e := range c.replica.Entities {
		all = append(all, c.describe(e, now))
	}
	slices.SortFunc(all, func(a, b Entity) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func (c *Client) describe(e *clientcore.Entity, now time.Duration) Entity {
	out := Entity{
		ID: e.Entity, Type: e.Type, Key: e.Key, Owner: e.Owner, IsPlayer: e.Player, Placeless: !e.Placed(),
		Traits: maps.Clone(e.Traits), Records: maps.Clone(e.Records),
	}
	for name, rows := range out.Records {
		out.Records[name] = maps.Clone(rows)
	}
	out.Motion, out.Latest = c.replica.Motion(e, now)
	return out
}

// Area is a part of the room, and the host that runs it.
type Area struct {
	ID, Name, Host string
	Box            motion.Box
}

// Areas returns how the room is cut into areas. Of more than 256, it has only the 25 nearest to the player's.
func (c *Client) Areas() (areas []Area) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, a := range c.replica.Map.GetAreas() {
		areas = append(areas, Area{ID: a.Id, Name: a.Name, Host: a.Host, Box: geo.Box(a.Box)})
	}
	return areas
}

// Manifest returns the game's types, traits and records. It must not be changed.
func (c *Client) Manifest() *schemas.Manifest {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.replica.Manifest
}

// Stats describes the link. Its counts run over all of the client's connections.
type Stats struct {
	RTT time.Duration
	// Loss is the recent share of the client's packets that were never acknowledged.
	Loss float64
	// ServerTick estimates the room's tick now, and ViewTick is the one that others are drawn at.
	ServerTick, ViewTick float64
	// Delay is how long snapshots are buffered. It follows the jitter.
	Delay time.Duration
	// Visible counts the entities in view, the player's included.
	Visible int
	// BytesDown and BytesUp count UDP payloads.
	BytesDown, BytesUp uint64
	// Corrections counts the snapshots that contradicted the prediction.
	Inputs, Snapshots, Corrections, Handoffs uint64
	// Moves counts the times that the connection has moved to another gateway, of which no handler hears.
	Moves uint64
}

// Stats returns the link's figures as of now.
func (c *Client) Stats() Stats {
	c.lock.Lock()
	defer c.lock.Unlock()
	r, now, stats := c.replica, c.now(), c.stats
	stats.RTT = r.Link.RTT()
	stats.Loss = r.Link.Loss()
	stats.Delay = r.Delay()
	stats.Visible = len(r.Entities)
	stats.ServerTick = r.ServerTick(now)
	stats.ViewTick = r.ViewTick(now)
	stats.Inputs += r.Inputs()
	return stats
}
