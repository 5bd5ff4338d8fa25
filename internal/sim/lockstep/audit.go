package lockstep

import (
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
)

// Audit checks from the journals that no entity is duplicated or lost. Migrations must be settled.
func (w *World) Audit() error {
	var problems []error
	var balance, others int64
	holder := map[uint64]string{}
	awake := map[string]bool{}
	for _, areaID := range w.journaledAreas() {
		history, err := journal.Read(w.ctx, w.node.Store.Journal, areaID)
		if err != nil {
			return err
		}
		stored, err := saved.Replay(history.Payloads())
		if err != nil {
			return err
		}
		if n := len(stored.Last.Seats) + len(stored.Last.Escrows); n > 0 {
			return fmt.Errorf("area %s has %d migrations under way", areaID, n)
		}
		balance += stored.Last.Balance
		for id, e := range stored.Entities {
			if holder[id] != "" {
				problems = append(problems, fmt.Errorf("entity %d is in both %s and %s", id, holder[id], areaID))
			}
			holder[id] = areaID
			if e.Keyed != nil {
				address := entity.FormatAddress(e.Address())
				if awake[address] {
					problems = append(problems, fmt.Errorf("there are two of %s", address))
				}
				awake[address] = true
			}
			if e.Player == nil {
				others++
			}
			balance += e.Parcel.GetBalance()
		}
	}
	resting, err := w.resting()
	if err != nil {
		return err
	}
	for _, e := range resting {
		// While an entity is in its shard's journal, that copy is the one that counts.
		if !awake[entity.FormatAddress(e.Address())] {
			others++
		}
	}
	if balance != others {
		problems = append(problems, fmt.Errorf("the areas hold %d entities other than players, but their balances sum to %d", others, balance))
	}
	for _, p := range w.players {
		if p.Entity == 0 {
			continue
		}
		character, err := w.vault.Get(w.ctx, p.ID)
		if err != nil {
			return err
		}
		if resting := len(character.Resting) > 0 && character.WokenIn == ""; resting == (holder[p.Entity] != "") {
			problems = append(problems, fmt.Errorf("player %s: in the vault %t, in area %q", p.ID, resting, holder[p.Entity]))
		}
	}
	return errors.Join(problems...)
}
