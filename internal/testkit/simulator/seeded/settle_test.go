package seeded

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
)

const settlesWithin = 90 * time.Second

// settle waits, once faults have stopped, until every player has played again and nothing is under way.
func (r *run) settle() {
	// Messages that are still delayed arrive first.
	r.advance(longestFault)
	deadline := r.Uptime() + settlesWithin
	for r.err == nil {
		err := r.unsettled()
		if err == nil {
			return
		}
		if r.Uptime() > deadline {
			r.fail(fmt.Errorf("the world never settled: %w", err))
		}
		if r.playersHaveLeft() == nil {
			r.settleVaults()
		}
		r.advance(250 * time.Millisecond)
	}
}

// settleVaults does what a login would that a ticket held up. The vault has no clock, so it keeps
// the seat of an aborted logout until then.
func (r *run) settleVaults() {
	v := vault.Vault{Players: r.Operator.Store.Players, Migrations: r.Operator.Store.Migrations}
	for _, p := range r.players {
		r.fail(v.SettleTickets(r.Context(), p.id, must(v.Get(r.Context(), p.id))))
	}
}

// unsettled says what is still under way, or does not agree with the census.
func (r *run) unsettled() error {
	for _, check := range []func() error{r.playersHaveLeft, r.nothingIsMoving, r.backendIsDone, r.noRoomIsLeft, r.AreasAtRest, r.keyedEntitiesRest, r.storeAgrees} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) playersHaveLeft() error {
	for _, p := range r.players {
		if !p.finished {
			return fmt.Errorf("%s cannot play: %w", p.name, p.lastError)
		}
	}
	if sessions := must(r.Storage.Direct.Players.List(direct, "session.*")); len(sessions) > 0 {
		return errors.New("a session is left")
	}
	return nil
}

func (r *run) nothingIsMoving() error {
	if records := must(r.Storage.Direct.Migrations.List(direct, "")); len(records) > 0 {
		return fmt.Errorf("migration %s has a record", records[0].Key)
	}
	for _, name := range slices.Sorted(maps.Keys(r.census.holdings)) {
		if h := r.census.holdings[name]; len(h.seats)+len(h.escrows) > 0 {
			return fmt.Errorf("%s holds a ticket", name)
		}
	}
	for _, e := range r.census.owned {
		if area := e.owner.at.Area; area != "" && (e.Parcel != nil || e.Claim != nil || e.Reclaim != nil || e.Player != nil) {
			return fmt.Errorf("%s %d is still in area %s: %v %v", e.Type, e.ID, area, e.Parcel, e.Claim)
		}
	}
	return nil
}

func (r *run) noRoomIsLeft() error {
	for _, room := range r.Maps() {
		if room.Room != mainRoom {
			return fmt.Errorf("a room is left behind: %v", room)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.census.holdings)) {
		if r.census.holdings[name].at.Area != "" && r.Area(name) == nil {
			return fmt.Errorf("the journal of area %s is left behind", name)
		}
	}
	return nil
}

// storeAgrees compares the census with the journals as the product reads them, and with the running areas.
func (r *run) storeAgrees() error {
	for _, placed := range r.Map(mainRoom).Areas {
		counted := r.census.holdings[placed.Id].entities
		replayed := must(saved.Replay(must(journal.Read(direct, r.Storage.Direct.Journal, placed.Id)).Payloads())).Entities
		running := r.RunningArea(placed)
		if running == nil {
			return fmt.Errorf("area %s is not running", placed.Id)
		}
		if _, residents := running.Population(); residents != len(counted) || len(replayed) != len(counted) {
			return fmt.Errorf("area %s runs %d entities, its journal has %d, and the census %d", placed.Id, residents, len(replayed), len(counted))
		}
		for _, id := range slices.Sorted(maps.Keys(counted)) {
			if replayed[id] == nil || running.Resident(id) == nil || coinsOf(replayed[id]) != counted[id].coins || coinsOf(running.Resident(id)) != counted[id].coins {
				return fmt.Errorf("entity %d is not at rest in %s", id, placed.Id)
			}
		}
	}
	return nil
}

// vaultKnows says whether the vault has noted the area of a player who is standing still.
func (r *run) vaultKnows(p *player) error {
	for _, e := range r.census.owned {
		if e.ID != p.entity {
			continue
		}
		character := must(vault.Vault{Players: r.Storage.Direct.Players}.Get(direct, e.Owner))
		if character.Area != e.owner.at.Area {
			return fmt.Errorf("the vault does not know that %s is in %s", p.name, e.owner.at.Area)
		}
	}
	return nil
}
