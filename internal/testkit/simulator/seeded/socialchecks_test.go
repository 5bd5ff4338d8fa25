package seeded

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social"
)

// The guarantees of guilds and mail that a run can find broken.
var (
	errGoods  = errors.New("goods were lost or doubled")
	errRoster = errors.New("a roster and its member disagree")
)

// socialState is what the checkers read of one stored entity.
type socialState struct {
	gems int
	// membership is a character's, and roster has a guild's tokens by player.
	membership struct{ Key, Token string }
	roster     map[string]string
	// parcels lists a box's letters that have goods.
	parcels []string
}

// cargo has every field in which the kit stores or sends goods.
type cargo struct {
	Goods              social.Counts
	Data, Letter, Back *cargo
}

func (c *cargo) gems() int {
	if c == nil {
		return 0
	}
	return c.Goods["gem"] + c.Data.gems() + c.Letter.gems() + c.Back.gems()
}

func gemsIn(data []byte) int {
	var c cargo
	must(0, json.Unmarshal(data, &c))
	return c.gems()
}

func viewOf(e *stored) game.Entity { return game.Entity(entity.ViewOf(e.Entity)) }

func (r *run) readSocial(e *stored) (s socialState) {
	view := viewOf(e)
	switch e.Type {
	case entity.ParcelType:
		s.gems = r.gemsUnderWay(e.Parcel)
	case playerType:
		s.gems = maps.Collect(game.StoredRows[int](view, gemsRecord))["gem"]
		for _, record := range []string{"guild.waiting", "mail.waiting"} {
			for _, goods := range game.StoredRows[social.Counts](view, record) {
				s.gems += goods["gem"]
				r.reach("gems that wait for room")
			}
		}
		if trait := e.Trait("guild.membership"); trait != nil {
			must(0, json.Unmarshal(trait.Value, &s.membership))
		}
	case "guild":
		s.gems = maps.Collect(game.StoredRows[int](view, "bank"))["gem"]
		s.roster = map[string]string{}
		for player, ticket := range game.StoredRows[map[string]any](view, "guild.tickets") {
			s.roster[player] = fmt.Sprint(ticket["token"])
		}
		if listed := maps.Collect(game.StoredRows[any](view, "members")); !slices.Equal(slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(s.roster))) {
			r.fail(fmt.Errorf("%w: %s lists %v, and has tickets for %v", errRoster, e.Keyed.Key, listed, s.roster))
		}
	case "mail.box", "mail.queue":
		for id, letter := range game.StoredRows[json.RawMessage](view, "mail.letters") {
			if count := gemsIn(letter); count > 0 {
				s.gems += count
				s.parcels = append(s.parcels, id)
			}
		}
	}
	return s
}

// gemsUnderWay counts those that a parcel has taken from one entity, and not yet given to another.
func (r *run) gemsUnderWay(p *pb.Parcel) int {
	first := p
	for first.Waiting != nil && first.Name != "mail.post" {
		first = first.Waiting
	}
	answered := p.Kind == pb.Parcel_REPLY && p.Reason == nil
	switch {
	case answered && (p.Name == "guild.withdraw" || p.Name == "mail.fetch"):
		return gemsIn(p.Answer)
	case !answered && (first.Name == "guild.deposit" || first.Name == "mail.post"):
		return gemsIn(first.Data)
	case answered && first.Name == "mail.deliver":
		// The box has this letter of the game's, and the queue keeps it until it hears so.
		return -gemsIn(first.Data)
	case p.Name == "mail.enqueue":
		return gemsIn(p.Data)
	case p.Name == "mail.settle" && gemsIn(p.Data) > 0:
		r.reach("gems in a letter that is coming back")
		return gemsIn(p.Data)
	}
	return 0
}

// keyed returns the entity at an address, or nil.
func (r *run) keyed(address string) *stored {
	for _, e := range r.census.owned {
		if e.address == address {
			return e.stored
		}
	}
	return nil
}

// checkGuildsAndMail wants the gems that the characters began with, and each row of a roster to be its character's one membership.
func (r *run) checkGuildsAndMail() error {
	var total int
	var characters, guilds []*stored
	for _, e := range r.census.owned {
		total += e.social.gems
		if e.Type == playerType {
			characters = append(characters, e.stored)
		} else if e.social.roster != nil {
			guilds = append(guilds, e.stored)
		}
	}
	// A character gets its gems when it first enters a room, in the hook that gives it its coins.
	var minted int
	for _, name := range playerNames {
		if r.minted[name[0]] {
			minted += firstGems
		}
	}
	if total != minted {
		return fmt.Errorf("%w: there are %d gems, of %d", errGoods, total, minted)
	}
	for _, g := range guilds {
		for _, character := range characters {
			m := character.social.membership
			if token, isListed := g.social.roster[character.Owner]; isListed && (m.Key != g.Keyed.Key || m.Token != token) {
				return fmt.Errorf("%w: %s lists %s as %s, who has noted %+v", errRoster, g.address, character.Owner, token, m)
			}
		}
	}
	return nil
}

// checkMembers is for a world that has settled. A character may then be ahead of its roster only while an answer waits in its mailbox.
func (r *run) checkMembers() error {
	for _, e := range r.census.owned {
		m := e.social.membership
		waits := slices.ContainsFunc(r.census.owned, func(other possession) bool {
			return other.owner == e.owner && strings.HasPrefix(other.Parcel.GetName(), "guild.")
		})
		if g := r.keyed("guild/" + m.Key); m.Key != "" && !waits && (g == nil || g.social.roster[e.Owner] != m.Token) {
			return fmt.Errorf("%w: %s has noted %+v, and is not listed", errRoster, e.Owner, m)
		}
	}
	return nil
}
