package guild

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/pkg/game"
)

// Rights is a set of things that a member may do.
type Rights uint8

// The rights that a rank can have. Expel and Promote reach only members of lower ranks.
const (
	Invite Rights = 1 << iota
	Expel
	Promote
	Deposit
	Withdraw
	// lead is the leader's alone.
	lead
)

// Rank is one step of a guild's ladder. Members are stored with its name, so keep that.
type Rank struct {
	Name string
	// Rights is ignored for the first rank, which has them all.
	Rights Rights
}

var defaultRanks = []Rank{
	{Name: "leader"},
	{Name: "officer", Rights: Invite | Expel | Promote | Deposit | Withdraw},
	{Name: "member", Rights: Deposit | Withdraw},
	{Name: "recruit", Rights: Deposit},
}

func checkRanks(ranks []Rank) {
	if len(ranks) < 2 {
		panic("guild: Ranks needs one for the leader and one for newcomers")
	}
	for i, rank := range ranks {
		if rank.Name == "" || len(rank.Name) > 32 || rank.Rights >= lead || levelNamed(ranks, rank.Name) != i {
			panic(fmt.Sprintf("guild: rank %q needs a name of its own, of 1 to 32 bytes, and only the declared rights", rank.Name))
		}
	}
}

// levelNamed returns a rank's place in the list, or -1. Level 0 is the leader's.
func levelNamed(ranks []Rank, name string) int {
	return slices.IndexFunc(ranks, func(rank Rank) bool { return rank.Name == name })
}

type promotion struct {
	Player string `json:"player,omitempty"`
	Name   string `json:"name,omitempty"`
	Rank   string `json:"rank"`
}

func (gs *Guilds) declareRanks(g *game.Game) {
	onRequest(g, gs, "promote", Promote, gs.promote)
	onRequest(g, gs, "hand_over", lead, gs.handOver)
}

// The rest of this file runs on a guild.

// levelOf goes by the trait for the leader, so that a guild keeps its one leader when the game renames its ranks.
func (gs *Guilds) levelOf(c *game.Context, player string) int {
	if gs.leader.Get(c) == player {
		return 0
	}
	member, _ := gs.members.Get(c, player)
	if level := levelNamed(gs.options.Ranks, member.Rank); level > 0 {
		return level
	}
	return len(gs.options.Ranks) - 1
}

func (gs *Guilds) may(c *game.Context, member string, needs Rights) bool {
	level := gs.levelOf(c, member)
	return level == 0 || gs.options.Ranks[level].Rights&needs == needs
}

// findBelow finds a member whose rank is lower than another's.
func (gs *Guilds) findBelow(c *game.Context, superior string, who target) (string, error) {
	player, err := gs.find(c, who)
	if err == nil && gs.levelOf(c, player) <= gs.levelOf(c, superior) {
		err = game.Refuse("forbidden", "that member's rank is not below yours")
	}
	return player, err
}

func (gs *Guilds) setLevel(c *game.Context, player string, level int) {
	member, _ := gs.members.Get(c, player)
	member.Rank = gs.options.Ranks[level].Name
	gs.members.Set(c, player, member)
}

func (gs *Guilds) promote(c *game.Context, superior string, p promotion) (nothing, error) {
	level := levelNamed(gs.options.Ranks, p.Rank)
	if level < 0 {
		return nothing{}, game.Refuse("invalid", "there is no rank %.32q", p.Rank)
	}
	if level <= gs.levelOf(c, superior) {
		return nothing{}, game.Refuse("forbidden", "you can give only ranks below your own")
	}
	player, err := gs.findBelow(c, superior, target{Player: p.Player, Name: p.Name})
	if err == nil {
		gs.setLevel(c, player, level)
	}
	return nothing{}, err
}

func (gs *Guilds) handOver(c *game.Context, leader string, who target) (nothing, error) {
	heir, err := gs.findBelow(c, leader, who)
	if err == nil {
		gs.setLevel(c, leader, 1)
		gs.makeLeader(c, heir)
	}
	return nothing{}, err
}

func (gs *Guilds) makeLeader(c *game.Context, player string) {
	gs.leader.Set(c, player)
	gs.setLevel(c, player, 0)
}

// successor returns the earliest member of the highest rank.
func (gs *Guilds) successor(c *game.Context, players []string) string {
	return slices.MinFunc(players, func(a, b string) int {
		first, _ := gs.members.Get(c, a)
		second, _ := gs.members.Get(c, b)
		return cmp.Or(cmp.Compare(gs.levelOf(c, a), gs.levelOf(c, b)), cmp.Compare(first.Since, second.Since))
	})
}
