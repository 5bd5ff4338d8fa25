package area

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/schemas"
)

// dropSeconds of silence count as a dropped connection.
const dropSeconds = 2

// logins follows each player from joining, through drops and resumes, to the logout, and runs the game's hooks for each.
type logins struct{ area *Area }

// welcome readies a player who has just arrived or connected. sameClock is false if they come from outside the room.
func (lg *logins) welcome(p *resident, connection *pb.Connection, sameClock bool) {
	a := lg.area
	if connection != nil {
		// The player is in play already, unless they have just come into the room or their last login was refused.
		inPlay := sameClock && !p.link.refused
		lg.connect(p, connection, inPlay)
	}
	if !sameClock {
		p.Player.SpentTick = a.clock.Tick - min(a.clock.Tick, a.clock.Ticks(idleSeconds))
	}
	a.publisher.updateAtOnce(p)
}

// connect takes a player's newest connection, which is a resume or a new login.
func (lg *logins) connect(p *resident, connection *pb.Connection, inPlay bool) {
	player := p.Player
	if connection.Session < player.Connection.GetSession() {
		return
	}
	resumed := connection.Session > player.Connection.GetSession()
	if resumed {
		player.Connection = &pb.Connection{
			Session: connection.Session, Gateway: connection.Gateway, Account: connection.Account, Login: connection.Login,
			WithoutLevels: connection.WithoutLevels, Moves: connection.Moves,
		}
		player.Logout = nil
		if player.JoinedLogin != connection.Login {
			p.ForgetCounters()
			player.Disconnect = nil
		}
		p.link.disconnectedAt = 0
		p.noteConnection()
		player.PendingNumber = 0
		player.LastInput = 0
		player.LastRequest = 0
		p.link.inputs.restart(0)
		p.Requests = nil
	}
	lg.followMove(p, connection.Moves, connection.Gateway)
	if player.JoinedLogin != connection.Login {
		lg.join(p, connection, inPlay)
	} else if resumed && player.Disconnect == nil {
		lg.resume(p)
	}
}

// moved hears from a gateway that a player's session has come to it. The game notices nothing of that.
func (lg *logins) moved(move *schemas.MovedPlayer) {
	p := lg.area.resident(move.Entity)
	if p != nil && !p.Frozen && p.Player.GetConnection() != nil && p.Player.Connection.Session == move.Session {
		lg.followMove(p, move.Number, move.Gateway)
	}
}

// followMove turns to a session's new gateway, unless it has moved on since.
func (lg *logins) followMove(p *resident, number uint64, gateway string) {
	if number <= p.Player.Connection.GetMoves() {
		return
	}
	connection := proto.CloneOf(p.Player.Connection)
	connection.Moves = number
	connection.Gateway = gateway
	p.Player.Connection = connection
	p.noteConnection()
	lg.area.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
}

// turnedAway reports whether the game refused the player's latest login.
func turnedAway(player *pb.Player) bool {
	login := player.GetConnection().GetLogin()
	return login != 0 && login != player.JoinedLogin
}

func (lg *logins) join(p *resident, connection *pb.Connection, inPlay bool) {
	a := lg.area
	earlierName := p.Player.Name
	lg.rename(p, connection.Name)
	var err error
	if p.Dormant() {
		// They could do nothing, and the hooks of their coming would be left out for good.
		err = cmp.Or(a.core.Quarantine.Check(&p.Resident, "join", ""), holder.ErrDormant)
	} else if join := p.Kind.Join; join != nil {
		err = a.core.Hooks.Run(&p.Resident, "join", "", func(t *entity.Turn) error { return join(t, connection.Claims) })
	}
	if err != nil {
		// The name may be the very thing that the game refused.
		lg.rename(p, earlierName)
	}
	why := holder.Respond("", nil, err)
	if err != nil && inPlay {
		// They leave as by any logout. If they vanished at once, a login that is sure to be refused
		// would be a way out of a fight.
		p.Player.JoinedLogin = connection.Login
		lg.disconnect(p, &schemas.Disconnect{Reason: why.Error, Message: why.Message})
		lg.pursueLogout(p)
		return
	}
	p.link.refused = err != nil
	if err == nil {
		p.Player.JoinedLogin = connection.Login
		p.Player.Dropped = false
		p.Player.Left = false
		if !p.listing.Listed() {
			a.publisher.list(p)
		}
		return
	}
	// It never joined, so it leaves without the leave hook, and before anyone has seen it.
	p.Player.Left = p.Player.Left || p.Player.JoinedLogin == 0
	a.publisher.unlist(p, false)
	n := holder.NoticeFor(&p.Resident)
	n.Refusal = &schemas.Disconnect{Reason: why.Error, Message: why.Message}
	a.core.Notifier.Notify(n)
}

