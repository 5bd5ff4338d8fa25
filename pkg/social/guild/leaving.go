package guild

import "github.com/areamesh/areamesh/pkg/game"

// farewell ends a membership from the character's side.
type farewell struct {
	Player string `json:"player"`
	Token  string `json:"token"`
}

// dismissal tells a character that the guild has ended its membership.
type dismissal struct {
	Token  string `json:"token"`
	Reason string `json:"reason"`
}

type dismissedNotice struct {
	Guild
	Reason string `json:"reason"`
}

var (
	dismissedEvent  = game.NewEvent[dismissedNotice]("guild_dismissed")
	errBankNotEmpty = game.Refuse("bank_not_empty", "the guild would end, so empty its bank first")
)

func (gs *Guilds) declareLeaving(g *game.Game) {
	leave := game.NewCall[farewell, nothing](g, "guild.leave").On(gs.guild, gs.release)
	leave.OnAnswer(gs.player, func(c *game.Context, _ game.Sender, f farewell, _ nothing) { gs.forget(c, f.Token) })
	leave.OnStranded(func(*game.Context, farewell, *nothing) {})
	game.OnRequest(g, "guild_leave", func(c *game.Context, _ nothing) (nothing, error) {
		guild, isMember := gs.Of(c)
		if !isMember {
			return nothing{}, errNotMember
		}
		return leave.Pass(c, guild, farewell{Player: c.Owner(), Token: gs.membership.Get(c).Token})
	})

	// This is a call so that it wakes a character, which can then be invited elsewhere before its next login.
	// One that cannot take it, as when it waits for an upgrade, gets free by guild_leave.
	gs.dismiss = game.NewCall[dismissal, nothing](g, "guild.dismiss").On(gs.player, gs.dismissed).IgnoreRefusals()
	onRequest(g, gs, "expel", Expel, gs.expel)

	// The leader forgets the guild with the answer, and so can found another at once.
	disband := onOrder(g, gs, "disband", lead, gs.disband)
	disband.OnAnswer(gs.player, func(c *game.Context, _ game.Sender, o order[nothing], _ nothing) { gs.forget(c, o.Token) })
	game.OnRequest(g, "guild_disband", func(c *game.Context, in nothing) (nothing, error) { return passOrder(c, gs, disband, in) })

	gs.erased = game.NewMessage[farewell](g, "guild.erased").On(gs.guild, func(c *game.Context, _ game.Sender, f farewell) error {
		if gs.holds(c, f.Player, f.Token) {
			gs.strike(c, f.Player)
		}
		return nil
	})
	gs.player.OnRemove(func(c *game.Context) {
		if m := gs.membership.Get(c); m.Key != "" {
			gs.erased.SendTo(c, gs.guild.Key(m.Key), farewell{Player: c.Owner(), Token: m.Token})
		}
	})
}

// release runs on the guild. It also answers a player who is a member no longer.
func (gs *Guilds) release(c *game.Context, _ game.Sender, f farewell) (nothing, error) {
	if !gs.holds(c, f.Player, f.Token) {
		return nothing{}, nil
	}
	if len(gs.roster(c)) == 1 && !gs.bankIsEmpty(c) {
		return nothing{}, errBankNotEmpty
	}
	gs.strike(c, f.Player)
	return nothing{}, nil
}

func (gs *Guilds) expel(c *game.Context, superior string, who target) (nothing, error) {
	player, err := gs.findBelow(c, superior, who)
	if err != nil {
		return nothing{}, err
	}
	t, _ := gs.tickets.Get(c, player)
	gs.dismiss.Ask(c, gs.player.Key(player), dismissal{Token: t.Token, Reason: "expelled"})
	gs.strike(c, player)
	return nothing{}, nil
}

func (gs *Guilds) disband(c *game.Context, _ string, _ nothing) (nothing, error) {
	if !gs.bankIsEmpty(c) {
		return nothing{}, errBankNotEmpty
	}
	for player, t := range gs.tickets.Rows(c) {
		gs.dismiss.Ask(c, gs.player.Key(player), dismissal{Token: t.Token, Reason: "disbanded"})
	}
	c.Remove()
	return nothing{}, nil
}

// dismissed runs on a character, which may have been woken.
func (gs *Guilds) dismissed(c *game.Context, _ game.Sender, d dismissal) (nothing, error) {
	if guild, ended := gs.forget(c, d.Token); ended {
		// If this has overtaken the answer to its joining, it still has the invitation.
		gs.dropInvitations(c)
		dismissedEvent.ToSelf(c, dismissedNotice{Guild: guild, Reason: d.Reason})
	}
	return nothing{}, nil
}
