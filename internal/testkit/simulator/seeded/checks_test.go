package seeded

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
)

// The guarantees that a run can find broken.
var (
	errCensus  = errors.New("duplicate or loss")
	errOverlap = errors.New("overlapping claims were granted")
	errGivenUp = errors.New("an entity that exists was called gone")
	errRequest = errors.New("a request did not take effect exactly once")
	errNotes   = errors.New("plain messages were not applied once and in order")
)

// checkStore runs after every write that can change what is owned.
func (r *run) checkStore() {
	r.census.count()
	r.fail(r.checkKeyed())
	r.fail(r.checkEntities())
	r.fail(r.checkAddressees())
	r.fail(r.checkCalls())
	r.fail(r.checkCoins())
	r.fail(r.checkGuildsAndMail())
	r.fail(r.checkVolumes())
}

// checkEntities finds an entity with two owners, or a player or robot with none.
func (r *run) checkEntities() error {
	owned := r.census.owned
	for i := 1; i < len(owned); i++ {
		if owned[i].ID == owned[i-1].ID {
			return fmt.Errorf("%w: %s %d has two owners", errCensus, owned[i].Type, owned[i].ID)
		}
	}
	for _, kind := range []string{playerType, robotType} {
		for _, id := range r.census.everSeen[kind] {
			if r.census.find(id) == nil {
				return fmt.Errorf("%w: %s %d has no owner", errCensus, kind, id)
			}
		}
	}
	return nil
}

// checkCoins wants each coin that was ever stored in exactly one place. Since gifts and calls carry coins, this
// also shows that each takes effect once, on its addressee or else on its sender.
func (r *run) checkCoins() error {
	var copies [len(r.minted)]int
	for _, e := range r.census.owned {
		for _, coin := range []byte(e.coins) {
			copies[coin]++
			r.minted[coin] = true
		}
	}
	for coin, minted := range r.minted {
		if minted && copies[coin] != 1 {
			return fmt.Errorf("%w: coin %c exists %d times", errCensus, coin, copies[coin])
		}
	}
	return nil
}

// checkAddressees finds an entity that exists although a message or a request has given it up.
func (r *run) checkAddressees() error {
	for _, e := range r.census.owned {
		if e.Parcel.GetReason().GetCode() == refusal.NotFound && e.Parcel.Kind == pb.Parcel_RETURNED {
			r.calledGone[e.Parcel.From.GetId()] = "a durable message"
		}
	}
	for _, e := range r.census.owned {
		if by := r.calledGone[e.ID]; by != "" {
			return fmt.Errorf("%w: %s %d, by %s", errGivenUp, e.Type, e.ID, by)
		}
	}
	return nil
}

// checkVolumes finds two entities that have both won the same place.
func (r *run) checkVolumes() error {
	var winners []*stored
	for _, e := range r.census.owned {
		// An entity that leaves its room gives its volume up.
		if e.Volume == nil || e.Claim.GetOutcome() != nil || e.room != mainRoom || e.owner.at.Room != mainRoom {
			continue
		}
		for _, other := range winners {
			if e.Volume.Overlaps(*other.Volume) && claimant(e.stored) != claimant(other) {
				return fmt.Errorf("%w: to %s %d and %s %d, at %v", errOverlap, other.Type, other.ID, e.Type, e.ID, *e.Volume)
			}
		}
		winners = append(winners, e.stored)
	}
	return nil
}

// claimant is the entity itself, or the one for which a marker holds a volume.
func claimant(e *stored) uint64 { return cmp.Or(e.Claim.GetMarkerFor(), e.ID) }

// checkRequests wants every request of a player's that was acknowledged in the stored character, and none in it twice.
func (r *run) checkRequests(p *player) error {
	if len(p.acknowledged) == 0 {
		return nil
	}
	character := r.census.find(p.entity)
	if character == nil {
		return fmt.Errorf("%w: %s has answers, but no character", errRequest, p.name)
	}
	done := listIn[int](character, doneTrait)
	for _, serial := range p.acknowledged {
		if !slices.Contains(done, serial) {
			return fmt.Errorf("%w: request %d of %s was acknowledged, but only %v are stored", errRequest, serial, p.name, done)
		}
	}
	for _, serial := range p.refused {
		if slices.Contains(done, serial) {
			return fmt.Errorf("%w: request %d of %s was refused as storage_full, and has taken effect", errRequest, serial, p.name)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(done)))) != len(done) {
		return fmt.Errorf("%w: the requests of %s took effect as %v", errRequest, p.name, done)
	}
	return nil
}

// notes follows the numbered plain messages between robots. They are promised to arrive only while hosts live.
type notes struct {
	sent, applied map[noteRoute]int
	disorder      error
}

type noteRoute struct{ from, to game.ID }

func (n *notes) send(from, to game.ID) (number int) {
	n.sent[noteRoute{from, to}]++
	return n.sent[noteRoute{from, to}]
}

func (n *notes) received(from, to game.ID, number int) {
	route := noteRoute{from, to}
	if last := n.applied[route]; number != last+1 && n.disorder == nil {
		n.disorder = fmt.Errorf("%w: from %d to %d, number %d followed %d", errNotes, from, to, number, last)
	}
	n.applied[route] = number
}

// check is for a world that has settled.
func (n *notes) check() error {
	if n.disorder == nil && !maps.Equal(n.sent, n.applied) {
		return fmt.Errorf("%w: %v were sent, and %v applied", errNotes, n.sent, n.applied)
	}
	return n.disorder
}