// rename leaves the player's name as it is if the new one is empty.
func (lg *logins) rename(p *resident, name string) {
	if name != "" && name != p.Player.Name {
		p.Player.Name = name
		lg.area.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
	}
}

func (lg *logins) resume(p *resident) {
	p.Player.Dropped = false
	p.Player.Left = false
	lg.runHook(p, "resume", p.Kind.Resume)
}

func (lg *logins) runHook(p *resident, name string, hook entity.Hook) {
	a := lg.area
	a.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedVolatile)
	if hook != nil {
		_ = a.core.Hooks.Run(&p.Resident, name, "", hook)
	}
}

// sayFarewell runs the leave hook once, before a player is frozen for the vault.
func (lg *logins) sayFarewell(p *resident) {
	if !p.Player.Left {
		p.Player.Left = true
		lg.runHook(p, "leave", p.Kind.Leave)
	}
}

func (lg *logins) checkDropped(p *resident) {
	a := lg.area
	switch {
	case p.Frozen || p.link.refused:
	case p.Player.Dropped && p.link.spoke && !p.link.ended:
		lg.resume(p)
	case !p.Player.Dropped && a.clock.Tick-p.link.heard >= a.clock.Ticks(dropSeconds):
		p.Player.Dropped = true
		lg.runHook(p, "drop", p.Kind.Drop)
	}
	p.link.spoke = false
}

// attach connects a client to a player who is here already.
func (lg *logins) attach(call *pb.Attach) error {
	a := lg.area
	p := a.resident(call.Entity)
	switch {
	case p == nil || p.Player == nil:
		return refusal.New(refusal.NotHere, "player %d is not in %s", call.Entity, a.core.Name)
	case p.Frozen:
		return refusal.New(refusal.Busy, "player %d is migrating", call.Entity)
	case call.Connection == nil || call.Connection.Session < p.Player.Connection.GetSession():
		return refusal.New(refusal.Replaced, "this account has logged in elsewhere")
	}
	p.link.heard = a.clock.Tick
	lg.welcome(p, call.Connection, true)
	a.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
	return nil
}

// read answers with a character and what it would take to the vault.
func (lg *logins) read(id uint64, answer *pb.HolderAnswer) error {
	p := lg.area.resident(id)
	if p == nil || p.Player == nil || p.Frozen {
		return refusal.New(refusal.NotHere, "player %d is not in %s", id, lg.area.core.Name)
	}
	for _, member := range lg.area.mounts.withAttached(p, false) {
		answer.Entities = append(answer.Entities, member.Encode())
	}
	return nil
}

// JournalMayHold reports whether the journal may still have some state of a character that has left.
func (a *Area) JournalMayHold(character uint64) bool { return a.core.Journal.MayHold(character) }

// findSilent reports players only after an append: a host that has been replaced, or cut off from
// NATS, hears nobody, and must not log anybody out.
func (lg *logins) findSilent() {
	a := lg.area
	for p := range a.players.inOrder {
		lg.checkDropped(p)
		if p.link.ended {
			lg.pursueLogout(p)
		}
		if lg.logoutDue(p) && a.clock.Tick >= p.link.reportAt {
			p.link.reportAt = a.clock.Tick + a.clock.Ticks(2)
			a.core.Journal.OnceSaved(func() { lg.reportSilent(p) })
		}
	}
}

func (lg *logins) reportSilent(p *resident) {
	if lg.logoutDue(p) {
		effects := &lg.area.effects
		effects.Silent = append(effects.Silent, &pb.Presence{Player: p.Owner, Connection: p.Player.Connection})
	}
}

// forgiveSilence starts the grace again after a time in which the area itself could not hear.
func (lg *logins) forgiveSilence() {
	a := lg.area
	for _, p := range a.players.list {
		p.link.heard = a.clock.Tick
	}
}
