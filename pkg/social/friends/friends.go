// Package friends gives each character a list of friends, and shows who of them is online.
// docs/social-friends.md describes what clients see.
//
// Each of two players has a row for the other on their own character, and the two rows share a token. A token is put on
// each side at most once, and whoever takes it off tells the other. So a call that comes late finds no row with its
// token and does nothing, and no friendship stays one-sided.
package friends

import (
	"cmp"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

const (
	// mostFriends keeps a full list to a third of a character's 128 KiB.
	mostFriends = 200
	// maxIncoming bounds the requests that wait for a player's answer.
	maxIncoming = 20
	// Each request wakes or alerts another player, so asking and taking it back must not be a way to flood them.
	askBurst = 20
	askEvery = 3 * time.Second
)

// Options are the game's choices. The zero value is a good one.
type Options struct {
	// MaxFriends bounds a player's friends and outgoing requests together. The default is 100, and the most 200.
	MaxFriends int
}

// State says how far two players have got.
type State string

// The states of a row, as its owner sees them.
const (
	Outgoing State = "outgoing"
	Incoming State = "incoming"
	Friend   State = "friend"
)

// Row is what a player knows of another.
type Row struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Online is only ever set for a friend.
	Online bool `json:"online"`
}

// link is the part of a row that its owner's client does not need.
type link struct {
	Token string `json:"token"`
	// Made is the owner's stamp of when the row was made.
	Made int64 `json:"made"`
	// Heard is the stamp of the latest news from the other player.
	Heard int64 `json:"heard"`
}

// Friends is the game's handle on friends.
type Friends struct {
	options Options
	names   *names.Names
	player  *game.Type

	// Both records have the other player's id as their key.
	rows  *game.Record[Row]
	links *game.Record[link]
	self  *game.Trait[self]

	askRate *social.Rate

	ask       *game.Call[string, standing]
	confirm   *game.Call[request, standing]
	end       *game.Call[string, struct{}]
	requested *game.Event[names.Player]

	// change wakes a character that is logged out, and status does not.
	change, status *game.Call[news, struct{}]
	presence       *game.Call[lastHeard, game.Presence]
}

// Add gives the game friends. It panics if the options are out of range.
func Add(g *game.Game, n *names.Names, options Options) *Friends {
	options.MaxFriends = cmp.Or(options.MaxFriends, 100)
	if options.MaxFriends < 1 || options.MaxFriends > mostFriends {
		panic(fmt.Sprintf("friends: MaxFriends is %d, and not from 1 to %d", options.MaxFriends, mostFriends))
	}
	f := &Friends{
		options: options,
		names:   n,
		player:  g.Player(),
		rows:    game.NewRecord[Row](g, "friends.list", game.OwnerOnly),
		links:   game.NewRecord[link](g, "friends.links", game.ServerOnly),
		self:    game.NewTrait(g, "friends.self", self{}, game.ServerOnly),
		askRate: social.NewRate(g, "friends.ask_rate", askBurst, askEvery).On(g.Player()),
	}
	f.player.With(f.rows, f.links, f.self)
	f.declareAsking(g)
	f.declareEnding(g)
	f.declareNews(g)
	f.declareRequests(g)
	return f
}

// Has reports whether a player has another, given by id, as a friend.
func (f *Friends) Has(of game.Readable, player string) bool {
	row, _ := f.rows.Get(of, player)
	return row.State == Friend
}

// List returns a player's friends and requests, by the other player's id.
func (f *Friends) List(of game.Readable) map[string]Row {
	list := map[string]Row{}
	for player, row := range f.rows.Rows(of) {
		list[player] = row
	}
	return list
}

func (f *Friends) tokenOf(c *game.Context, player string) string {
	l, _ := f.links.Get(c, player)
	return l.Token
}

func (f *Friends) addRow(c *game.Context, player, token string, row Row) {
	f.rows.Set(c, player, row)
	f.links.Set(c, player, link{Token: token, Made: f.stamp(c)})
}

// removeRow does nothing unless the row has that token.
func (f *Friends) removeRow(c *game.Context, player, token string) {
	if f.tokenOf(c, player) == token {
		f.rows.Remove(c, player)
		f.links.Remove(c, player)
	}
}

// checkRoom refuses one more friend or outgoing request. Incoming ones do not count, or strangers could fill the list.
func (f *Friends) checkRoom(c *game.Context) error {
	count := 0
	for _, row := range f.rows.Rows(c) {
		if row.State != Incoming {
			count++
		}
	}
	if count >= f.options.MaxFriends {
		return game.Refuse("too_many", "you can have %d friends, counting those whom you have asked", f.options.MaxFriends)
	}
	return nil
}

func (f *Friends) declareEnding(g *game.Game) {
	f.end = game.NewCall[string, struct{}](g, "friends.end").IgnoreRefusals()
	f.end.On(f.player, func(c *game.Context, _ game.Sender, ended string) (struct{}, error) {
		// The sender may be an OnStranded hook, which is no player, so the row is found by its token.
		for player, l := range f.links.Rows(c) {
			if l.Token == ended {
				f.removeRow(c, player, ended)
			}
		}
		return struct{}{}, nil
	})
	f.player.OnRemove(func(c *game.Context) {
		for player := range f.links.Rows(c) {
			f.part(c, player)
		}
	})
}

// part removes a row on both sides.
func (f *Friends) part(c *game.Context, player string) {
	token := f.tokenOf(c, player)
	f.removeRow(c, player, token)
	f.end.Ask(c, f.player.Key(player), token)
}
