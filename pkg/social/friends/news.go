package friends

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	checkTimer = "friends.check"
	// firstCheck comes after any election in NATS that was under way at the login.
	firstCheck = 20 * time.Second
	checkEvery = 5 * time.Minute
)

// news is all that one player tells another about themselves. Calls overtake each other, so the highest stamp counts.
type news struct {
	Token  string `json:"token"`
	Stamp  int64  `json:"stamp"`
	Name   string `json:"name"`
	Friend bool   `json:"friend,omitempty"`
	Online bool   `json:"online,omitempty"`
	// Greets asks for news in return.
	Greets bool `json:"greets,omitempty"`
}

// self is what a character notes about itself.
type self struct {
	// Stamp is the highest that it has given or heard, and LoginStamp that of its latest login.
	Stamp      int64 `json:"stamp"`
	LoginStamp int64 `json:"loginStamp"`
	// Left is set from the start of a logout, while the character may still be in its room.
	Left bool `json:"left"`
}

// lastHeard tells whether news has come since a friend's presence was asked for.
type lastHeard struct {
	Player string `json:"player"`
	Stamp  int64  `json:"stamp"`
}

func (f *Friends) declareNews(g *game.Game) {
	f.change = game.NewCall[news, struct{}](g, "friends.change").IgnoreRefusals().On(f.player, f.hear)
	f.status = game.NewCall[news, struct{}](g, "friends.status").IgnoreRefusals().OnlineOnly().On(f.player, f.hear)
	f.presence = game.NewPresence[lastHeard](g, "friends.presence").IgnoreRefusals().OnAnswer(f.player, f.compare)
	f.presence.OnStranded(func(*game.Context, lastHeard, *game.Presence) {})
	f.player.OnTimer(checkTimer, f.check)

	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		f.arrive(c)
		return nil
	})
	g.OnResume(func(c *game.Context) {
		// A logout can be called off after its hook has run.
		if f.self.Get(c).Left {
			f.arrive(c)
		}
	})
	g.OnLeave(f.leave)
	f.names.OnRename(func(c *game.Context, _ string) {
		for player := range f.links.Rows(c) {
			f.tell(c, f.change, player)
		}
	})
}

// stamp follows the world's clock in milliseconds, but is higher than any that the character has given or heard.
func (f *Friends) stamp(c *game.Context) int64 {
	s := f.self.Get(c)
	s.Stamp = max(s.Stamp+1, c.Now().UnixMilli())
	f.self.Set(c, s)
	return s.Stamp
}

func (f *Friends) isOnline(c *game.Context) bool { return c.Online() && !f.self.Get(c).Left }

func (f *Friends) friendsOf(c *game.Context) (players []string) {
	for player, row := range f.rows.Rows(c) {
		if row.State == Friend {
			players = append(players, player)
		}
	}
	return players
}

func (f *Friends) arrive(c *game.Context) {
	now := f.stamp(c)
	f.self.Set(c, self{Stamp: now, LoginStamp: now})
	for _, player := range f.friendsOf(c) {
		f.greet(c, player)
		c.After(checkTimer, firstCheck)
	}
}

// leave tells even those who seem to be offline, since their answer to the greeting may be on its way.
func (f *Friends) leave(c *game.Context) {
	s := f.self.Get(c)
	s.Left = true
	f.self.Set(c, s)
	for _, player := range f.friendsOf(c) {
		f.showOffline(c, player)
		f.tell(c, f.status, player)
	}
}

func (f *Friends) showOffline(c *game.Context, player string) {
	if row, _ := f.rows.Get(c, player); row.Online {
		row.Online = false
		f.rows.Set(c, player, row)
	}
}

func (f *Friends) newsFor(c *game.Context, player string) news {
	isFriend := f.Has(c, player)
	return news{Token: f.tokenOf(c, player), Stamp: f.stamp(c), Name: f.names.Of(c), Friend: isFriend, Online: isFriend && f.isOnline(c)}
}

func (f *Friends) tell(c *game.Context, by *game.Call[news, struct{}], player string) {
	by.Ask(c, f.player.Key(player), f.newsFor(c, player))
}

func (f *Friends) greet(c *game.Context, player string) {
	greeting := f.newsFor(c, player)
	greeting.Greets = true
	f.status.Ask(c, f.player.Key(player), greeting)
}

func (f *Friends) hear(c *game.Context, from game.Sender, n news) (none struct{}, err error) {
	player := from.Owner
	row, _ := f.rows.Get(c, player)
	if f.tokenOf(c, player) != n.Token {
		if n.Greets {
			// They may have missed the end, as when their character could not be woken.
			f.end.Ask(c, f.player.Key(player), n.Token)
		}
		return none, nil
	}
	isNewFriend := n.Friend && row.State != Friend
	if isNewFriend && row.State == Incoming && f.checkRoom(c) != nil {
		f.part(c, player)
		return none, nil
	}
	f.note(c, player, n)
	if isNewFriend {
		f.markAsFriend(c, player)
	}
	switch {
	case !f.isOnline(c):
	case isNewFriend:
		f.greet(c, player)
	case n.Greets:
		f.tell(c, f.status, player)
	}
	return none, nil
}

// note copies news to a row, unless that has newer.
func (f *Friends) note(c *game.Context, player string, n news) {
	s := f.self.Get(c)
	s.Stamp = max(s.Stamp, n.Stamp)
	f.self.Set(c, s)

	l, _ := f.links.Get(c, player)
	if n.Stamp <= l.Heard {
		return
	}
	l.Heard = n.Stamp
	f.links.Set(c, player, l)

	row, _ := f.rows.Get(c, player)
	row.Name = n.Name
	// News from before this login may have been followed by more, which found nobody here.
	row.Online = n.Online && n.Stamp > s.LoginStamp && f.isOnline(c)
	f.rows.Set(c, player, row)
}

// check makes up for news that was refused by mistake, or never sent because another hook of a logout failed.
func (f *Friends) check(c *game.Context) {
	for _, player := range f.friendsOf(c) {
		l, _ := f.links.Get(c, player)
		f.presence.Ask(c, f.player.Key(player), lastHeard{Player: player, Stamp: l.Heard})
		c.After(checkTimer, checkEvery)
	}
}

// compare leaves the last word to the friend, since their presence may be out of date too.
func (f *Friends) compare(c *game.Context, _ game.Sender, asked lastHeard, seen game.Presence) {
	row, _ := f.rows.Get(c, asked.Player)
	l, _ := f.links.Get(c, asked.Player)
	if row.State == Friend && l.Heard == asked.Stamp && row.Online != seen.Online {
		f.showOffline(c, asked.Player)
		f.greet(c, asked.Player)
	}
}
