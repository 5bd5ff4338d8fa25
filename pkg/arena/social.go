package arena

import (
	"slices"
	"strings"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/pkg/social/friends"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/leaderboard"
	"github.com/areamesh/areamesh/pkg/social/mail"
	"github.com/areamesh/areamesh/pkg/social/names"
	"github.com/areamesh/areamesh/pkg/social/party"
)

// declareSocial adds the whole social kit. Each part is optional, so a game or a world file that
// builds on this one keeps its own chat, or its own type called guild. Your game can leave that out.
func (a *arena) declareSocial() {
	g := a.game
	goods := social.Counted[Goods]{Carried: a.inventory.carried, MaxKinds: maxKinds, MaxStack: maxStack, MaxBundle: maxBundle}
	var (
		parties *party.Parties
		guilds  *guild.Guilds
		post    *mail.Mail[Goods]
	)
	g.Optional(func() { a.names = names.Add(g, names.Options{}) })
	g.Optional(func() { friends.Add(g, a.names, friends.Options{}) })
	g.Optional(func() { parties = party.Add(g, a.names, party.Options{}) })
	g.Optional(func() { guilds = guild.Add(g, a.names, goods, guild.Options{}) })
	g.Optional(func() { post = mail.Add(g, a.names, goods, mail.Options{}) })
	g.Optional(func() { chat.Add(g, a.names, chat.Options{Groups: []social.Group{parties, guilds}}) })
	g.Optional(func() { declareRanking(g, leaderboard.Add(g, a.names), post, a.scoreboard) })
	g.Optional(func() { a.matches = declareMatches(g, parties, a.health) })
}

var socialTopics = []string{"chat", "friend", "guild", "leaderboard", "mail", "match", "name", "party"}

// isSocial reports whether a request is one of the kit's. Those touch nothing in the room, so the dead may make them.
func isSocial(c *game.Context, request game.Request) bool {
	topic, _, hasTopic := strings.Cut(request.Name, "_")
	return hasTopic && slices.Contains(socialTopics, topic) && request.To == c.ID() && !request.WritesTrait
}
