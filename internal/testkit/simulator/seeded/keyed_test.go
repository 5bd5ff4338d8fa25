package seeded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/pkg/client"
)

// The guarantees of keyed entities and calls that a run can find broken.
var (
	errTwoCopies = errors.New("a keyed entity has a second copy")
	errCall      = errors.New("a call does not have exactly one outcome")
	errTimer     = errors.New("a keyed entity's timer is lost")
)

// shelved is what a place on the shelf holds, unless that is a blank.
type shelved struct {
	*stored
	// awake is set while a shard's journal has an entity of that address, which is then the one that counts.
	awake bool
}

// theShelf owns the entities that rest.
var theShelf = &holding{at: &pb.Holder{}}

// placeChanged reads the place itself, since a broken rule may acknowledge a write that it has left out.
func (c *census) placeChanged(name string) {
	address := entity.FormatAddress(must(shelf.ParseName(name)))
	// A place whose blank has expired is not found, and has no data either.
	place, _ := c.run.Storage.Direct.Shelf.Get(direct, name)
	before := c.shelf[address]
	if encoded := must(shelf.Unwrap(place.Data)); encoded != nil {
		c.shelf[address] = &shelved{stored: c.decode([][]byte{encoded}, "")[0], awake: before == nil || before.awake}
	} else if before != nil {
		delete(c.shelf, address)
		c.blanked[address] = true
		c.run.reach("a stored " + before.Type + " emptied")
	}
}

// countResting adds the entities on the shelf to those that journals have.
func (c *census) countResting() {
	awake := map[string]bool{}
	for _, e := range c.owned {
		if e.Keyed != nil {
			awake[e.address] = true
		}
	}
	for address, place := range c.shelf {
		if place.awake != awake[address] {
			place.awake = awake[address]
			c.noteRestOrWake(place)
		}
		if !place.awake {
			c.owned = append(c.owned, possession{place.stored, theShelf})
		}
	}
}

func (c *census) noteRestOrWake(place *shelved) {
	switch {
	case place.Type != chestType && place.Type != bankType:
	case place.awake:
		c.run.reach("wake")
	case len(place.Timers) > 0:
		c.run.reach("rest with a timer")
	case c.blanked[place.address]:
		c.run.reach("rest after being made again")
	}
}

func offerIn(p *pb.Parcel) (o offer) {
	must(0, json.Unmarshal(p.Data, &o))
	return o
}

// coinsInTrade returns the coin that a call offers, or that its reply brings back.
func coinsInTrade(p *pb.Parcel) (coin string) {
	if p.Kind == pb.Parcel_CALL || p.Reason != nil {
		return offerIn(p).Coin
	}
	must(0, json.Unmarshal(p.Answer, &coin))
	return coin
}

// callsIn returns the numbers of the calls that a parcel has yet to bring an outcome, or whose outcome an entity has heard.
func callsIn(e *stored) []int {
	numbers := listIn[int](e, heardTrait)
	for p := e.Parcel; p.GetName() == tradeCall; p = p.Waiting {
		if number := offerIn(p).Number; number != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// checkKeyed wants one entity at each address. What the shelf has of one that is awake must be the same entity.
func (r *run) checkKeyed() error {
	seen := map[string]bool{}
	for _, e := range r.census.owned {
		if e.Keyed == nil {
			continue
		}
		if seen[e.address] {
			return fmt.Errorf("%w: %s is awake twice", errTwoCopies, e.address)
		}
		seen[e.address] = true
		if place := r.census.shelf[e.address]; place != nil && place.ID != e.ID {
			return fmt.Errorf("%w: %s is awake as %d, and on the shelf as %d", errTwoCopies, e.address, e.ID, place.ID)
		}
		if armed := e.Trait(armedTrait); armed != nil && string(armed.Value) == "true" && len(e.Timers) == 0 {
			return fmt.Errorf("%w: %s waits for one that it does not have", errTimer, e.address)
		}
	}
	return nil
}

// checkCalls wants each call that was ever stored either under way once, or heard of once by its caller.
func (r *run) checkCalls() error {
	copies := make([]int, len(r.callsMade))
	for _, e := range r.census.owned {
		for _, number := range e.calls {
			copies[number-1]++
			r.callsMade[number-1] = true
		}
	}
	for i, wasStored := range r.callsMade {
		if wasStored && copies[i] != 1 {
			return fmt.Errorf("%w: call %d is under way or heard of %d times", errCall, i+1, copies[i])
		}
	}
	return nil
}

// trade makes a request that is passed on to a keyed entity. The character must have heard the outcome before the client does.
func (p *player) trade(ctx context.Context, c *client.Client) error {
	r := p.run
	number := r.newCallNumber()
	err := c.Call(ctx, tradeCall, number, nil)
	if err != nil && refusal.Code(err) != "closed" {
		return err
	}
	r.reach("request passed on")
	if !slices.Contains(r.census.find(p.entity).calls, number) {
		r.fail(fmt.Errorf("%w: %s was told that of call %d, which the stored character has not heard", errCall, p.name, number))
	}
	return err
}

// keyedEntitiesRest wants every timer to have rung, and the shards to have nothing of the game's but what they count on the shelf.
func (r *run) keyedEntitiesRest() error {
	for _, address := range slices.Sorted(maps.Keys(r.census.shelf)) {
		if place := r.census.shelf[address]; !place.awake && len(place.Timers) > 0 {
			return fmt.Errorf("%w: %s rests on %v, and it is %d", errTimer, address, place.Timers, r.Now().UnixMilli())
		}
	}
	var counted int64
	for _, shard := range r.Map(entity.ShardRoom).Areas {
		left := r.census.holdings[shard.Id]
		for _, e := range left.entities {
			if !keepsReceipts(e) {
				return fmt.Errorf("%s still has %v", shard.Id, left)
			}
			if r.census.shelf[e.address] != nil {
				counted++
			}
		}
		counted += must(saved.Replay(must(journal.Read(direct, r.Storage.Direct.Journal, shard.Id)).Payloads())).Last.Resting
	}
	if counted != int64(len(r.census.shelf)) {
		return fmt.Errorf("%w: the shards count %d resting entities, and the shelf has %d", errCensus, counted, len(r.census.shelf))
	}
	return nil
}
