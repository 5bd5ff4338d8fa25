package guild

import (
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// membership is a character's note of its guild.
type membership struct {
	Guild
	// Token is that of its [ticket].
	Token string `json:"token,omitempty"`
	// Joining is set until the guild's answer has come.
	Joining bool `json:"joining,omitempty"`
	// Renames counts the changes of name that the guild has been told of.
	Renames int `json:"renames,omitempty"`
}

// application asks to found a guild or to join one.
type application struct {
	Guild  Guild  `json:"guild"`
	Player string `json:"player"`
	// Member is the applicant's display name.
	Member string `json:"member"`
	Token  string `json:"token"`
	// Sponsor is the token of the member who invited them, or "" for a founder.
	Sponsor string `json:"sponsor,omitempty"`
}

type named struct {
	Name string `json:"name"`
}

type chosen struct {
	Guild string `json:"guild"`
}

func (gs *Guilds) declareJoining(g *game.Game) {
	join := game.NewCall[application, Guild](g, "guild.join").On(gs.guild, gs.admit)
	join.OnAnswer(gs.player, gs.admitted).OnRefused(gs.player, gs.turnedDown)
	// The word of a character's erasure may have overtaken its application, so it is sent again.
	join.OnStranded(func(c *game.Context, a application, joined *Guild) {
		if joined != nil {
			gs.erased.SendTo(c, gs.guild.Key(joined.Key), farewell{Player: a.Player, Token: a.Token})
		}
	})

	apply := func(c *game.Context, guild Guild, sponsor string) (Guild, error) {
		a := application{Guild: guild, Player: c.Owner(), Member: gs.names.Of(c), Token: social.NewToken(c), Sponsor: sponsor}
		gs.membership.Set(c, membership{Guild: guild, Token: a.Token, Joining: true})
		// Here a watch can still be refused. The guild shows itself only to members.
		c.Watch(gs.guild.Key(guild.Key))
		return join.Pass(c, gs.guild.Key(guild.Key), a)
	}
	game.OnPersonalRequest(g, "guild_create", func(c *game.Context, in named) (Guild, error) {
		guild, err := gs.checkFounding(c, in.Name)
		if err != nil {
			return Guild{}, err
		}
		return apply(c, guild, "")
	})
	game.OnPersonalRequest(g, "guild_accept", func(c *game.Context, in chosen) (Guild, error) {
		if gs.membership.Get(c).Key != "" {
			return Guild{}, errInGuild
		}
		key := names.Fold(in.Guild)
		invited, found := gs.invitations.Get(c, key)
		if !found || invited.Expires <= c.Now().UnixMilli() {
			return Guild{}, errNoInvitation
		}
		return apply(c, Guild{Key: key, Name: invited.Name}, invited.Sponsor)
	})
}

var (
	errInGuild      = game.Refuse("in_guild", "a player is in one guild at a time")
	errNoInvitation = game.Refuse("not_found", "you have no invitation to that guild, or it has lapsed")
)

func (gs *Guilds) checkFounding(c *game.Context, typed string) (Guild, error) {
	const maxKeyBytes = 128
	name := game.CleanText(typed)
	if utf8.RuneCountInString(name) > names.MaxLength {
		return Guild{}, game.Refuse("invalid", "a guild's name has at most %d characters", names.MaxLength)
	}
	guild := Guild{Key: names.Fold(name), Name: name}
	switch {
	case guild.Key == "" || len(guild.Key) > maxKeyBytes:
		return guild, game.Refuse("invalid", "a guild's name needs something that can be seen, and at most %d bytes when folded", maxKeyBytes)
	case gs.membership.Get(c).Key != "":
		return guild, errInGuild
	case gs.options.Check != nil:
		return guild, gs.options.Check(c, name)
	}
	return guild, nil
}

// admit runs on the guild.
func (gs *Guilds) admit(c *game.Context, _ game.Sender, a application) (Guild, error) {
	ranks := gs.options.Ranks
	if a.Sponsor == "" {
		if gs.leader.Get(c) != "" {
			return Guild{}, game.Refuse("name_taken", "another guild has that name")
		}
		gs.name.Set(c, a.Guild.Name)
		gs.leader.Set(c, a.Player)
		gs.enrol(c, a, ranks[0])
		return gs.self(c), nil
	}
	if !gs.stillInvites(c, a.Sponsor) {
		return Guild{}, errNoInvitation
	}
	if gs.Has(c, a.Player) {
		return Guild{}, game.Refuse("in_guild", "the guild has yet to hear that your earlier character was erased")
	}
	if err := gs.checkRoom(c); err != nil {
		return Guild{}, err
	}
	gs.enrol(c, a, ranks[len(ranks)-1])
	return gs.self(c), nil
}

// admitted runs on the applicant, whose dismissal may have come first.
func (gs *Guilds) admitted(c *game.Context, _ game.Sender, a application, guild Guild) {
	if gs.membership.Get(c).Token != a.Token {
		return
	}
	gs.membership.Set(c, membership{Guild: guild, Token: a.Token})
	gs.dropInvitations(c)
	if name := gs.names.Of(c); name != a.Member {
		gs.tellName(c, name)
	}
}

func (gs *Guilds) turnedDown(c *game.Context, _ game.Sender, a application) {
	gs.forget(c, a.Token)
	if c.ReturnReason().Code == "not_found" {
		gs.invitations.Remove(c, a.Guild.Key)
	}
}

// forget runs on a character, and ends its membership if that still has the token.
func (gs *Guilds) forget(c *game.Context, token string) (ended Guild, ok bool) {
	m := gs.membership.Get(c)
	if m.Token != token {
		return Guild{}, false
	}
	gs.membership.Set(c, membership{})
	c.Unwatch(gs.guild.Key(m.Key))
	return m.Guild, true
}
