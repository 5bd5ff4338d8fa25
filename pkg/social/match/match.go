// Package match puts players and parties in queues, forms teams of like rating, and takes them to a room of their own.
// docs/social-match.md describes what clients see.
//
// A ticket stands for a player or a party. It is in one place at a time: a queue (queue.go), or a proposal that is being
// carried out (proposal.go, journey.go). A character says which one ticket is its own (character.go), and both of those
// ask it before they rely on that. From the start, the match is its scene entity's (room.go).
// The search for matches is pure: matcher.go, packer.go and teams.go.
package match

import (
	"cmp"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/party"
)

const (
	// maxTeamSize lets one call be passed through all of a party, and maxPlayers lets a match's tickets fit in one message.
	maxTeamSize = party.MostMembers
	maxPlayers  = 64
	maxNameSize = 32
	// maxRating keeps the sums of ratings exact.
	maxRating = 1_000_000_000
)

// Options are the game's choices.
type Options struct {
	Queues []Queue
}

// Queue is one kind of match. It needs a Name and a Scene.
type Queue struct {
	Name string
	// Scene is a multi_clone scene that is not kept.
	Scene string
	// Teams is 2 by default, and TeamSize 1.
	Teams, TeamSize int
	// Rating runs on a player who joins. Without it, all are equal.
	Rating func(c *game.Context) int
	// Tolerance is how far the highest and the lowest rating in a match may differ, by default 100.
	// Each second of the match's longest wait adds Widening to that, by default 100.
	Tolerance, Widening int
	// MaxWait is how long a player may wait, by default 10 minutes.
	MaxWait time.Duration

	// OnStart runs on the room's scene entity, once all the players have arrived.
	OnStart func(c *game.Context)
	// OnResult runs once on each player of a match that has started. Their character may have been woken for it.
	OnResult func(c *game.Context, result Result)
}

// Matches is the game's handle on matchmaking.
type Matches struct {
	queues  map[string]*Queue
	parties *party.Parties
	player  *game.Type

	characters
	enlisting
	waiting
	proposals
	journeys
	rooms
}

// Add gives the game matchmaking. parties may be nil. It panics if a queue makes no sense.
func Add(g *game.Game, parties *party.Parties, options Options) *Matches {
	m := &Matches{queues: map[string]*Queue{}, parties: parties, player: g.Player()}
	for _, q := range options.Queues {
		q.fillDefaults()
		if fault := m.faultOf(&q); fault != "" {
			panic(fmt.Sprintf("match: the queue %q %s", q.Name, fault))
		}
		m.queues[q.Name] = &q
	}
	m.declareCharacter(g)
	m.declareQueue(g)
	m.declareEnlisting(g)
	m.declareProposals(g)
	m.declareJourneys(g)
	m.declareRoom(g)
	return m
}

func (q *Queue) fillDefaults() {
	q.Teams = cmp.Or(q.Teams, 2)
	q.TeamSize = cmp.Or(q.TeamSize, 1)
	q.Tolerance = cmp.Or(q.Tolerance, 100)
	q.Widening = cmp.Or(q.Widening, 100)
	q.MaxWait = cmp.Or(q.MaxWait, 10*time.Minute)
	if q.Rating == nil {
		q.Rating = func(*game.Context) int { return 0 }
	}
}

func (m *Matches) faultOf(q *Queue) string {
	switch {
	case q.Name == "" || len(q.Name) > maxNameSize || game.CleanText(q.Name) != q.Name:
		return fmt.Sprintf("needs a name of 1 to %d bytes, on one line", maxNameSize)
	case m.queues[q.Name] != nil:
		return "is declared twice"
	case q.Scene == "":
		return "names no scene"
	case q.Teams < 1 || q.TeamSize < 1 || q.TeamSize > maxTeamSize || q.Teams > maxPlayers/q.TeamSize:
		return fmt.Sprintf("must have 1 to %d players in a team, and up to %d in all", maxTeamSize, maxPlayers)
	case q.Tolerance < 0 || q.Widening < 0 || q.MaxWait < 0:
		return "has a negative tolerance, widening or wait"
	}
	return ""
}

// findQueue also checks the world file, which may change while the game runs.
func (m *Matches) findQueue(c *game.Context, name string) (*Queue, error) {
	q := m.queues[name]
	if q == nil {
		return nil, game.Refuse("unknown_queue", "there is no queue %.40q", name)
	}
	return q, c.CheckRoom(game.NewRoom{Scene: q.Scene, Players: make([]string, q.Teams*q.TeamSize)})
}

// ticket is a player or a party that wants a match. The names in JSON are short, since a queue stores thousands.
type ticket struct {
	ID      string   `json:"id,omitempty"`
	Players []string `json:"p"`
	// Ratings has one for each player.
	Ratings []int `json:"r"`
	// Since is when it joined, in Unix milliseconds.
	Since int64 `json:"t"`
	// Round counts its proposals that were called off. It tells a call about the latest from one that is late.
	Round int `json:"n,omitempty"`
	// Strikes counts those that it was to blame for. After each it is passed over until RestsUntil.
	Strikes    int   `json:"x,omitempty"`
	RestsUntil int64 `json:"z,omitempty"`
}

// mention is how a call to a character names its ticket.
type mention struct {
	Ticket string `json:"ticket"`
	Round  int    `json:"round,omitempty"`
}

func (t ticket) mention() mention { return mention{Ticket: t.ID, Round: t.Round} }

// The reasons for which a ticket ends, other than refusals by the game or the engine.
const (
	reasonTimeout      = "timeout"
	reasonPartyChanged = "party_changed"
	reasonPlayerLeft   = "player_left"
)
