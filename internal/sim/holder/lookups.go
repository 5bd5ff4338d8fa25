package holder

import (
	"encoding/json"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// maxSought bounds the characters of one lookup.
	maxSought = 256
	// overdueTries take over a second, which is longer than any migration that has a router.
	overdueTries = 5
)

// Lookups finds characters by their records in the vault. It does so for the parcels that name a player, and for
// calls and replies that may be for one. A record may be behind, so the parcel sends probes too.
type Lookups struct {
	holder *Holder
	// waiting lists the parcels for the next lookup, and asked those of the one under way.
	waiting, asked []seeker
}

// seeker is a parcel that wants a sighting.
type seeker struct {
	parcel *Resident
	// delivery is no longer the parcel's once that has been readdressed.
	delivery *delivery
	// place is the index of its character in the lookup.
	place int
}

func (s seeker) isCurrent() bool { return !s.parcel.Gone && s.parcel.delivery == s.delivery }

func namesPlayer(p *pb.Parcel) bool { return p.Address.GetType() == entity.PlayerType }

func asksPresence(p *pb.Parcel) bool { return p.Kind == pb.Parcel_CALL && p.AsksPresence }

func isCommand(p *pb.Parcel) bool { return p.Kind == pb.Parcel_CALL && p.Command != nil }

func needsLookup(p *pb.Parcel) bool {
	return namesPlayer(p) || p.To != 0 && (p.Kind == pb.Parcel_CALL || wakesAddressee(p))
}

// try is a parcel's first step at each try. It reports whether the lookup is all that the parcel should do for now.
func (ls *Lookups) try(r *Resident) (enough bool) {
	h := ls.holder
	p, d := r.Parcel, r.delivery
	if !needsLookup(p) {
		return false
	}
	if asksPresence(p) || p.To == 0 {
		ls.want(r)
		return true
	}
	_, hasGhost := h.extend.Messages.Locate(p.To)
	if d.tries == 0 && (hasGhost && r.Generation < maxGuesses || !hasGhost && d.triesHome) {
		return false
	}
	if !d.notInVault || namesPlayer(p) {
		ls.want(r)
	}
	// A player needs no search, which trusts plain reads of the vault. Probes help while the record is behind.
	return namesPlayer(p) && d.tries%2 == 0
}

func (ls *Lookups) want(r *Resident) {
	if d := r.delivery; !d.wantsSighting {
		d.wantsSighting = true
		ls.waiting = append(ls.waiting, seeker{parcel: r, delivery: d})
	}
}

// request asks for one lookup at a time, so the busier a holder is, the more each serves.
func (ls *Lookups) request() {
	if len(ls.asked) > 0 || len(ls.waiting) == 0 {
		return
	}
	type character struct {
		player     string
		entity     uint64
		needsProof bool
	}
	lookup := &pb.Lookup{}
	places := map[character]int{}
	var later []seeker
	for _, s := range ls.waiting {
		if !s.isCurrent() {
			continue
		}
		p := s.parcel.Parcel
		// Any other addressee may be no character, so it is for a search to prove it gone.
		key := character{player: p.Address.GetKey(), entity: p.To, needsProof: namesPlayer(p) || asksPresence(p)}
		place, listed := places[key]
		if !listed && len(places) == maxSought {
			later = append(later, s)
			continue
		}
		if !listed {
			place = len(places)
			places[key] = place
			lookup.Sought = append(lookup.Sought, &pb.Sought{Player: key.player, Entity: key.entity, NeedsProof: key.needsProof})
		}
		if s.delivery.tries >= overdueTries {
			lookup.Sought[place].Overdue = true
		}
		s.place = place
		ls.asked = append(ls.asked, s)
	}
	ls.waiting = later
	if len(ls.asked) > 0 {
		ls.holder.effects.Lookup = lookup
	}
}

