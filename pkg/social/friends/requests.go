package friends

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// choice picks a row by the other player's id, or else by their name.
type choice struct {
	Player string `json:"player"`
	Name   string `json:"name"`
}

type byName struct {
	Name string `json:"name"`
}

var errNoRequest = game.Refuse("not_found", "that player has not asked to be your friend")

func (f *Friends) declareRequests(g *game.Game) {
	names.OnRequest(g, f.names, "friend_request", f.request)
	game.OnPersonalRequest(g, "friend_accept", f.accept)
	game.OnRequest(g, "friend_decline", func(c *game.Context, in choice) (struct{}, error) {
		player, row := f.find(c, in)
		if row.State != Incoming {
			return struct{}{}, errNoRequest
		}
		return f.remove(c, player)
	})
	game.OnPersonalRequest(g, "friend_remove", func(c *game.Context, in choice) (struct{}, error) {
		player, _ := f.find(c, in)
		if player == "" {
			return struct{}{}, game.Refuse("not_found", "that player is not on your list")
		}
		return f.remove(c, player)
	})
}

// find returns "" if there is no such row.
func (f *Friends) find(c *game.Context, in choice) (string, Row) {
	wanted := f.names.Address(in.Name)
	for player, row := range f.rows.Rows(c) {
		if player == in.Player || in.Player == "" && in.Name != "" && f.names.Address(row.Name) == wanted {
			return player, row
		}
	}
	return "", Row{}
}

func (f *Friends) request(c *game.Context, in byName) (standing, error) {
	if player, row := f.find(c, choice{Name: in.Name}); row.State == Outgoing {
		return f.standingWith(c, player), nil
	} else if player != "" {
		return f.accept(c, choice{Player: player})
	}
	if err := f.checkRoom(c); err != nil {
		return standing{}, err
	}
	if err := f.askRate.Take(c); err != nil {
		return standing{}, err
	}
	return f.ask.Pass(c, f.names.Address(in.Name), f.names.Of(c))
}

func (f *Friends) accept(c *game.Context, in choice) (standing, error) {
	player, row := f.find(c, in)
	if row.State != Incoming && row.State != Friend {
		return standing{}, errNoRequest
	}
	if row.State == Incoming {
		if err := f.checkRoom(c); err != nil {
			return standing{}, err
		}
		f.befriend(c, player)
	}
	return f.standingWith(c, player), nil
}

// remove is answered once the other row is gone too, so that the player's next request does not meet it.
func (f *Friends) remove(c *game.Context, player string) (struct{}, error) {
	token := f.tokenOf(c, player)
	f.removeRow(c, player, token)
	return f.end.Pass(c, f.player.Key(player), token)
}
