package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	arriveWithin = 20 * time.Second
	// closeAfter lets players see the result. If the match is off, it lets them hear of that before they are sent back,
	// which they would take for leaving it.
	closeAfter = 10 * time.Second

	arrivalTimer = "match.arrival"
	closeTimer   = "match.close"
)

// Draw is the winner of a match that has none.
const Draw = -1

// Player is a member of a team.
type Player struct {
	ID string `json:"player"`
	// Rating is as it was when they joined the queue.
	Rating int `json:"rating"`
}

// Stage is how far a match has got.
type Stage string

// The stages of a match.
const (
	Gathering Stage = "gathering"
	Started   Stage = "started"
	Finished  Stage = "finished"
)

// Info is the scene entity's trait "match.info". In a room that is no match's, it is empty.
type Info struct {
	Queue string `json:"queue"`
	Stage Stage  `json:"stage"`
	// Winner is a team's number, or Draw.
	Winner int `json:"winner"`
}

// Result is how a match has ended for one player.
type Result struct {
	Queue string `json:"queue"`
	// Team is theirs, and Winner a team or Draw.
	Team   int `json:"team"`
	Winner int `json:"winner"`
	// Quit is set if they left before the end.
	Quit bool `json:"quit"`
	// Teams has those who were still in the match.
	Teams [][]Player `json:"teams"`
}

// Won reports whether the player's team has won.
func (r Result) Won() bool { return r.Winner == r.Team }

// gathering is what a scene entity needs until its match starts.
type gathering struct {
	Proposal string   `json:"proposal"`
	Arrived  []string `json:"arrived"`
}

type rooms struct {
	teams     *game.Trait[[][]Player]
	info      *game.Trait[Info]
	gathering *game.Trait[gathering]

	// A player tells the scene entity these two.
	arrived, quit *game.Call[struct{}, struct{}]
	result        *game.Call[Result, struct{}]
	scene         *game.Type
}

// Teams returns those who are still in the match of a scene entity.
func (m *Matches) Teams(scene game.Readable) [][]Player { return m.teams.Get(scene) }

// Info describes the match of a scene entity.
func (m *Matches) Info(scene game.Readable) Info { return m.info.Get(scene) }

// Finish ends the match, in a hook of its room's scene entity. The players get their results, and the room closes
// a little later. It does nothing unless the match has started and is unfinished.
func (m *Matches) Finish(c *game.Context, winner int) {
	info, teams := m.info.Get(c), m.teams.Get(c)
	switch {
	case !c.Self().Is(m.scene):
		c.Fail(fmt.Errorf("a match is finished by its room's scene entity, not by a %s", c.Self().Type()))
		return
	case info.Stage != Started:
		return
	case winner < Draw || winner >= len(teams):
		c.Fail(fmt.Errorf("the match has no team %d to win it", winner))
		return
	}
	info.Stage = Finished
	info.Winner = winner
	m.info.Set(c, info)
	for team, players := range teams {
		for _, player := range players {
			m.sendResult(c, player.ID, Result{Queue: info.Queue, Team: team, Winner: winner, Teams: teams})
		}
	}
	c.After(closeTimer, closeAfter)
}

func (m *Matches) sendResult(c *game.Context, player string, result Result) {
	if q := m.queues[result.Queue]; q != nil && q.OnResult != nil {
		m.result.Ask(c, m.player.Key(player), result)
	}
}

func (m *Matches) declareRoom(g *game.Game) {
	m.teams = game.NewTrait(g, "match.teams", [][]Player{})
	m.info = game.NewTrait(g, "match.info", Info{})
	m.gathering = game.NewTrait(g, "match.gathering", gathering{}, game.ServerOnly)
	m.scene = g.Scene().With(m.teams, m.info, m.gathering)

	g.OnRoomOpen(m.roomOpens)
	g.OnRoomClose(m.roomCloses)
	m.scene.OnTimer(arrivalTimer, m.giveUpGathering).OnTimer(closeTimer, (*game.Context).CloseRoom)
	m.arrived = game.NewCall[struct{}, struct{}](g, "match.arrived").IgnoreRefusals().On(m.scene, m.noteArrival)
	m.quit = game.NewCall[struct{}, struct{}](g, "match.quit").IgnoreRefusals().On(m.scene, m.noteQuit)
	m.start.IgnoreRefusals().OnAnswer(m.scene, m.begin).OnStranded(func(*game.Context, struct{}, *struct{}) {})

	m.result = game.NewCall[Result, struct{}](g, "match.result").IgnoreRefusals()
	m.result.On(m.player, func(c *game.Context, _ game.Sender, result Result) (struct{}, error) {
		if q := m.queues[result.Queue]; q != nil && q.OnResult != nil {
			q.OnResult(c, result)
		}
		return struct{}{}, nil
	})
	g.OnRoomEnter(m.enterRoom)
	m.player.OnRemove(m.leaveMatch)
}

