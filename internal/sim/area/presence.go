package area

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// dropSeconds of silence count as a dropped connection.
const dropSeconds = 2

// welcome readies a player who has just arrived.
func (a *Area) welcome(p *resident, connection *pb.Connection, sameClock bool) {
	if connection != nil {
		// Only a room that the player has not just come into can have them in play already.
		inPlay := sameClock && !p.link.refused
		a.connect(p, connection, inPlay)
	}
	if !sameClock {
		p.Player.SpentTick = a.tick - min(a.tick, a.ticks(idleSeconds))
	}
	p.link.fresh = true
	a.freshPlayers = true
}

func (a *Area) connect(p *resident, connection *pb.Connection, inPlay bool) {
	player := p.Player
	if connection.Session < player.Connection.GetSession() {
		return
	}
	resumed := connection.Session > player.Connection.GetSession()
	if resumed {
		player.Connection = &pb.Connection{Session: connection.Session, Gateway: connection.Gateway, Account: connection.Account, Login: connection.Login}
		player.Logout = nil
		if player.JoinedLogin != connection.Login {
			p.forgetCounters()
			player.Disconnect = nil
		}
		p.link.disconnectedAt = 0
		p.noteConnection()
		player.PendingNumber = 0
		player.LastInput = 0
		player.LastRequest = 0
		p.link.inputs = nil
		p.link.requests = nil
	}
	if player.JoinedLogin != connection.Login {
		a.join(p, connection, inPlay)
	} else if resumed && player.Disconnect == nil {
		a.resume(p)
	}
}

// turnedAway reports whether the game refused the player's latest login.
func turnedAway(player *pb.Player) bool {
	login := player.GetConnection().GetLogin()
	return login != 0 && login != player.JoinedLogin
}

func (a *Area) join(p *resident, connection *pb.Connection, inPlay bool) {
	earlierName := p.Player.Name
	a.rename(p, connection.Name)
	var err error
	if p.dormant() {
		// They could do nothing, and the hooks of their coming would be left out for good.
		err = errDormant
	} else if join := p.kind.Join; join != nil {
		err = a.runHook(p, "join", "", func(t *entity.Turn) error { return join(t, connection.Claims) })
	}
	if err != nil {
		// The name may be the very thing that the game refused.
		a.rename(p, earlierName)
	}
	why := respond("", nil, err)
	if err != nil && inPlay {
		// They leave as by any logout. If they vanished at once, a login that is sure to be refused
		// would be a way out of a fight.
		p.Player.JoinedLogin = connection.Login
		a.disconnect(p, &schemas.Disconnect{Reason: why.Error, Message: why.Message})
		a.pursueLogout(p)
		return
	}
	p.link.refused = err != nil
	if err == nil {
		p.Player.JoinedLogin = connection.Login
		p.Player.Dropped = false
		p.Player.Left = false
		if p.listing == nil {
			p.listing = a.feed.Add(p.Entity)
		}
		return
	}
	// It never joined, so it leaves without the leave hook, and before anyone has seen it.
	p.Player.Left = p.Player.Left || p.Player.JoinedLogin == 0
	a.unlist(p, false)
	n := noticeFor(p)
	n.Refusal = &schemas.Disconnect{Reason: why.Error, Message: why.Message}
	a.notices = append(a.notices, n)
}

// rename leaves the player's name as it is if the new one is empty.
func (a *Area) rename(p *resident, name string) {
	if name != "" && name != p.Player.Name {
		p.Player.Name = name
		a.noteUnsaved(p, entity.ChangedDurable)
	}
}

func (a *Area) resume(p *resident) {
	p.Player.Dropped = false
	p.Player.Left = false
	a.presenceHook(p, "resume", p.kind.Resume)
}

func (a *Area) presenceHook(p *resident, name string, hook entity.Hook) {
	a.noteUnsaved(p, entity.ChangedVolatile)
	if hook != nil {
		_ = a.runHook(p, name, "", hook)
	}
}

// sayFarewell runs the leave hook once, before a player is frozen for the vault.
func (a *Area) sayFarewell(p *resident) {
	if !p.Player.Left {
		p.Player.Left = true
		a.presenceHook(p, "leave", p.kind.Leave)
	}
}

func (a *Area) checkDropped(p *resident) {
	switch {
	case p.frozen || p.link.refused:
	case p.Player.Dropped && p.link.spoke && !p.link.ended:
		a.resume(p)
	case !p.Player.Dropped && a.tick-p.link.heard >= a.ticks(dropSeconds):
		p.Player.Dropped = true
		a.presenceHook(p, "drop", p.kind.Drop)
	}
	p.link.spoke = false
}

func (a *Area) attach(call *pb.Attach) error {
	p := a.residents[call.Entity]
	switch {
	case p == nil || p.Player == nil:
		return refusal.New(refusal.NotHere, "player %d is not in %s", call.Entity, a.name())
	case p.frozen:
		return refusal.New(refusal.Busy, "player %d is migrating", call.Entity)
	case call.Connection == nil || call.Connection.Session < p.Player.Connection.GetSession():
		return refusal.New(refusal.Replaced, "this account has logged in elsewhere")
	}
	p.link.heard = a.tick
	a.welcome(p, call.Connection, true)
	a.noteUnsaved(p, entity.ChangedDurable)
	return nil
}

// findSilent reports players only after an append: a host that has been replaced, or cut off from
// NATS, hears nobody, and must not log anybody out.
func (a *Area) findSilent() {
	for _, p := range warmed(a.players, warmNoFurther) {
		a.checkDropped(p)
		if p.link.ended {
			a.pursueLogout(p)
		}
		if a.logoutDue(p) && a.tick >= p.link.reportAt {
			p.link.reportAt = a.tick + a.ticks(2)
			a.waiting.silent = append(a.waiting.silent, p)
			a.urgent = true
		}
	}
}

func (a *Area) reportSilent(players []*resident) {
	for _, p := range players {
		if a.logoutDue(p) {
			a.effects.Silent = append(a.effects.Silent, &pb.Presence{Player: p.Owner, Connection: p.Player.Connection})
		}
	}
}

// forgiveSilence starts the grace again after a time in which the area itself could not hear.
func (a *Area) forgiveSilence() {
	for _, p := range a.players {
		p.link.heard = a.tick
	}
}
