package lockstep

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// replaceOthers does to the other characters of an account what a gateway does when one of them logs in.
func (w *World) replaceOthers(newest *Player) error {
	for _, p := range w.players {
		if p != newest && p.Account == newest.Account && p.online {
			p.refused = refusal.New(refusal.Replaced, "this account has logged in elsewhere")
			if err := p.Leave(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Ban bans the player's account for a time, or with 0 for ever.
func (p *Player) Ban(length time.Duration, reason string) error {
	w := p.world
	_, err := w.login.Ban(w.ctx, &schemas.AccountRequest{Account: p.Account, BanSeconds: length.Seconds(), Reason: reason})
	for _, other := range w.players {
		if err == nil && other.Account == p.Account {
			other.cutOff(refusal.New(refusal.Banned, "this account is banned"))
		}
	}
	w.settle()
	return err
}

// Unban lifts any ban of the player's account.
func (p *Player) Unban() error {
	_, err := p.world.login.Unban(p.world.ctx, &schemas.AccountRequest{Account: p.Account})
	p.world.settle()
	return err
}

// EraseAccount erases the player's account, as an operator does.
func (p *Player) EraseAccount() error {
	_, err := p.world.login.Erase(p.world.ctx, &schemas.AccountRequest{Account: p.Account})
	return errors.Join(err, p.world.forgetErased(p.Account))
}

// Delete erases the player's character at their own wish.
func (p *Player) Delete() error {
	err := p.world.login.DeleteCharacter(p.world.ctx, p.Account, p.ID)
	return errors.Join(err, p.world.forgetErased(p.Account))
}

// condemnRoomsOf does not wait until a player's kept rooms are gone, since that takes ticks.
func (w *World) condemnRoomsOf(ctx context.Context, player string) error {
	for _, room := range w.KeptRooms("") {
		if room.Owner != player {
			continue
		}
		if _, err := w.rooms.Condemn(ctx, room.Id); err != nil {
			return err
		}
	}
	return nil
}

// forgetErased lets the players of an account whose characters are gone get new ones.
func (w *World) forgetErased(account string) error {
	defer w.settle()
	for _, p := range w.players {
		if p.Account != account {
			continue
		}
		if _, err := w.vault.Get(w.ctx, p.ID); errors.Is(err, store.ErrNotFound) {
			p.cutOff(refusal.New(refusal.Erased, "this character has been erased"))
			p.Entity = 0
		} else if err != nil {
			return err
		}
	}
	return nil
}

// cutOff ends the player's connection, if they have one.
func (p *Player) cutOff(why error) {
	if p.online {
		p.refused = why
		p.online = false
	}
}