// LookedUp takes the result of the lookup in Effects. It is empty if the lookup failed.
func (ls *Lookups) LookedUp(result *pb.LookupResult) {
	h := ls.holder
	asked := ls.asked
	ls.asked = nil
	h.Budget.BeginPart()
	for _, s := range asked {
		h.Pace.Item()
		s.delivery.wantsSighting = false
		if r := s.parcel; s.isCurrent() && !r.Frozen && !r.MovePending && s.place < len(result.Sightings) {
			ls.follow(r, result.Sightings[s.place])
		}
	}
	h.Parcels.DeliverNow()
}

// follow acts on a sighting of a parcel's addressee.
func (ls *Lookups) follow(r *Resident, seen *pb.Sighting) {
	h, p := ls.holder, r.Parcel
	switch {
	case seen.State == pb.Sighting_UNKNOWN:
	case seen.State == pb.Sighting_NO_CHARACTER && namesPlayer(p):
		r.delivery.unreachable = refusal.New(refusal.NotFound, "there is no player %q", p.Address.Key)
	case asksPresence(p):
		ls.answerPresence(r, seen)
	case seen.State == pb.Sighting_NO_CHARACTER:
		r.delivery.notInVault = true
	case seen.State == pb.Sighting_CARRIED:
		ls.leaveAsleep(r, refusal.New(refusal.Offline, "entity %d is carried by a player who is logged out, and cannot be woken", p.To))
	case seen.State == pb.Sighting_IN_ROOM:
		ls.noteAddressee(r, seen)
		if seen.Holder.GetArea() != h.ID {
			h.Parcels.send(r, seen.Holder)
		}
	case seen.State == pb.Sighting_UNBORN && isCommand(p):
		// Its first login is most likely taking it to a room, and a refusal would be final. Later it counts as no character.
		if r.delivery.tries >= requestTries {
			r.delivery.unreachable = refusal.New(refusal.NotFound, "player %q has never entered the world", seen.Player)
		}
	case seen.State == pb.Sighting_UNBORN:
		ls.noteAddressee(r, seen)
		ls.leaveAsleep(r, refusal.New(refusal.Offline, "player %s has never been in a room, and cannot be woken", seen.Player))
	case wakesAddressee(p):
		ls.noteAddressee(r, seen)
		h.Woken.bringTogether(r, seen)
	default:
		ls.noteAddressee(r, seen)
		ls.leaveAsleep(r, refusal.New(refusal.Offline, "player %s is logged out", seen.Player))
	}
}

// noteAddressee makes a parcel name both the player and their entity.
func (ls *Lookups) noteAddressee(r *Resident, seen *pb.Sighting) {
	if r.Parcel.To != 0 && namesPlayer(r.Parcel) {
		return
	}
	r.Parcel = proto.CloneOf(r.Parcel)
	r.Parcel.To = seen.Entity
	r.Parcel.Address = &pb.Address{Type: entity.PlayerType, Key: seen.Player}
	ls.holder.Journal.MarkUnsaved(r, entity.ChangedVolatile)
}

// leaveAsleep refuses a call to what is in the vault. Any other parcel goes to the mailbox.
func (ls *Lookups) leaveAsleep(r *Resident, why *refusal.Error) {
	if r.Parcel.Kind == pb.Parcel_CALL {
		r.delivery.unreachable = why
	} else {
		ls.holder.Parcels.send(r, &pb.Holder{Vault: migration.VaultOf(r.Parcel.To)})
	}
}

func (ls *Lookups) answerPresence(r *Resident, seen *pb.Sighting) {
	if seen.State == pb.Sighting_NO_CHARACTER || seen.State == pb.Sighting_CARRIED {
		r.delivery.unreachable = refusal.New(refusal.NotFound, "entity %d is no player's character", r.Parcel.To)
		return
	}
	// These are the fields of game.Presence. Strings and a bool always encode.
	answer, _ := json.Marshal(struct {
		Online bool   `json:"online"`
		Name   string `json:"name"`
		Room   string `json:"room"`
	}{seen.State == pb.Sighting_IN_ROOM, seen.Name, seen.Holder.GetRoom()})
	player := &pb.Sender{Id: seen.Entity, Type: entity.PlayerType, Owner: seen.Player, Player: true}
	ls.holder.Calls.reply(r, r.Parcel, &pb.Parcel{From: player, Answer: answer})
}
