package bots

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/pkg/social/friends"
	"github.com/areamesh/areamesh/pkg/social/leaderboard"
)

const (
	socialPattern = "social"
	// circleSize is how many bots share a party and a guild. The first of each circle leads both.
	circleSize = 5
	// friendsKept is how many friends a bot has before it ends a friendship.
	friendsKept = 4
	// socialTimeAway is long enough for mail to reach a bot while it is logged out.
	socialTimeAway = 2 * time.Second
)

var channels = []string{"say", "room", "world", "party", "guild", "whisper"}

// named is the request of whatever is addressed to a player by their name.
type named struct {
	Name string `json:"name"`
}

// socialize is the social pattern. A match interrupts whatever the bot was going to do.
func (a *actor) socialize(ctx context.Context) {
	a.linesSaid = a.number
	a.beginStage(duel)
	for {
		todo := []func(context.Context){
			a.chat, a.chat, a.befriend, a.joinGuild, a.bank, a.sendMail, a.claimMail, a.readLeaderboard, a.seekMatch, a.seekMatch,
		}
		a.random.Shuffle(len(todo), func(i, j int) { todo[i], todo[j] = todo[j], todo[i] })
		for _, action := range todo {
			if !a.ensureConnected(ctx) || !a.pause(ctx, restTime) {
				return
			}
			if a.inClone() {
				a.playMatch(ctx)
			}
			action(ctx)
		}
	}
}

// botName is also the bot's display name, since no other player has it.
func (r *run) botName(number int) string { return fmt.Sprintf("%s-%d", r.name, number) }

// circle returns the numbers of the bots in this one's circle, its leader first.
func (a *actor) circle() (numbers []int) {
	leader := a.number - (a.number-1)%circleSize
	for number := leader; number < leader+circleSize && number <= a.run.Count; number++ {
		numbers = append(numbers, number)
	}
	return numbers
}

func (a *actor) leadsCircle() bool { return a.circle()[0] == a.number }

// anyOther returns the number of another bot. A bot that is alone gets its own.
func (a *actor) anyOther() int {
	return (a.number+a.random.IntN(max(1, a.run.Count-1)))%a.run.Count + 1
}

// traitOf and rowsOf give the zero value of what a client does not see.
func traitOf[T any](e client.Entity, name string) (value T) {
	_ = json.Unmarshal(e.Traits[name], &value)
	return value
}

func rowsOf[T any](e client.Entity, record string) map[string]T {
	rows := map[string]T{}
	for key, data := range e.Records[record] {
		var row T
		_ = json.Unmarshal(data, &row)
		rows[key] = row
	}
	return rows
}

func keysOf(e client.Entity, record string) []string {
	return slices.Sorted(maps.Keys(e.Records[record]))
}

// watched returns the bot's party or guild.
func (a *actor) watched(entityType string) (client.Entity, bool) {
	all := a.client().Entities()
	i := slices.IndexFunc(all, func(e client.Entity) bool { return e.Type == entityType && e.Key != "" })
	if i < 0 {
		return client.Entity{}, false
	}
	return all[i], true
}

// inviteCircle invites those of the bot's circle who are not among a group's members.
func (a *actor) inviteCircle(ctx context.Context, action, request string, members map[string]named) {
	present := slices.Collect(maps.Values(members))
	for _, number := range a.circle()[1:] {
		if other := (named{a.run.botName(number)}); !slices.Contains(present, other) {
			a.call(ctx, action, 0, request, other, nil)
		}
	}
}

// chat takes the channels in turn, and passes over that of a group which the bot is not in.
func (a *actor) chat(ctx context.Context) {
	_, inParty := a.watched(partyType)
	_, inGuild := a.watched(guildType)
	var kind string
	for kind == "" || kind == "party" && !inParty || kind == "guild" && !inGuild {
		a.linesSaid++
		kind = channels[a.linesSaid%len(channels)]
	}
	channel := kind
	if kind == "whisper" {
		channel = "@" + a.run.botName(a.anyOther())
	}
	line := map[string]string{"channel": channel, "text": fmt.Sprintf("line %d of %s", a.linesSaid, a.options.Name)}
	a.call(ctx, "chat_"+kind, 0, "chat_send", line, nil)
}

func (a *actor) hear(data []byte) {
	var line chat.Line
	if json.Unmarshal(data, &line) == nil && line.From != a.run.botName(a.number) {
		a.did("lines_heard")
	}
}

func (a *actor) befriend(ctx context.Context) {
	self := a.self()
	list, players := rowsOf[friends.Row](self, "friends.list"), keysOf(self, "friends.list")
	for _, player := range players {
		if list[player].State == friends.Incoming {
			a.call(ctx, "friendships", 0, "friend_accept", map[string]string{"player": player}, nil)
			return
		}
	}
	if len(players) >= friendsKept {
		a.call(ctx, "friend_removals", 0, "friend_remove", map[string]string{"player": players[0]}, nil)
	} else if other := a.anyOther(); other != a.number {
		a.call(ctx, "friend_requests", 0, "friend_request", named{a.run.botName(other)}, nil)
	}
}

func (a *actor) readLeaderboard(ctx context.Context) {
	if a.random.IntN(2) == 0 {
		a.call(ctx, "leaderboard_reads", 0, "leaderboard_top", leaderboard.Top{Board: "kills"}, nil)
	} else {
		a.call(ctx, "leaderboard_reads", 0, "leaderboard_rank", leaderboard.Rank{Board: "kills", Around: 2}, nil)
	}
}
