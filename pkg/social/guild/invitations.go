package guild

import (
	"hash/crc32"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/names"
)

const (
	// maxInvitations bounds those that one player keeps.
	maxInvitations = 20
	// A player may send inviteBurst invitations at once, and then one every inviteEvery.
	inviteBurst = 20
	inviteEvery = 3 * time.Second
)

// invitation is kept by the invited character alone, under the guild's key. It names its sender only by a token and a hash,
// so neither side has anything to clear when the other is erased.
type invitation struct {
	Name string `json:"name"`
	// Expires is in Unix milliseconds.
	Expires int64  `json:"expires"`
	Sponsor string `json:"sponsor"`
	// Quota is a short hash of the sender's player id.
	Quota uint32 `json:"quota"`
}

// offer is an invitation on its way.
type offer struct {
	Guild   Guild        `json:"guild"`
	From    names.Player `json:"from"`
	Sponsor string       `json:"sponsor"`
}

type invitedNotice struct {
	Guild
	From string `json:"from"`
}

var invitedEvent = game.NewEvent[invitedNotice]("guild_invited")

func (gs *Guilds) declareInvitations(g *game.Game) {
	deliver := game.NewCall[offer, names.Player](g, "guild.offer").On(gs.player, gs.keepInvitation)
	names.Relay(gs.names, deliver)
	invite := onOrder(g, gs, "invite", Invite, func(c *game.Context, sponsor string, in named) (names.Player, error) {
		if err := gs.checkRoom(c); err != nil {
			return names.Player{}, err
		}
		member, _ := gs.members.Get(c, sponsor)
		t, _ := gs.tickets.Get(c, sponsor)
		return deliver.Pass(c, gs.names.Address(in.Name), offer{Guild: gs.self(c), From: names.Player{ID: sponsor, Name: member.Name}, Sponsor: t.Token})
	})
	rate := social.NewRate(g, "guild.invite_rate", inviteBurst, inviteEvery).On(gs.player)
	game.OnPersonalRequest(g, "guild_invite", func(c *game.Context, in named) (names.Player, error) {
		if err := rate.Take(c); err != nil {
			return names.Player{}, err
		}
		return passOrder(c, gs, invite, in)
	})
	game.OnRequest(g, "guild_decline", func(c *game.Context, in chosen) (nothing, error) {
		key := names.Fold(in.Guild)
		if _, found := gs.invitations.Get(c, key); found {
			gs.invitations.Remove(c, key)
		}
		return nothing{}, nil
	})
}

// keepInvitation runs on the invited character, which may have been woken.
func (gs *Guilds) keepInvitation(c *game.Context, _ game.Sender, o offer) (names.Player, error) {
	if c.Ignores(o.From.ID) {
		return names.Player{}, game.Refuse("blocked", "that player takes no invitations from you")
	}
	if gs.membership.Get(c).Key != "" {
		return names.Player{}, game.Refuse("in_guild", "that player is in a guild")
	}
	quota := crc32.ChecksumIEEE([]byte(o.From.ID))
	gs.pruneInvitations(c, o.Guild.Key, quota)
	if _, repeated := gs.invitations.Get(c, o.Guild.Key); !repeated {
		invitedEvent.ToSelf(c, invitedNotice{Guild: o.Guild, From: o.From.Name})
	}
	expires := c.Now().Add(gs.options.InvitationLasts).UnixMilli()
	gs.invitations.Set(c, o.Guild.Key, invitation{Name: o.Guild.Name, Expires: expires, Sponsor: o.Sponsor, Quota: quota})
	return names.Player{ID: c.Owner(), Name: gs.names.Of(c)}, nil
}

// pruneInvitations drops those that have expired, and the oldest if one from the guild with that key would not fit.
// It also drops the same sender's to another guild, which they have left. Otherwise one player could push out all
// the others' invitations by founding guild after guild.
func (gs *Guilds) pruneInvitations(c *game.Context, arriving string, quota uint32) {
	var oldestKey string
	var oldest invitation
	others := 0
	for key, kept := range gs.invitations.Rows(c) {
		switch {
		case kept.Expires <= c.Now().UnixMilli(), kept.Quota == quota && key != arriving:
			gs.invitations.Remove(c, key)
		case key != arriving:
			others++
			if oldestKey == "" || kept.Expires < oldest.Expires {
				oldestKey, oldest = key, kept
			}
		}
	}
	if others >= maxInvitations {
		gs.invitations.Remove(c, oldestKey)
	}
}

func (gs *Guilds) dropInvitations(c *game.Context) {
	for key := range gs.invitations.Rows(c) {
		gs.invitations.Remove(c, key)
	}
}

// stillInvites runs on a guild. No token outlives a guild, so an invitation does not open a later one of the same name.
func (gs *Guilds) stillInvites(c *game.Context, sponsor string) bool {
	for player, t := range gs.tickets.Rows(c) {
		if t.Token == sponsor {
			return gs.may(c, player, Invite)
		}
	}
	return false
}
