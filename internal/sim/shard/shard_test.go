package shard

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestAnEntityRestsAndWakesAsItWas(t *testing.T) {
	r := newRig(t)
	const key = "a.b > *\x00/é"
	r.call(key, "add", 5)
	r.run(2 * idle)
	r.wantAtRest(1)
	r.failOver()
	r.wantCoins(key, 5)
	before := r.shelf.sequence
	r.run(2 * idle)
	r.wantAtRest(1)
	if r.shelf.sequence != before {
		t.Error("an entity that was only read was written again")
	}
}

func TestAnEmptyEntityLeavesNothingStored(t *testing.T) {
	r := newRig(t)
	r.wantCoins("read", 0)
	r.call("spent", "add", 5)
	r.call("closed", "add", 5)
	r.run(2 * idle)
	r.wantAtRest(2)
	r.call("spent", "add", -5)
	r.call("closed", "close", 0)
	r.failOver()
	r.wantCoins("closed", 0)
	r.run(2 * idle)
	r.wantAtRest(0)
}

func TestSpendingASpawnHooksGiftDoesNotBringItAgain(t *testing.T) {
	r := newRig(t)
	r.bank.OnSpawn(func(c *game.Context) { r.coins.Set(c, 100) })
	r.call("a", "add", -100)
	r.run(2 * idle)
	r.wantCoins("a", 0)
	r.call("a", "close", 0)
	r.wantCoins("a", 100)
}

func TestAnEntityThatChangesWhileItIsWrittenStaysAwake(t *testing.T) {
	r := newRig(t)
	r.held = &[]*pb.Shelved{}
	r.call("a", "add", 1)
	r.run(2 * idle)
	r.call("a", "add", 1)
	r.run(2 * idle)
	first := (*r.held)[0]
	r.held = nil
	r.Shelved(r.put(first))
	r.serve()
	r.wantAtRest(1)
	r.wantCoins("a", 2)
}

func TestADeposedShardsWriteChangesNothing(t *testing.T) {
	for _, landsEarly := range []bool{true, false} {
		r := newRig(t)
		r.held = &[]*pb.Shelved{}
		r.call("a", "add", 7)
		r.run(2 * idle)
		late := (*r.held)[0]
		r.held = nil
		r.failOver()
		if landsEarly {
			if _, err := r.put(late); err != nil {
				t.Fatal(err)
			}
		}
		r.call("a", "add", -7)
		r.run(2 * idle)
		r.wantAtRest(0)
		if _, err := r.put(late); !errors.Is(err, store.ErrConflict) {
			t.Errorf("the late write gave %v", err)
		}
		r.wantCoins("a", 0)
	}
}

func TestAnEntityOutlivesTheBlankThatItWasMadeOn(t *testing.T) {
	r := newRig(t)
	r.call("a", "add", 3)
	r.shelf.expireBlanks()
	r.run(3 * idle)
	r.wantAtRest(1)
	r.wantCoins("a", 3)
}

func TestEveryTimerRingsOnceAndOnTimeThroughRestsAndFailovers(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	const banks = 1500
	for i := range banks {
		// A third are due at one moment, and the rest from a second to three years ahead.
		seconds := 5000
		if i%3 != 0 {
			seconds = 1 + random.IntN(1<<random.IntN(27)+1)
		}
		r.call(strconv.Itoa(i), "remind", seconds)
	}
	for wait := time.Second; wait < 1<<27*time.Second; wait *= 2 {
		r.run(wait)
		r.failOver()
		if awake := len(r.awake); wait == 16*time.Second && awake > banks/10 {
			t.Errorf("%d are awake", awake)
		}
		r.wantCoins(strconv.Itoa(random.IntN(banks)), 0)
	}
	for i := range banks {
		if late := r.rang[strconv.Itoa(i)]; len(late) != 1 || late[0] < 0 || late[0] > time.Second {
			t.Fatalf("timer %d rang %v late", i, late)
		}
	}
	r.run(2 * idle)
	r.wantAtRest(0)
}

func TestPagesOfAlarmsHaveAddressesOfTheirShard(t *testing.T) {
	r := newRig(t)
	for i := range 10 {
		r.call(strconv.Itoa(i), "remind", 100<<i)
	}
	r.Shards.Count = 8
	r.run(2 * idle)
	if len(r.alarms.pages) < 5 {
		t.Fatalf("there are %d pages", len(r.alarms.pages))
	}
	for _, p := range r.alarms.pages {
		if owner := entity.ShardOf(r.Shards, p.Address()).Area; owner != r.ID {
			t.Errorf("page %s belongs to %s", p.Keyed.Key, owner)
		}
	}
}

func TestAnEntityThatCannotBeReadHoldsUpNoOtherTimer(t *testing.T) {
	r := newRig(t)
	const banks = 3 * rowsPerPage
	for i := range banks {
		r.call(strconv.Itoa(i), "remind", 100)
	}
	r.run(10 * time.Second)
	last := strconv.Itoa(banks - 1)
	r.shelf.unreadable = shelf.Name(bank(last))
	r.run(100 * time.Second)
	if len(r.rang) != banks-1 {
		t.Errorf("%d of %d timers rang", len(r.rang), banks-1)
	}
	if answer := r.invoke(bank(last), "add", 0); answer.Refusal != refusal.Unavailable {
		t.Errorf("a call got {%v}", answer)
	}
	r.shelf.unreadable = ""
	r.run(10 * time.Second)
	if len(r.rang[last]) != 1 {
		t.Errorf("its own timer rang %d times", len(r.rang[last]))
	}
}

func TestACrowdedShardLetsEntitiesRestEarly(t *testing.T) {
	r := newRig(t)
	const banks = crowded + 1000
	for i := range banks {
		r.call(strconv.Itoa(i), "add", 1)
		if i%500 == 0 {
			r.run(time.Second / tickRate)
		}
	}
	if r.mostAwake > crowded+500 {
		t.Errorf("%d were awake at once", r.mostAwake)
	}
	r.run(2 * idle)
	r.wantAtRest(banks)
}

func TestAServiceCannotWakeWhatIsNoAddress(t *testing.T) {
	r := newRig(t)
	for words, address := range map[string]*pb.Address{
		"is empty": bank(""), "129 bytes": bank(strings.Repeat("k", 129)), "no keyed type": {Type: "player", Key: "a"},
	} {
		if answer := r.invoke(address, "add", 1); !strings.Contains(answer.Message, words) {
			t.Errorf("got {%v}, want %q", answer, words)
		}
	}
	if r.shelf.sequence != 0 {
		t.Error("the shelf was written")
	}
}
