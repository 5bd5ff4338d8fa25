package seeded

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
)

const playerType = entity.PlayerType

// The layout of a journal's chunk.
const (
	headerBytes                                   = 34
	compressedVersion                             = 3
	kindAt, epochAt, chunkAt, chunksAt            = 1, 2, 26, 30
	kindChange, kindCheckpoint, kindTakeover byte = 1, 2, 3
)

func epochOf(chunk []byte) uint64 { return binary.BigEndian.Uint64(chunk[epochAt:]) }

// census follows the store write by write, and knows who owns each entity. It shares none of the
// product's code for that question, which is among the things under test.
type census struct {
	run *run
	// holdings has an entry for each area's id, and for each player's vault.
	holdings map[string]*holding
	// commits holds every migration that was committed, even after its record has gone.
	commits map[string]*commit
	// shelf holds the places by address, and blanked the addresses whose entity has given way to a blank.
	shelf   map[string]*shelved
	blanked map[string]bool
	// rooms and hosts give the room and the latest host of every area that has been on a map.
	rooms, hosts map[string]string
	// everSeen lists, by type, each entity that has been stored, oldest first.
	everSeen map[string][]uint64
	// owned is every entity that exists, sorted by id. One that is duplicated is in it twice.
	owned []possession
}

// holding is what an area or a vault has durably.
type holding struct {
	at *pb.Holder
	// alias is the name under which mail reaches a vault.
	alias    string
	entities map[uint64]*stored
	seats    []*pb.Seat
	escrows  []*pb.Escrow
	retired  bool
	// epoch is 0 until a host has taken the journal over.
	epoch uint64
	// lastChunk is the sequence at which the journal ends.
	lastChunk uint64
	// partial is the start of an entry whose last chunk has not landed.
	partial     []byte
	partialKind byte
}

type commit struct {
	*pb.Migration
	entities []*stored
	onRecord bool
}

// stored is one stored state of an entity.
type stored struct {
	*entity.Entity
	encoded []byte
	coins   string
	// calls is what callsIn says of it, and address is set for a keyed entity.
	calls   []int
	address string
	// room is where it was stored, or "" for the vault.
	room   string
	social socialState
}

type possession struct {
	*stored
	owner *holding
}

func newCensus(r *run) *census {
	return &census{
		run: r, holdings: map[string]*holding{}, commits: map[string]*commit{}, shelf: map[string]*shelved{}, blanked: map[string]bool{},
		rooms: map[string]string{}, hosts: map[string]string{}, everSeen: map[string][]uint64{},
	}
}

// follow takes a change that has landed, and reports whether it can have changed what is owned.
func (c *census) follow(r *simulator.Request) bool {
	isWrite := r.Operation == simulator.Write
	switch {
	case r.Stream == simulator.Journal && isWrite:
		return c.chunkLanded(r.Key, r.Revision, r.Value)
	case r.Stream == simulator.Journal && c.purgesAll(r.Key, r.Expected):
		c.journalPurged(r.Key)
		return true
	case r.Stream == simulator.Shelf:
		c.placeChanged(r.Key)
		return true
	case r.Stream == simulator.Migrations:
		c.recordLanded(r.Key, r.Value)
		return true
	case r.Stream == simulator.Players && strings.HasPrefix(r.Key, vault.KeyPrefix):
		c.characterLanded(strings.TrimPrefix(r.Key, vault.KeyPrefix), r.Value)
		return true
	case r.Stream == simulator.Areas && isWrite:
		for _, area := range simulator.Decode[pb.RoomMap](r.Value).Areas {
			c.rooms[area.Id] = r.Key
			c.hosts[area.Id] = area.Host
			// A normal room's journals are written before its map.
			if h := c.holdings[area.Id]; h != nil {
				h.at.Room = r.Key
			}
		}
	}
	return false
}

func (c *census) decode(encoded [][]byte, room string) (entities []*stored) {
	for i, e := range must(entity.DecodeAll(encoded)) {
		s := &stored{Entity: e, encoded: encoded[i], coins: coinsOf(e), room: room}
		s.calls = callsIn(s)
		s.social = c.run.readSocial(s)
		if e.Keyed != nil {
			s.address = entity.FormatAddress(e.Address())
		}
		if !e.Hidden() && !slices.Contains(c.everSeen[e.Type], e.ID) {
			c.everSeen[e.Type] = append(c.everSeen[e.Type], e.ID)
		}
		for _, addressee := range listIn[game.ID](s, goneTrait) {
			c.run.calledGone[uint64(addressee)] = "a gift's return"
		}
		entities = append(entities, s)
	}
	return entities
}

// coinsOf returns the coins of any entity, gifts and calls included.
func coinsOf(e *entity.Entity) string {
	if trait := e.Trait(coinsTrait); trait != nil {
		return strings.Trim(string(trait.Value), `"`)
	}
	if e.Parcel.GetName() == tradeCall {
		return coinsInTrade(e.Parcel)
	}
	if e.Parcel.GetName() == "gift" {
		return strings.Trim(string(e.Parcel.Data), `"`)
	}
	return ""
}

// listIn reads a trait that holds a list, if the entity has it.
func listIn[T any](e *stored, name string) (list []T) {
	if trait := e.Trait(name); trait != nil && len(trait.Value) > len("[]") {
		must(0, json.Unmarshal(trait.Value, &list))
	}
	return list
}

