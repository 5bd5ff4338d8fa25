package gametest_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

type rankedPurse struct {
	Gold  int
	Level string
}

func ranked(old purse) rankedPurse { return rankedPurse{old.Gold, strconv.Itoa(old.Level)} }

func TestAnUpgradeReadsTraitsAndRowsUnderTheirOldType(t *testing.T) {
	w, chest := storeChest(t)
	h := newHoard[rankedPurse]()
	h.chest.Version(1, func(c *game.Context, _ uint32) {
		if old, ok := game.StoredTrait[purse](c, "purse"); ok {
			h.purse.Set(c, ranked(old))
		}
		for key, old := range game.StoredRows[purse](c, "bag") {
			h.bag.Set(c, key, ranked(old))
		}
	})
	w.Deploy(h.Game, nil)
	w.Crash()
	row, _ := h.bag.Get(get(t, w, chest), "a")
	want(t, "trait and row", []rankedPurse{h.purse.Get(get(t, w, chest)), row}, []rankedPurse{{5000, "700"}, {5000, "700"}})
}

func TestRemovedFieldsAreGoneForNeighboursToo(t *testing.T) {
	for name, test := range map[string]struct {
		declared bool
		want     string
	}{"declared": {true, `{"Gold":0,"Level":0} 0`}, "undeclared": {false, " 0"}} {
		t.Run(name, func(t *testing.T) {
			w, chest := storeChest(t)
			if !test.declared {
				g := game.New()
				g.Type("chest")
				w.Deploy(g, nil)
			}
			neighbour := w.Spawn("chest", at(-5, 0))
			w.Run(time.Second)
			remove := func(c *game.Context) {
				c.RemoveTrait("purse")
				c.RemoveRecord("bag")
			}
			w.Do(chest, func(c *game.Context) {
				remove(c)
				panic("a slip")
			})
			wantFailure(t, w, "a slip")
			wantChestIntact(t, w, chest)

			describe := func(e game.Entity) string {
				trait, _ := game.StoredTrait[json.RawMessage](e, "purse")
				rows := 0
				for range game.StoredRows[purse](e, "bag") {
					rows++
				}
				return fmt.Sprint(string(trait), " ", rows)
			}
			w.Do(chest, remove)
			w.Run(time.Second)
			w.Do(neighbour, func(c *game.Context) { want(t, "the ghost", describe(c.Nearby(20)[0]), test.want) })
			w.Crash()
			want(t, "after a crash", describe(get(t, w, chest)), test.want)
		})
	}
}

// newPostalGame is a build in which players are sent a T, and keep the last that they got.
func newPostalGame[T any]() (*game.Game, *game.Message[T], *game.Trait[string]) {
	g := game.New()
	got := game.NewTrait(g, "got", "")
	parcel := game.NewMessage[T](g, "parcel").On(g.Player().With(got), func(c *game.Context, _ game.Sender, data T) error {
		got.Set(c, got.Get(c)+fmt.Sprintf("%+v", data))
		return nil
	})
	return g, parcel, got
}

func TestAWaitingMessageWhoseTypeChangedIsKeptForAnUpgrade(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g, parcel, _ := newPostalGame[purse]()
		w := gametest.New(t, g, gametest.Options{Cut: cut})
		ann, bob := w.Join("ann"), w.Join("bob")
		bob.Leave()
		w.Do(ann.ID(), func(c *game.Context) { parcel.SendDurable(c, bob.ID(), purse{5000, 7}) })
		w.Run(3 * time.Second)

		g, _, _ = newPostalGame[rankedPurse]()
		w.Deploy(g, nil)
		w.Join("bob")
		w.Run(15 * time.Second)
		failures := fmt.Sprint(w.Failures())
		if !strings.Contains(failures, "the data of parcel no longer fits its type: Level must be a string") || strings.Contains(failures, "dropped") {
			t.Errorf("got failures %s", failures)
		}
		bob.Leave()

		g, upgraded, got := newPostalGame[rankedPurse]()
		game.UpgradeMessage(upgraded, func(int) rankedPurse { panic("no purse is a number") })
		game.UpgradeMessage(upgraded, ranked)
		w.Deploy(g, nil)
		w.Join("bob")
		w.Run(5 * time.Second)
		want(t, "Bob got", got.Get(bob.Entity()), "{Gold:5000 Level:7}")
	})
}

func TestAPlainMessagesHandlerTakesTheFieldsThatItKnows(t *testing.T) {
	g, _, got := newPostalGame[struct{ Gold int }]()
	w := gametest.New(t, g, gametest.Options{})
	ann := w.Join("ann")
	w.Do(ann.ID(), func(c *game.Context) { game.NewMessage[purse](g, "parcel").Send(c, c.ID(), purse{5, 7}) })
	w.Step(2)
	want(t, "Ann got", got.Get(ann.Entity()), "{Gold:5}")
}
