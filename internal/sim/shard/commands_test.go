package shard

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
)

// newCommandRig has banks that take the command "add", which refuses to go below zero.
func newCommandRig(t *testing.T) *rig {
	r := newRig(t)
	game.OnCommand(r.bank, "add", func(c *game.Context, in struct{ Coins, Unused int }) (int, error) {
		if r.coins.Get(c)+in.Coins < 0 {
			return 0, game.Refuse("cannot_afford", "too few")
		}
		r.coins.Set(c, r.coins.Get(c)+in.Coins)
		return r.coins.Get(c), nil
	})
	return r
}

func add(key, data string) *pb.Command {
	return &pb.Command{Name: "add", IdempotencyKey: key, Address: bank("a"), Data: []byte(data)}
}

func (r *rig) send(command *pb.Command) {
	r.Call(&pb.HolderCall{Kind: &pb.HolderCall_Command{Command: command}}, "")
}

// wantOutcome sends a command, and compares its answer or its refusal's code.
func (r *rig) wantOutcome(command *pb.Command, want string) {
	r.Helper()
	r.send(command)
	r.serve()
	r.run(time.Second)
	if len(r.answers) != 1 {
		r.Fatalf("got %d answers", len(r.answers))
	}
	answer := r.answers[0].Answer
	r.answers = nil
	if got := answer.Refusal + string(answer.Outcome.GetAnswer()) + answer.Outcome.GetRefusal().GetCode(); got != want {
		r.Fatalf("got {%v}, want %s", answer, want)
	}
}

func TestACommandTakesEffectOnceForItsKey(t *testing.T) {
	r := newCommandRig(t)
	r.send(add("k", `{"Coins":5,"Unused":1}`))
	r.send(add("k", `{"Coins":5,"Unused":1}`))
	r.serve()
	if len(r.answers) != 2 {
		t.Fatalf("%d of two senders were answered", len(r.answers))
	}
	r.answers = nil
	r.wantOutcome(add("other", `{"Coins":1}`), "6")
	r.run(2 * idle)
	r.failOver()
	r.wantOutcome(add("k", ` { "Unused": 1, "Coins": 5 }`), "5")
	r.wantOutcome(add("k", `{"Coins":6,"Unused":1}`), refusal.KeyReused)
	elsewhere := add("k", `{"Coins":5,"Unused":1}`)
	elsewhere.Address = bank("b")
	r.wantOutcome(elsewhere, refusal.KeyReused)
	r.wantCoins("a", 6)
}

func TestTheGamesRefusalIsRememberedAndAMistakeIsNot(t *testing.T) {
	r := newCommandRig(t)
	r.wantOutcome(add("k", `{"Coins":-5}`), "cannot_afford")
	r.call("a", "add", 10)
	r.wantOutcome(add("k", `{"Coins":-5}`), "cannot_afford")
	r.wantOutcome(add("typo", `{"Coin":5}`), refusal.Invalid)
	r.wantOutcome(&pb.Command{Name: "close", IdempotencyKey: "free", Address: bank("a")}, refusal.NoHandler)
	r.wantOutcome(&pb.Command{Name: "add", IdempotencyKey: "free", Address: &pb.Address{Type: entity.ReceiptsType, Key: "1"}}, refusal.NotFound)
	r.wantOutcome(add("free", `{"Coins":1}`), "11")
}

func TestAKeyIsFreedOnlyIfNoHookTookEffect(t *testing.T) {
	r := newRig(t)
	why := game.Refuse(refusal.Unavailable, "not now")
	fails := game.NewCall[int, int](r.game, "fails").On(r.bank, func(*game.Context, game.Sender, int) (int, error) { return 0, why })
	game.OnCommand(r.bank, "add", func(c *game.Context, passes bool) (int, error) {
		r.coins.Set(c, r.coins.Get(c)+1)
		if passes {
			return fails.Pass(c, r.bank.Key("b"), 0)
		}
		return r.coins.Get(c), why
	})
	r.wantOutcome(add("plain", "false"), refusal.Unavailable)
	r.wantOutcome(add("passed", "true"), refusal.Failed)
	why = errors.Join()
	r.wantOutcome(add("passed", "true"), refusal.Failed)
	r.wantOutcome(add("plain", "false"), "2")
}

func TestReceiptsAreCappedAndExpireAfterAWeek(t *testing.T) {
	r := newCommandRig(t)
	capped := func(key int) *pb.Command {
		command := add(strconv.Itoa(key), `{"Coins":1}`)
		command.MaxReceipts = 3
		return command
	}
	for key := 1; key <= 3; key++ {
		r.wantOutcome(capped(key), strconv.Itoa(key))
	}
	r.run(receiptLife - time.Minute)
	r.failOver()
	r.wantOutcome(capped(4), refusal.ReceiptsFull)
	r.wantOutcome(capped(2), "2")
	r.run(expirySlack + time.Hour)
	r.shelf.expireBlanks()
	if len(r.shelf.places) != 1 {
		t.Fatalf("the shelf holds %d entities, and should have only the bank", len(r.shelf.places))
	}
	r.wantOutcome(capped(4), "4")
}
