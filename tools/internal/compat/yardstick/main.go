// Yardstick plays the stock game with seeded players, and prints a digest of each run. A change that
// is not meant to alter the simulation must leave them as they are:
//
//	go run ./tools/internal/compat/yardstick > before   # and again after the change
//
// A digest covers what a game or a client can observe, on every tick: each entity's place, motion,
// traits, records and timers, and each answer and event. It is not a test, since it changes with any rule.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/arena"
)

const (
	seeds   = 3
	players = 8
	// ticks is a minute of play, which is enough for a silent player's grace to run out.
	ticks      = 3600
	crashEvery = 1100
)

var types = []string{"player", "scene", "scoreboard", "item", "projectile", "spruce-tree", "deer", "villager", "guard", "wolf", "well"}

func main() {
	for _, cut := range []int{0, 1, 2, 4} {
		for seed := range uint64(seeds) {
			r, err := play(cut, seed)
			if err != nil {
				log.Fatalf("cut %d, seed %d: %v", cut, seed, err)
			}
			fmt.Printf("cut %d seed %d: %016x after %d answers, %d refusals and %d events\n", cut, seed, r.digest.Sum64(), r.answers, r.refusals, r.events)
		}
	}
}

// run is one seeded game.
type run struct {
	world   *lockstep.World
	random  *rand.Rand
	digest  *xxhash.Digest
	players []*lockstep.Player
	pending []*lockstep.Pending

	answers, refusals, events int
}

func play(cut int, seed uint64) (*run, error) {
	world, err := lockstep.New(lockstep.Config{Game: entity.RulesOf(arena.New()), World: arena.World(), Cut: cut})
	if err != nil {
		return nil, err
	}
	defer world.Close()
	r := &run{world: world, random: rand.New(rand.NewPCG(seed, 0)), digest: xxhash.New()}
	for i := range players {
		p, err := world.Player(fmt.Sprint("player", i))
		if err != nil {
			return nil, err
		}
		if err := p.Join(nil); err != nil {
			return nil, err
		}
		r.players = append(r.players, p)
	}
	for tick := 1; tick <= ticks; tick++ {
		for _, p := range r.players {
			r.act(p)
		}
		world.Step()
		if tick%crashEvery == 0 {
			if err := world.Crash(); err != nil {
				return nil, err
			}
		}
		r.observeEntities()
		r.observeClients()
	}
	if failures := world.TakeFailures(); len(failures) > 0 {
		return nil, failures[0]
	}
	return r, nil
}

func (r *run) note(values ...any) { fmt.Fprintln(r.digest, values...) }

func (r *run) observeEntities() {
	for _, scene := range []string{"overworld", "home", "dungeon"} {
		rooms := r.world.Rooms(scene)
		r.note(scene, len(rooms))
		// Room ids are arbitrary, so rooms are summed, which leaves their order out.
		var sum uint64
		for _, room := range rooms {
			sum += r.digestOfRoom(room.Id)
		}
		r.note(sum)
	}
}

func (r *run) digestOfRoom(room string) uint64 {
	digest := xxhash.New()
	for _, name := range types {
		for _, e := range r.world.OfTypeIn(room, name) {
			_, area := r.world.Find(e.ID)
			fmt.Fprintln(digest, e.ID, e.Generation, area, e.Owner, e.Motion)
			traits, records := e.FieldsSince(0, nil)
			for _, trait := range traits {
				fmt.Fprintf(digest, "%s=%s\n", trait.Name, trait.Value)
			}
			for _, record := range records {
				for _, row := range record.Rows {
					fmt.Fprintf(digest, "%s/%s=%s\n", record.Name, row.Key, row.Value)
				}
			}
			for _, timer := range e.Timers {
				fmt.Fprintln(digest, timer.Name, timer.DueUnixMs)
			}
		}
	}
	return digest.Sum64()
}

func (r *run) observeClients() {
	var waiting []*lockstep.Pending
	for _, request := range r.pending {
		response := request.Response
		if response == nil {
			waiting = append(waiting, request)
			continue
		}
		r.answers++
		if response.Error != "" {
			r.refusals++
		}
		r.note(response.Id, response.Error, string(response.Data))
	}
	r.pending = waiting
	for _, p := range r.players {
		for _, event := range p.TakeEvents() {
			r.events++
			r.note(p.ID, event.Name, string(event.Data))
		}
	}
}
