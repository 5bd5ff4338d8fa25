package friends

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// The asker knows only a name, so the first row is made by the player who is asked. That one calls back to confirm,
// and the asker then makes the second. Whatever became of the first row meanwhile is told again once the answer is in.

// request is what the asked player has noted.
type request struct {
	Token string       `json:"token"`
	Asker names.Player `json:"asker"`
	// Character differs if the asker has been erased, and has come back under the same id.
	Character game.ID `json:"character"`
	AskedName string  `json:"askedName"`
}

// standing is the asker's row for the other player. Their client gets it.
type standing struct {
	names.Player
	State State `json:"state"`
	// Token is set in the answer to a confirmation.
	Token string `json:"token,omitempty"`
}

func (f *Friends) declareAsking(g *game.Game) {
	f.requested = game.NewEvent[names.Player]("friend_requested")
	f.ask = game.NewCall[string, standing](g, "friends.ask").On(f.player, f.beAsked)
	names.Relay(f.names, f.ask)

	f.confirm = game.NewCall[request, standing](g, "friends.confirm").On(f.player, f.confirmRequest).OnAnswer(f.player, f.confirmed)
	f.confirm.OnRefused(f.player, func(c *game.Context, _ game.Sender, r request) { f.removeRow(c, r.Asker.ID, r.Token) })
	f.confirm.OnStranded(func(c *game.Context, r request, answer *standing) {
		if answer != nil {
			f.end.Ask(c, f.player.Key(r.Asker.ID), r.Token)
		}
	})
}

// beAsked runs on the player who is asked.
func (f *Friends) beAsked(c *game.Context, from game.Sender, askerName string) (standing, error) {
	asker := from.Owner
	row, known := f.rows.Get(c, asker)
	answer := standing{Player: names.Player{ID: c.Owner(), Name: f.names.Of(c)}, State: Friend}
	switch {
	case asker == c.Owner():
		return standing{}, game.Refuse("invalid", "you cannot be your own friend")
	case c.Ignores(asker):
		return standing{}, game.Refuse("blocked", "that player takes no requests from you")
	case row.State == Outgoing:
		f.befriend(c, asker)
	case row.State == Incoming:
		answer.State = Outgoing
	}
	if known {
		return answer, nil
	}
	f.declineOldestIfFull(c)
	token := fmt.Sprintf("%v-%d", c.ID(), f.stamp(c))
	f.addRow(c, asker, token, Row{Name: askerName, State: Incoming})
	noted := request{Token: token, Asker: names.Player{ID: asker, Name: askerName}, Character: from.ID, AskedName: answer.Name}
	return f.confirm.Pass(c, f.player.Key(asker), noted)
}

func (f *Friends) declineOldestIfFull(c *game.Context) {
	var count int
	var oldest string
	var oldestMade int64
	for player, row := range f.rows.Rows(c) {
		if row.State != Incoming {
			continue
		}
		count++
		if l, _ := f.links.Get(c, player); oldest == "" || l.Made < oldestMade {
			oldest = player
			oldestMade = l.Made
		}
	}
	if count >= maxIncoming {
		f.part(c, oldest)
	}
}

// confirmRequest runs on the asker.
func (f *Friends) confirmRequest(c *game.Context, from game.Sender, r request) (standing, error) {
	if c.ID() != r.Character {
		return standing{}, game.Refuse("not_found", "the character has been erased")
	}
	asked := from.Owner
	row, known := f.rows.Get(c, asked)
	if known && row.State != Incoming {
		return f.standingWith(c, asked), nil
	}
	if err := f.checkRoom(c); err != nil {
		return standing{}, err
	}
	// If the two have asked each other at once, each has made a row. That of the lower player id is kept.
	crossed := known
	switch {
	case !crossed:
		f.addRow(c, asked, r.Token, Row{Name: r.AskedName, State: Outgoing})
	case c.Owner() > asked:
		f.part(c, asked)
		f.addRow(c, asked, r.Token, Row{Name: r.AskedName, State: Outgoing})
	}
	if crossed {
		f.befriend(c, asked)
	} else if f.names.Of(c) != r.Asker.Name {
		f.tell(c, f.change, asked)
	}
	return f.standingWith(c, asked), nil
}

func (f *Friends) standingWith(c *game.Context, player string) standing {
	row, _ := f.rows.Get(c, player)
	return standing{Player: names.Player{ID: player, Name: row.Name}, State: row.State, Token: f.tokenOf(c, player)}
}

// confirmed runs on the player who was asked.
func (f *Friends) confirmed(c *game.Context, _ game.Sender, r request, theirs standing) {
	asker := r.Asker.ID
	switch {
	case theirs.Token != r.Token:
		f.removeRow(c, asker, r.Token)
	case f.tokenOf(c, asker) != r.Token:
		f.end.Ask(c, f.player.Key(asker), r.Token)
	case f.Has(c, asker):
		f.tell(c, f.change, asker)
	default:
		f.requested.ToSelf(c, r.Asker)
		if f.names.Of(c) != r.AskedName {
			f.tell(c, f.change, asker)
		}
	}
}

// befriend makes a friend of a player who has a row, on both sides.
func (f *Friends) befriend(c *game.Context, player string) {
	f.markAsFriend(c, player)
	f.tell(c, f.change, player)
}

func (f *Friends) markAsFriend(c *game.Context, player string) {
	row, _ := f.rows.Get(c, player)
	row.State = Friend
	f.rows.Set(c, player, row)
	if !c.Waiting(checkTimer) {
		c.After(checkTimer, checkEvery)
	}
}
