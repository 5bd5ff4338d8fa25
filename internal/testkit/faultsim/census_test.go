package faultsim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
)

var errCensus = errors.New("duplicate or loss")

// holding is what an area or a vault has durably, followed write by write.
type holding struct {
	at      *pb.Holder
	coins   map[uint64]int
	seats   []*pb.Seat
	escrows []*pb.Escrow
	retired bool
	// partial is the start of an entry whose last chunk has not landed.
	partial []byte
}

// commit is a migration that was committed, with the coins of each entity that it carries.
type commit struct {
	*pb.Migration
	coins map[uint64]int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any, PT interface {
	*T
	proto.Message
}](data []byte) *T {
	m := new(T)
	return must(m, proto.Unmarshal(data, PT(m)))
}

func coinsOf(e *entity.Entity) int { return must(strconv.Atoi(string(e.Trait("coins").Value))) }

func setCoins(e *entity.Entity, n int) *entity.Entity {
	e.SetTrait(entity.Field{Name: "coins"}, []byte(strconv.Itoa(n)))
	return e
}

func addCoins(coins map[uint64]int, stored [][]byte) {
	for _, e := range must(entity.DecodeAll(stored)) {
		if e.Parcel == nil {
			coins[e.ID] = coinsOf(e)
		}
	}
}

func (w *simulation) chunkLanded(id string, data []byte) {
	if w.holders[id] == nil {
		w.holders[id] = &holding{at: &pb.Holder{Area: id, Room: room}, coins: map[uint64]int{}}
	}
	h, chunk := w.holders[id], binary.BigEndian.Uint32(data[chunkAt:])
	if data[kindAt] == kindTakeover && h.partial != nil {
		w.reached["takeover during a checkpoint"] = true
	}
	if chunk == 0 {
		h.partial = nil
	}
	if data[kindAt] == kindTakeover {
		return
	}
	h.partial = append(h.partial, data[headerBytes:]...)
	if chunk+1 < binary.BigEndian.Uint32(data[chunksAt:]) {
		w.interruptCheckpoint(id)
		return
	}
	entry := decode[pb.Entry](h.partial)
	if data[kindAt] == kindCheckpoint {
		clear(h.coins)
	}
	for _, removed := range entry.Removed {
		delete(h.coins, removed)
	}
	addCoins(h.coins, entry.Entities)
	h.seats = entry.Seats
	h.escrows = entry.Escrows
	h.retired = entry.Retired
	h.partial = nil
	w.census()
}

func (w *simulation) characterLanded(key string, value []byte) {
	player, ok := strings.CutPrefix(key, vault.KeyPrefix)
	if !ok {
		return
	}
	c := decode[pb.Character](value)
	h := &holding{at: &pb.Holder{Vault: player, Room: room}, coins: map[uint64]int{}, seats: c.Seats}
	addCoins(h.coins, c.Resting)
	if c.Escrow != nil {
		c.Escrow.Entities = slices.Collect(maps.Keys(h.coins))
		h.escrows = []*pb.Escrow{c.Escrow}
	}
	w.holders[player] = h
	w.census()
}

func (w *simulation) recordLanded(id string, value []byte) {
	m := decode[pb.Migration](value)
	w.onRecord[id] = m.Status == pb.Migration_COMMITTED
	if w.onRecord[id] {
		w.commits[id] = commit{m, map[uint64]int{}}
		for _, source := range m.Sources {
			addCoins(w.commits[id].coins, source.Release.State)
		}
		w.reached[m.Cause] = true
		if len(m.Sources) > 1 {
			w.reached["party"] = true
		}
	}
	w.census()
}

// gaveAway reports whether an entity is in an escrow that was committed. It does not share the
// product's code for that question, which is among the things under test.
func (w *simulation) gaveAway(h *holding, id uint64) bool {
	for _, e := range h.escrows {
		for _, s := range w.commits[e.Migration].GetSources() {
			if s.Holder.Area == h.at.Area && s.Holder.Vault == h.at.Vault && s.Release.Ticket == e.Ticket && slices.Contains(e.Entities, id) {
				return true
			}
		}
	}
	return false
}

// census runs after every write. An entity belongs to a holder that has it and has not given it
// away, or to one whose seat a stored record commits it to. Every entity holds a coin or more.
func (w *simulation) census() {
	if !w.populated {
		return
	}
	owned, total := make([]uint64, 0, allCoins), 0
	for _, h := range w.holders {
		for id, n := range h.coins {
			if !w.gaveAway(h, id) {
				owned, total = append(owned, id), total+n
			}
		}
		for _, seat := range h.seats {
			if c := w.commits[seat.Migration]; w.onRecord[seat.Migration] && c.Seat == seat.Ticket && c.Target.Area == h.at.Area && c.Target.Vault == h.at.Vault {
				for id, n := range c.coins {
					owned, total = append(owned, id), total+n
				}
			}
		}
	}
	slices.Sort(owned)
	if len(slices.Compact(slices.Clone(owned))) < len(owned) || total != allCoins || len(owned) < players || owned[players-1] != players {
		w.fail(fmt.Errorf("%w: entities %v hold %d of %d coins", errCensus, owned, total, allCoins))
	}
}

// unsettled says what is still under way. With nothing left, it also checks that the journals, the
// running areas and the vault's whereabouts agree with the census.
func (w *simulation) unsettled() error {
	if records := must(w.records.Bucket.List(direct, "")); len(records) > 0 {
		return fmt.Errorf("migration %s has a record", records[0].Key)
	}
	for _, name := range slices.Sorted(maps.Keys(w.holders)) {
		if h := w.holders[name]; len(h.seats)+len(h.escrows) > 0 {
			return fmt.Errorf("%s holds a ticket", name)
		}
	}
	coins := 0
	for _, placed := range w.latest.Areas {
		i := slices.IndexFunc(w.running, func(r *running) bool { return r.live() && r.ID == placed.Id && r.Epoch == placed.Epoch })
		if i < 0 || placed.State != pb.MapArea_ACTIVE || placed.Was != nil || placed.NextHost != "" {
			return fmt.Errorf("area %s is not at rest: %v", placed.Id, placed)
		}
		stored := must(saved.Replay(must(journal.Read(direct, &w.log.Log, placed.Id)).Payloads()))
		if _, n := w.running[i].Population(); n != len(stored.Entities) {
			return fmt.Errorf("area %s runs %d entities, and its journal has %d", placed.Id, n, len(stored.Entities))
		}
		for _, id := range slices.Sorted(maps.Keys(stored.Entities)) {
			e, live := stored.Entities[id], w.running[i].Resident(id)
			if e.Parcel != nil || live == nil || coinsOf(live) != coinsOf(e) {
				return fmt.Errorf("entity %d is not at rest in %s", id, placed.Id)
			}
			coins += coinsOf(e)
			if e.Player != nil && w.character(e.Owner).Area != placed.Id {
				return fmt.Errorf("the vault does not know that %s is in %s", e.Owner, placed.Id)
			}
		}
	}
	for id := range uint64(players) {
		coins += w.holders[playerName(id+1)].coins[id+1]
	}
	if coins != allCoins {
		return fmt.Errorf("the map's areas and the vault hold %d of %d coins", coins, allCoins)
	}
	return nil
}

func (w *simulation) character(player string) *pb.Character {
	return must(vault.Vault{Players: &w.characters.Bucket}.Get(direct, player))
}