// chunkLanded reports whether the chunk completes an entry.
func (c *census) chunkLanded(area string, sequence uint64, chunk []byte) bool {
	h := c.holdings[area]
	if h == nil {
		h = &holding{at: &pb.Holder{Area: area, Room: c.rooms[area]}, entities: map[uint64]*stored{}}
		c.holdings[area] = h
	}
	h.epoch = epochOf(chunk)
	h.lastChunk = sequence
	kind, index := chunk[kindAt], binary.BigEndian.Uint32(chunk[chunkAt:])
	if kind == kindTakeover && h.partial != nil && h.partialKind == kindCheckpoint {
		c.run.reach("takeover during a checkpoint")
	}
	if index == 0 {
		h.partial = nil
	}
	if kind == kindTakeover {
		return false
	}
	payload := chunk[headerBytes:]
	if chunk[0] == compressedVersion {
		payload = must(s2.Decode(nil, payload))
	}
	h.partial = append(h.partial, payload...)
	h.partialKind = kind
	if !isLastChunk(chunk) {
		return false
	}
	entry := simulator.Decode[pb.Entry](h.partial)
	h.partial = nil
	if kind == kindCheckpoint {
		clear(h.entities)
	}
	for _, id := range entry.Removed {
		delete(h.entities, id)
	}
	for _, delta := range entry.Deltas {
		entry.Entities = append(entry.Entities, must(saved.ApplyDelta(h.entities[delta.Id].encoded, delta)))
	}
	for _, e := range c.decode(entry.Entities, h.at.Room) {
		h.entities[e.ID] = e
	}
	h.seats = entry.Seats
	h.escrows = entry.Escrows
	h.retired = entry.Retired
	return true
}

func isLastChunk(chunk []byte) bool {
	return binary.BigEndian.Uint32(chunk[chunkAt:])+1 == binary.BigEndian.Uint32(chunk[chunksAt:])
}

// purgesAll reports whether a purge of what lies before a sequence, or of everything for 0, leaves nothing of a journal.
func (c *census) purgesAll(area string, before uint64) bool {
	h := c.holdings[area]
	return before == 0 || h != nil && before > h.lastChunk
}

func (c *census) journalPurged(area string) {
	switch h := c.holdings[area]; {
	case h == nil || !h.retired:
	case h.at.Room == mainRoom:
		c.run.reach("retirement after a merge")
	default:
		c.run.reach("clone closed")
	}
	delete(c.holdings, area)
}

func (c *census) characterLanded(player string, value []byte) {
	character := simulator.Decode[pb.Character](value)
	h := &holding{at: &pb.Holder{Vault: player}, entities: map[uint64]*stored{}, seats: character.Seats}
	h.alias = migration.VaultOf(character.Entity)
	if character.WokenIn != "" {
		// The vault keeps an old copy of a character that it has lent to a shard.
		character.Resting = character.Resting[1:]
	}
	for _, e := range c.decode(character.Resting, "") {
		h.entities[e.ID] = e
		if e.Parcel != nil {
			c.run.reach("mail in the vault")
		}
	}
	if character.Escrow != nil {
		// A wake's escrow names the character. Any other has all that rests.
		if len(character.Escrow.Entities) == 0 {
			character.Escrow.Entities = slices.Collect(maps.Keys(h.entities))
		}
		h.escrows = []*pb.Escrow{character.Escrow}
	}
	c.holdings[player] = h
}

// recordLanded is given no value for a removal.
func (c *census) recordLanded(id string, value []byte) {
	m := simulator.Decode[pb.Migration](value)
	if m.Status != pb.Migration_COMMITTED {
		if earlier := c.commits[id]; earlier != nil {
			earlier.onRecord = false
		}
		return
	}
	committed := &commit{Migration: m, onRecord: true}
	travellers := 0
	for _, source := range m.Sources {
		committed.entities = append(committed.entities, c.decode(source.Release.State, c.rooms[source.Holder.Area])...)
		travellers += len(source.Release.Travellers)
	}
	c.commits[id] = committed
	c.run.reach("migration for " + m.Cause)
	if len(m.Sources) > 1 {
		c.run.reach("several sources")
	}
	if travellers > 1 && m.Target.Room != mainRoom {
		c.run.reach("party")
	}
}

// isNamedBy reports whether a record means this holder.
func (h *holding) isNamedBy(name *pb.Holder) bool {
	return name.Area == h.at.Area && (name.Vault == h.at.Vault || name.Vault == h.alias && h.alias != "")
}

// gaveAway reports whether an entity is in an escrow that was committed.
func (c *census) gaveAway(h *holding, id uint64) bool {
	for _, escrow := range h.escrows {
		committed := c.commits[escrow.Migration]
		if committed == nil || !slices.Contains(escrow.Entities, id) {
			continue
		}
		for _, source := range committed.Sources {
			if h.isNamedBy(source.Holder) && source.Release.Ticket == escrow.Ticket {
				return true
			}
		}
	}
	return false
}

// count lists what is owned. An entity belongs to a holder that has it and has not given it away,
// or to one whose seat a stored record commits it to.
func (c *census) count() {
	c.owned = c.owned[:0]
	for _, h := range c.holdings {
		for id, e := range h.entities {
			if !c.gaveAway(h, id) {
				c.owned = append(c.owned, possession{e, h})
			}
		}
		for _, seat := range h.seats {
			committed := c.commits[seat.Migration]
			if committed == nil || !committed.onRecord || committed.Seat != seat.Ticket || !h.isNamedBy(committed.Target) {
				continue
			}
			for _, e := range committed.entities {
				c.owned = append(c.owned, possession{e, h})
			}
		}
	}
	c.countResting()
	slices.SortFunc(c.owned, func(a, b possession) int { return cmp.Compare(a.ID, b.ID) })
}

// find returns an entity that is owned, or nil.
func (c *census) find(id uint64) *stored {
	i, found := slices.BinarySearchFunc(c.owned, id, func(p possession, id uint64) int { return cmp.Compare(p.ID, id) })
	if !found {
		return nil
	}
	return c.owned[i].stored
}
