package lockstep

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/saved"
)

// Audit checks from the journals that no entity is duplicated or lost. Migrations must be settled.
func (w *World) Audit() error {
	var problems []error
	var balance, others int64
	holder := map[uint64]string{}
	for _, h := range w.hosts {
		stored, err := saved.Replay(h.journal)
		if err != nil {
			return err
		}
		if n := len(stored.Last.Seats) + len(stored.Last.Escrows); n > 0 {
			return fmt.Errorf("area %s has %d migrations under way", h.ID, n)
		}
		balance += stored.Last.Balance
		for id, e := range stored.Entities {
			if holder[id] != "" {
				problems = append(problems, fmt.Errorf("entity %d is in both %s and %s", id, holder[id], h.ID))
			}
			holder[id] = h.ID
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
		character, err := w.vault.Get(context.Background(), p.ID)
		if err != nil {
			return err
		}
		if resting := len(character.Resting) > 0; resting == (holder[p.Entity] != "") {
			problems = append(problems, fmt.Errorf("player %s: in the vault %t, in area %q", p.ID, resting, holder[p.Entity]))
		}
	}
	return errors.Join(problems...)
}
