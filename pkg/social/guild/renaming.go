package guild

import "github.com/areamesh/areamesh/pkg/game"

// renaming brings a member's new display name to the roster. It has a number, since one may overtake another.
type renaming struct {
	Token  string `json:"token"`
	Name   string `json:"name"`
	Number int    `json:"number"`
}

func (gs *Guilds) declareRenaming(g *game.Game) {
	gs.names.OnRename(gs.tellName)
	gs.rename = game.NewMessage[renaming](g, "guild.rename").On(gs.guild, func(c *game.Context, from game.Sender, r renaming) error {
		t, _ := gs.tickets.Get(c, from.Owner)
		if t.Token != r.Token || r.Number <= t.Renames {
			return nil
		}
		t.Renames = r.Number
		gs.tickets.Set(c, from.Owner, t)
		member, _ := gs.members.Get(c, from.Owner)
		member.Name = r.Name
		gs.members.Set(c, from.Owner, member)
		return nil
	})
}

// tellName runs on a character. One that is still joining tells its name when it is admitted.
func (gs *Guilds) tellName(c *game.Context, name string) {
	guild, isMember := gs.Of(c)
	if !isMember {
		return
	}
	m := gs.membership.Get(c)
	m.Renames++
	gs.membership.Set(c, m)
	gs.rename.SendTo(c, guild, renaming{Token: m.Token, Name: name, Number: m.Renames})
}
