package lockstep

import (
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
)

// Audit checks from the journals that no entity is duplicated or lost. Migrations must be settled.
func (w *World) Audit() error {
	var problems []error
	var balance, others int64
	holder := map[uint64]string{}
	for a := range w.host.Areas {
		history, err := journal.Read(w.ctx, w.node.Store.Journal, a.ID)
		if err != nil {
			return err
		}
		stored, err := saved.Replay(history.Payloads())
		if err != nil {
			return err
		}
		if n := len(stored.Last.Seats) + len(stored.Last.Escrows); n > 0 {
			return fmt.Errorf("area %s has %d migrations under way", a.ID, n)
		}
		balance += stored.Last.Balance
		for id, e := range stored.Entities {
			if holder[id] != "" {
				problems = append(problems, fmt.Errorf("entity %d is in both %s and %s", id, holder[id], a.ID))
			}
			holder[id] = a.ID
			if e.Player == nil {
				others++
			}
			balance += e.Parcel.GetBalance()
		}
	}
	if balance != others {
		problems = append(problems, fmt.Errorf("the areas hold %d entities other than players, but their balances sum to %d", others, balance))
	}
	for _, p := range w.players {
		character, err := w.vault.Get(w.ctx, p.ID)
		if err != nil {
			return err
		}
		if resting := len(character.Resting) > 0; resting == (holder[p.Entity] != "") {
			problems = append(problems, fmt.Errorf("player %s: in the vault %t, in area %q", p.ID, resting, holder[p.Entity]))
		}
	}
	return errors.Join(problems...)
}