func (m *Matches) roomOpens(c *game.Context) {
	if m.info.Get(c).Stage != Gathering {
		return
	}
	// A scene entity is hidden from all clients at first.
	c.HideFrom()
	for _, player := range slices.Concat(m.teams.Get(c)...) {
		c.Invite(player.ID)
	}
	c.After(arrivalTimer, arriveWithin)
}

// enterRoom runs on a player, in any room.
func (m *Matches) enterRoom(c *game.Context) {
	if status := m.status.Get(c); status.State == Playing && status.Room == c.Room() {
		return
	}
	m.leaveMatch(c)
	for _, scene := range c.All(m.scene) {
		if m.info.Get(scene).Queue != "" {
			m.enterMatch(c, scene)
		}
	}
}

func (m *Matches) enterMatch(c *game.Context, scene game.Entity) {
	status, held := m.status.Get(c), m.holding.Get(c)
	team := teamOf(m.teams.Get(scene), c.Owner())
	if team < 0 {
		// The game has invited them, as it may a spectator.
		return
	}
	if status.State != Found || held.Proposal != m.gathering.Get(scene).Proposal {
		// The match is off, or they have left it.
		c.LeaveRoom()
		return
	}
	status.State = Playing
	status.Room = c.Room()
	status.Team = team
	m.status.Set(c, status)
	held.Scene = scene.ID()
	m.holding.Set(c, held)
	m.arrived.Ask(c, scene.ID(), struct{}{})
}

// leaveMatch runs on a player who is no longer in the room of their match, if they have one.
func (m *Matches) leaveMatch(c *game.Context) {
	if m.status.Get(c).State == Playing {
		m.quit.Ask(c, m.holding.Get(c).Scene, struct{}{})
		m.becomeIdle(c)
	}
}

// teamOf returns -1 for a player who is in none.
func teamOf(teams [][]Player, id string) int {
	return slices.IndexFunc(teams, func(team []Player) bool {
		return slices.ContainsFunc(team, func(p Player) bool { return p.ID == id })
	})
}

func (m *Matches) absentPlayers(c *game.Context) (absent []string) {
	arrived := m.gathering.Get(c).Arrived
	for _, player := range slices.Concat(m.teams.Get(c)...) {
		if !slices.Contains(arrived, player.ID) {
			absent = append(absent, player.ID)
		}
	}
	return absent
}

func (m *Matches) noteArrival(c *game.Context, from game.Sender, none struct{}) (struct{}, error) {
	if !c.Waiting(arrivalTimer) {
		return none, nil
	}
	g := m.gathering.Get(c)
	g.Arrived = append(g.Arrived, from.Owner)
	m.gathering.Set(c, g)
	if len(m.absentPlayers(c)) == 0 {
		m.start.Ask(c, m.proposal.Key(g.Proposal), none)
	}
	return none, nil
}

// begin runs once the proposal has agreed to the start.
func (m *Matches) begin(c *game.Context, _ game.Sender, _, _ struct{}) {
	c.Cancel(arrivalTimer)
	c.Cancel(closeTimer)
	m.gathering.Set(c, gathering{})
	info := m.info.Get(c)
	info.Stage = Started
	m.info.Set(c, info)
	if q := m.queues[info.Queue]; q != nil && q.OnStart != nil {
		q.OnStart(c)
	}
}

func (m *Matches) noteQuit(c *game.Context, from game.Sender, none struct{}) (struct{}, error) {
	info, teams := m.info.Get(c), m.teams.Get(c)
	team := teamOf(teams, from.Owner)
	if team < 0 {
		return none, nil
	}
	switch info.Stage {
	case Gathering:
		m.abandon(c, setback{Players: []string{from.Owner}, Reason: reasonPlayerLeft})
	case Started:
		m.sendResult(c, from.Owner, Result{Queue: info.Queue, Team: team, Winner: Draw, Quit: true, Teams: teams})
	case Finished:
	}
	teams[team] = slices.DeleteFunc(teams[team], func(p Player) bool { return p.ID == from.Owner })
	m.teams.Set(c, teams)
	c.Expel(from.Owner)
	return none, nil
}

func (m *Matches) giveUpGathering(c *game.Context) {
	m.abandon(c, setback{Players: m.absentPlayers(c), Reason: "not_arrived"})
}

// abandon asks the proposal to call the match off. If that has agreed to the start already, the match begins all the same.
func (m *Matches) abandon(c *game.Context, s setback) {
	m.fail.SendTo(c, m.proposal.Key(m.gathering.Get(c).Proposal), s)
	c.Cancel(arrivalTimer)
	c.After(closeTimer, closeAfter)
}

// roomCloses sees to a match that the game or an operator has cut short.
func (m *Matches) roomCloses(c *game.Context) {
	if m.info.Get(c).Stage == Gathering {
		m.abandon(c, setback{Reason: "room_closed"})
	}
	m.Finish(c, Draw)
}
