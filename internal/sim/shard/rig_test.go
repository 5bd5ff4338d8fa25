package shard

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/game"
)

const (
	tickRate = 10
	idle     = 3 * time.Second
	opened   = 1_800_000_000_000
)

// testShelf keeps its blanks until a test lets them expire.
type testShelf struct {
	store.Shelf
	places   map[string]store.Message
	sequence uint64
	// unreadable is a name whose reads fail.
	unreadable string
}

func (s *testShelf) Get(_ context.Context, name string) (store.Message, error) {
	if name == s.unreadable {
		return store.Message{}, store.ErrNewerFormat
	}
	if m, found := s.places[name]; found {
		return m, nil
	}
	return store.Message{}, store.ErrNotFound
}

func (s *testShelf) Peek(ctx context.Context, name string) (store.Message, error) {
	return s.Get(ctx, name)
}

func (s *testShelf) Swap(_ context.Context, name string, data []byte, expected uint64) (uint64, error) {
	if s.places[name].Sequence != expected {
		return 0, store.ErrConflict
	}
	s.sequence++
	s.places[name] = store.Message{Sequence: s.sequence, Data: data}
	return s.sequence, nil
}

func (s *testShelf) expireBlanks() {
	for name, m := range s.places {
		if len(m.Data) == 0 {
			delete(s.places, name)
		}
	}
}

// rig hosts a world's only shard. Its banks hold coins, and note when their timers ring.
type rig struct {
	*testing.T
	*Shard
	game    *game.Game
	bank    *game.Type
	coins   *game.Trait[int]
	shelf   testShelf
	journal [][]byte
	lastID  uint64
	// held, if not nil, takes the puts in place of the shelf.
	held *[]*pb.Shelved
	// rang holds how late each key's timer rang.
	rang      map[string][]time.Duration
	answers   []holder.Answer
	mostAwake int
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, game: game.New(), journal: [][]byte{saved.Genesis(nil)}, rang: map[string][]time.Duration{}}
	r.shelf.places = map[string]store.Message{}
	r.coins = game.NewTrait(r.game, "coins", 0)
	due := game.NewTrait(r.game, "due", int64(0))
	r.bank = r.game.Type("bank", r.coins, due).Keyed()
	game.NewCall[int, int](r.game, "add").On(r.bank, func(c *game.Context, _ game.Sender, n int) (int, error) {
		r.coins.Set(c, r.coins.Get(c)+n)
		return r.coins.Get(c), nil
	})
	game.NewCall[int, int](r.game, "close").On(r.bank, func(c *game.Context, _ game.Sender, _ int) (int, error) {
		c.Remove()
		return 0, nil
	})
	game.NewCall[int, int](r.game, "remind").On(r.bank, func(c *game.Context, _ game.Sender, seconds int) (int, error) {
		wait := time.Duration(seconds) * time.Second
		due.Set(c, c.Now().Add(wait).UnixMilli())
		c.After("reminder", wait)
		return 0, nil
	})
	r.bank.OnTimer("reminder", func(c *game.Context) {
		r.rang[c.Key()] = append(r.rang[c.Key()], c.Now().Sub(time.UnixMilli(due.Get(c))))
		due.Set(c, 0)
	})
	r.restore(1, 1)
	return r
}

// failOver loses all that the journal does not have.
func (r *rig) failOver() { r.restore(r.Epoch+1, r.Clock.Tick) }

func (r *rig) restore(epoch, tick uint64) {
	config := holder.Config{ID: entity.ShardID(0), Epoch: epoch, NewID: func() uint64 {
		r.lastID++
		return r.lastID
	}}
	setting := holder.Setting{Room: entity.ShardRoom, Rules: entity.RulesOf(r.game), TickRate: tickRate, OpenedUnixMs: opened}
	r.Shard = New(config, setting, &pb.Shards{Count: 1, IdleMs: uint32(idle.Milliseconds())}, tick)
	if _, err := r.Load(r.journal); err != nil {
		r.Fatal(err)
	}
	r.Start()
}

// serve carries out all that the shard asks for.
func (r *rig) serve() {
	for busy := true; busy; {
		entry, checkpoint := r.Journal.NextEntry()
		if checkpoint {
			r.journal = nil
		}
		if entry != nil {
			r.journal = append(r.journal, entry)
			r.Journal.Appended()
		}
		effects, onShelf := r.TakeEffects(), r.TakeShelfEffects()
		r.answers = append(r.answers, effects.Answers...)
		for _, failure := range effects.Failures {
			r.Errorf("a hook failed: %+v", failure)
		}
		for _, address := range onShelf.Touches {
			found, err := shelf.Touch(r.Context(), &r.shelf, address)
			if err != nil {
				found = &pb.Shelved{Address: address}
			}
			r.Touched(found, err)
		}
		for _, put := range onShelf.Puts {
			if r.held != nil {
				*r.held = append(*r.held, put)
			} else {
				r.Shelved(r.put(put))
			}
		}
		r.mostAwake = max(r.mostAwake, len(r.awake))
		busy = entry != nil || len(onShelf.Touches)+len(onShelf.Puts) > 0
	}
}

func (r *rig) put(put *pb.Shelved) (*pb.Shelved, error) {
	sequence, err := shelf.Put(r.Context(), &r.shelf, put)
	return &pb.Shelved{Address: put.Address, Sequence: sequence}, err
}

// run lets time pass. Like a host, it gives an idle shard no ticks until its next chore or timer.
func (r *rig) run(length time.Duration) {
	for end := r.Clock.Tick + uint64(length*tickRate/time.Second); r.Clock.Tick < end; {
		next := r.Clock.Tick + 1
		if r.Idle() {
			wakeAt := r.NextChore()
			if timer, found := r.Timers.NextDue(); found {
				wakeAt = min(wakeAt, timer)
			}
			next = min(end, uint64((wakeAt-opened)/(1000/tickRate)))
		}
		r.Tick(next)
		r.serve()
	}
}

func (r *rig) invoke(address *pb.Address, name string, n int) *pb.HolderAnswer {
	data, _ := json.Marshal(n)
	r.Call(&pb.HolderCall{Kind: &pb.HolderCall_Invoke{Invoke: &pb.Invoke{Address: address, Name: name, Data: data}}}, "")
	r.serve()
	answer := r.answers[0].Answer
	r.answers = nil
	return answer
}

func bank(key string) *pb.Address { return &pb.Address{Type: "bank", Key: key} }

func (r *rig) call(key, name string, n int) (sum int) {
	r.Helper()
	answer := r.invoke(bank(key), name, n)
	if err := json.Unmarshal(answer.Data, &sum); err != nil {
		r.Fatalf("%s: got {%v}", name, answer)
	}
	return sum
}

func (r *rig) wantCoins(key string, want int) {
	r.Helper()
	if got := r.call(key, "add", 0); got != want {
		r.Fatalf("%s has %d coins, want %d", key, got, want)
	}
}

// wantAtRest checks that nothing is awake, and that the shelf and the balance agree.
func (r *rig) wantAtRest(entities int) {
	r.Helper()
	r.shelf.expireBlanks()
	if len(r.Residents()) != 0 || len(r.shelf.places) != entities || r.Balance != int64(entities) || !r.Idle() {
		r.Fatalf("%d are awake, %d rest and the balance is %d; want 0, %d and %[4]d", len(r.Residents()), len(r.shelf.places), r.Balance, entities)
	}
}
