package area

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// disconnectSeconds is how long the area repeats a disconnect to the gateway, which then asks for the
// logout. After that the gateway counts as gone, and the area asks by itself.
const disconnectSeconds = 2

var errLogoutDelayed = refusal.New(refusal.LogoutDelayed, "the game keeps the player in the world for now")

// beginLogout readies a resident for the vault, unless the game keeps a player here for now.
func (a *Area) beginLogout(r *resident, kicked bool) error {
	if r.Player == nil {
		return nil
	}
	if !kicked && a.delayLogout(r) {
		return errLogoutDelayed
	}
	a.sayFarewell(r)
	return nil
}

// delayLogout reports whether a player who is logging out must stay. Each time that a delay is over
// it asks the game again, up to the limit. The delay is part of the entity, so any area that has the
// player goes on with it.
func (a *Area) delayLogout(p *resident) bool {
	player, now := p.Player, a.time()
	if p.kind.Logout == nil || player.Left || p.link.refused {
		return false
	}
	earlier := player.Logout
	if now < earlier.GetUntilUnixMs() {
		return true
	}
	since := now
	if earlier != nil {
		since = earlier.SinceUnixMs
	}
	latest := since + entity.MaxLogoutDelay.Milliseconds()
	if now >= latest {
		return false
	}
	var delay time.Duration
	err := a.runHook(p, "logout", "", func(t *entity.Turn) error {
		delay = p.kind.Logout(t)
		return nil
	})
	if err != nil || delay <= 0 {
		return false
	}
	player.Logout = &pb.Logout{SinceUnixMs: since, UntilUnixMs: min(now+delay.Milliseconds(), latest)}
	a.stopListening(p)
	return true
}

// disconnect ends a player's login for the game's reason. Of several reasons, the first stands.
func (a *Area) disconnect(p *resident, why *schemas.Disconnect) {
	if p.Player.Disconnect == nil {
		p.Player.Disconnect = why
		a.stopListening(p)
	}
}

// stopListening follows a change to a player's Logout or Disconnect.
func (a *Area) stopListening(p *resident) {
	p.noteConnection()
	a.noteUnsaved(p, entity.ChangedDurable)
}

// sendDisconnect waits for the journal, and so comes after the answers to earlier requests.
func (a *Area) sendDisconnect(p *resident, why *schemas.Disconnect) {
	if len(a.waiting.notices) >= maxWaitingNotices {
		return
	}
	n := noticeFor(p)
	n.Refusal = why
	a.waiting.notices = append(a.waiting.notices, n)
	a.urgent = true
}

// pursueLogout moves on a player whose login is over, but who is still here.
func (a *Area) pursueLogout(p *resident) {
	switch {
	case p.frozen:
	case p.Player.Logout != nil:
		a.delayLogout(p)
	case p.Player.Disconnect != nil:
		if p.link.disconnectedAt == 0 {
			p.link.disconnectedAt = a.tick
		}
		a.sendDisconnect(p, p.Player.Disconnect)
	}
}

// logoutDue reports whether session should be asked to take a player to the vault.
func (a *Area) logoutDue(p *resident) bool {
	switch {
	case p.frozen || p.gone:
		return false
	case p.link.ended && p.Player.Logout != nil:
		return a.time() >= p.Player.Logout.UntilUnixMs
	case p.link.disconnectedAt != 0:
		return a.tick-p.link.disconnectedAt >= a.ticks(disconnectSeconds)
	}
	return a.tick-p.link.heard >= a.ticks(a.GraceSeconds)
}
