package chat

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// Each channel with a history has one entity, its keeper, which orders, limits, stores and sends its lines. That is the
// room's scene entity, the group's own entity, or one for the world. So a history ends with its room or group, and a
// later one of the same name starts afresh.

// The rate of a channel. A burst stays well below the 64 events that a shard sends to the world in a tick,
// and the steady rate within what any client takes.
const (
	channelBurst = 20
	channelEvery = 100 * time.Millisecond
)

var errChannelBusy = game.Refuse("channel_busy", "that channel takes one line every %v from all players together; try again", channelEvery)

type channels struct {
	world *game.Type
	post  *game.Call[posting, Line]
}

// keeper names a channel's keeper: a scene entity by its id, and any other by its address.
type keeper struct {
	Scene   game.ID      `json:"scene,omitzero"`
	Address game.Address `json:"address,omitzero"`
}

func (k keeper) addressee() game.Addressee {
	if k.Scene != 0 {
		return k.Scene
	}
	return k.Address
}

type posting struct {
	To   keeper `json:"to"`
	Line Line   `json:"line"`
}

// keeperKind says how one type of keeper finds its listeners.
type keeperKind struct {
	entities *game.Type
	tell     func(event *game.Event[Line], c *game.Context, line Line)
	// has is nil where a player who can name the keeper is one of its listeners.
	has func(c *game.Context, player string) bool
}

func (ch *Chat) keeperKinds() []keeperKind {
	kinds := []keeperKind{
		{entities: ch.world, tell: (*game.Event[Line]).ToWorld},
		{entities: ch.game.Scene(), tell: (*game.Event[Line]).ToRoom},
	}
	for _, group := range ch.options.Groups {
		kinds = append(kinds, keeperKind{entities: group.Type(), tell: (*game.Event[Line]).ToWatchers, has: group.Has})
	}
	return kinds
}

// admit runs on the keeper, since a player's own word that they are a member may be out of date.
func (k keeperKind) admit(c *game.Context, player string) error {
	if k.has != nil && !k.has(c, player) {
		return game.Refuse("not_member", "you are no longer in that group")
	}
	return nil
}

func (ch *Chat) declareChannels(g *game.Game) {
	ch.world = g.Type("chat.world").Keyed()
	ch.post = game.NewCall[posting, Line](g, "chat.post")
	for _, kind := range ch.keeperKinds() {
		ch.channelRate.On(kind.entities)
		ch.post.On(kind.entities, func(c *game.Context, from game.Sender, p posting) (Line, error) {
			if err := kind.admit(c, from.Owner); err != nil {
				return Line{}, err
			}
			if ch.channelRate.Take(c) != nil {
				return Line{}, errChannelBusy
			}
			ch.remember(c, p.Line)
			kind.tell(ch.heard.By(p.Line.Player), c, p.Line)
			return p.Line, nil
		})
	}
}

// keeperOf runs on a player.
func (ch *Chat) keeperOf(c *game.Context, channel string) (keeper, error) {
	switch group := ch.groups[channel]; {
	case channel == worldChannel:
		return keeper{Address: ch.world.Key(worldChannel)}, nil
	case channel == roomChannel:
		scenes := c.All(ch.game.Scene())
		if len(scenes) == 0 {
			return keeper{}, game.Refuse("unavailable", "the room's channel cannot be reached just now")
		}
		return keeper{Scene: scenes[0].ID()}, nil
	case group != nil:
		address, isMember := group.Of(c)
		if !isMember {
			return keeper{}, game.Refuse("not_member", "you are in no %s", channel)
		}
		return keeper{Address: address}, nil
	}
	return keeper{}, game.Refuse("invalid", "there is no channel %.48q", channel)
}
