package area

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/schemas"
)

// disconnectSeconds is how long the area repeats a disconnect to the gateway, which then asks for the
// logout. After that the gateway counts as gone, and the area asks by itself.
const disconnectSeconds = 2

var errLogoutDelayed = refusal.New(refusal.LogoutDelayed, "the game keeps the player in the world for now")

// beginLogout readies a resident for the vault, unless the game keeps a player here for now.
func (lg *logins) beginLogout(r *resident, kicked bool) error {
	if r.Player == nil {
		return nil
	}
	if !kicked && lg.delayLogout(r) {
		return errLogoutDelayed
	}
	lg.sayFarewell(r)
	return nil
}

// delayLogout reports whether a player who is logging out must stay. Each time that a delay is over
// it asks the game again, up to the limit. The delay is part of the entity, so any area that has the
// player goes on with it.
func (lg *logins) delayLogout(p *resident) bool {
	a := lg.area
	player, now := p.Player, a.clock.UnixMs()
	if p.Kind.Logout == nil || player.Left || p.link.refused {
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
	err := a.core.Hooks.Run(&p.Resident, "logout", "", func(t *entity.Turn) error {
		delay = p.Kind.Logout(t)
		return nil
	})
	if err != nil || delay <= 0 {
		return false
	}
	player.Logout = &pb.Logout{SinceUnixMs: since, UntilUnixMs: min(now+delay.Milliseconds(), latest)}
	lg.stopListening(p)
	return true
}

// disconnect ends a player's login for the game's reason. Of several reasons, the first stands.
func (lg *logins) disconnect(p *resident, why *schemas.Disconnect) {
	if p.Player.Disconnect == nil {
		p.Player.Disconnect = why
		lg.stopListening(p)
	}
}

// stopListening follows a change to a player's Logout or Disconnect.
func (lg *logins) stopListening(p *resident) {
	p.noteConnection()
	lg.area.core.Journal.MarkUnsaved(&p.Resident, entity.ChangedDurable)
}

// sendDisconnect waits for the journal, and so comes after the answers to earlier requests.
func (lg *logins) sendDisconnect(p *resident, why *schemas.Disconnect) {
	a := lg.area
	if a.core.Notifier.Backlogged() {
		return
	}
	n := holder.NoticeFor(&p.Resident)
	n.Refusal = why
	a.core.Notifier.NotifyOnceSaved(n)
}

// pursueLogout moves on a player whose login is over, but who is still here.
func (lg *logins) pursueLogout(p *resident) {
	switch {
	case p.Frozen:
	case p.Player.Logout != nil:
		lg.delayLogout(p)
	case p.Player.Disconnect != nil:
		if p.link.disconnectedAt == 0 {
			p.link.disconnectedAt = lg.area.clock.Tick
		}
		lg.sendDisconnect(p, p.Player.Disconnect)
	}
}

// logoutDue reports whether session should be asked to take a player to the vault.
func (lg *logins) logoutDue(p *resident) bool {
	a := lg.area
	switch {
	case p.Frozen || p.Gone:
		return false
	case p.link.ended && p.Player.Logout != nil:
		return a.clock.UnixMs() >= p.Player.Logout.UntilUnixMs
	case p.link.disconnectedAt != 0:
		return a.clock.Tick-p.link.disconnectedAt >= a.clock.Ticks(disconnectSeconds)
	}
	return a.clock.Tick-p.link.heard >= a.clock.Ticks(a.GraceSeconds)
}
