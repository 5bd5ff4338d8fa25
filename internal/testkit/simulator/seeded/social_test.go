package seeded

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
	"github.com/areamesh/areamesh/pkg/social/guild"
	"github.com/areamesh/areamesh/pkg/social/mail"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// Players also move gems through the social kit's guild banks and mail. No rule makes or destroys one.

const (
	gemsRecord = "gems"
	// An inventory or a bank holds few more than a player starts with, so that some are full.
	firstGems, mostGems = 6, 9
)

// socialCases are more cases for TestSeeds.
var socialCases = []string{
	"guild_create", "guild_accept", "guild_leave", "guild_deposit", "guild_withdraw", rivalsCase,
	"mail to an online player", "mail to an offline player", "mail_take", "gems in a letter that is coming back", "donate",
}

type args = map[string]any

func gems(count int) social.Counts { return social.Counts{"gem": count} }

func (g *coinGame) declareSocial() {
	carried := game.NewRecord[int](g.Game, gemsRecord)
	g.Player().With(carried).OnSpawn(func(c *game.Context) { carried.Set(c, "gem", firstGems) })
	goods := social.Counted[social.Counts]{Carried: carried, MaxStack: mostGems}
	n := names.Add(g.Game, names.Options{})
	guild.Add(g.Game, n, goods, guild.Options{Ranks: []guild.Rank{
		{Name: "leader"}, {Name: "member", Rights: guild.Invite | guild.Deposit | guild.Withdraw},
	}})
	post := mail.Add(g.Game, n, goods, mail.Options{Lifetime: 3 * time.Second})
	game.OnRequest(g.Game, "donate", func(c *game.Context, player string) (nothing, error) {
		taken, err := goods.Inventory().Take(c, gems(1))
		if err != nil {
			return nothing{}, err
		}
		return nothing{}, post.Send(c, player, mail.Notice[social.Counts]{Goods: &taken})
	})
}

// socialStep is a request that a player could make. Its label is the case that it reaches if it succeeds.
type socialStep struct {
	label, request string
	in             any
}

// perhapsSocialize starts a step beside the player's other play. A run is short, so players first do what it has
// yet to reach. After that they take any step now and then.
func (p *player) perhapsSocialize() {
	r := p.run
	steps := p.socialSteps()
	isNew := func(step socialStep) bool { return !r.reached[step.label] && slices.Contains(socialCases, step.label) }
	// Requests wait in line, so letters would hold up the many steps that it takes to get a second member.
	if !r.reached["guild_accept"] && r.Uptime() < playLasts/2 {
		steps = slices.DeleteFunc(steps, func(step socialStep) bool { return step.request == "mail_send" })
	}
	if i := slices.IndexFunc(steps, isNew); i >= 0 && !p.socializing {
		p.take(steps[i])
	} else if len(steps) > 0 && r.Chance(0.02) {
		p.take(pick(r, steps))
	}
}

// socialSteps lists what makes sense by the stored state, which may be out of date by the time that a request arrives.
func (p *player) socialSteps() (steps []socialStep) {
	r := p.run
	self := r.census.find(p.entity)
	if self == nil {
		return nil
	}
	add := func(label, request string, in any) { steps = append(steps, socialStep{label, request, in}) }
	other := r.players[(slices.Index(r.players, p)+1+r.Random.IntN(len(r.players)-1))%len(r.players)]
	addressee := r.census.find(other.entity)

	if ours := r.keyed("guild/" + self.social.membership.Key); ours != nil {
		if addressee != nil && addressee.social.membership.Key == "" && addressee.Record("guild.invitations").Row(ours.Keyed.Key) == nil {
			add("guild_accept", "guild_invite", args{"name": other.name})
		}
		add("guild_deposit", "guild_deposit", args{"goods": gems(2 + r.Random.IntN(3))})
		if ours.social.gems > 0 && len(ours.social.roster) > 1 {
			add(rivalsCase, "guild_withdraw", args{"goods": gems(ours.social.gems/2 + 1)})
		}
		if r.reached["guild_withdraw"] {
			add("guild_leave", "guild_leave", nil)
		}
		add("", "guild_withdraw", args{"goods": gems(max(1, ours.social.gems))})
		add("", pick(r, []string{"guild_expel", "guild_expel", "guild_disband"}), args{"name": other.name})
	} else {
		for key := range game.StoredRows[any](viewOf(self), "guild.invitations") {
			add("guild_accept", "guild_accept", args{"guild": key})
		}
		add("guild_create", "guild_create", args{"name": pick(r, []string{"Oaks", "OAKS", "oaks", "Oaks", "Elms"})})
	}

	if box := r.keyed("mail.box/" + game.ID(p.entity).String()); box != nil {
		for _, id := range box.social.parcels {
			add("mail_take", "mail_take", args{"id": id})
			add("", "mail_return", args{"id": id})
		}
	}
	if addressee != nil {
		label := "mail to an online player"
		if addressee.room == "" {
			label = "mail to an offline player"
		}
		add(label, "mail_send", args{"to": other.name, "goods": gems(1 + r.Random.IntN(2))})
		add("donate", "donate", other.id)
	}
	return steps
}

const rivalsCase = "rival withdrawals, one refused"

func (p *player) take(step socialStep) {
	r := p.run
	if step.label == rivalsCase {
		p.withdrawWithRivals(step)
		return
	}
	c := p.connection
	p.socializing = true
	r.Operator.Go(func(ctx context.Context) {
		// A refusal or a timeout is as good an outcome as any.
		err := c.Call(ctx, step.request, step.in, nil)
		p.socializing = false
		if err == nil {
			r.reach(step.request)
		}
		if err == nil && step.request == "mail_send" {
			r.reach(step.label)
		}
		if err == nil && !r.playIsOver {
			p.perhapsSocialize()
		}
	})
}

// withdrawWithRivals has all connected members ask for more than half of the bank, at the same moment.
func (p *player) withdrawWithRivals(step socialStep) {
	r := p.run
	var rivals []*client.Client
	for _, other := range r.players {
		if e := r.census.find(other.entity); e != nil && e.social.membership.Key != "" && other.connection != nil && other.connection.Err() == nil {
			rivals = append(rivals, other.connection)
		}
	}
	if len(rivals) < 2 {
		return
	}
	outcomes := map[string]bool{}
	for _, c := range rivals {
		r.Operator.Go(func(ctx context.Context) {
			switch err := c.Call(ctx, step.request, step.in, nil); {
			case err == nil:
				outcomes["paid"] = true
				r.reach(step.request)
			case refusal.Code(err) == "cannot_afford":
				outcomes["refused"] = true
			}
			if len(outcomes) == 2 {
				r.reach(rivalsCase)
			}
		})
	}
}
