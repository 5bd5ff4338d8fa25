package gametest_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/schemas"
)

// shop is a world in which Ann, and a till, each add up what they are told to earn.
type shop struct {
	*gametest.World
	ann  *gametest.Player
	till game.ID
}

func newShop(t *testing.T, cut int) *shop {
	g := game.New()
	coins := game.NewTrait(g, "coins", 0)
	for _, kind := range []*game.Type{g.Player().With(coins), g.Type("till", coins)} {
		game.OnEntityRequest(kind, "earn", func(c *game.Context, _ game.Sender, in struct{ Coins, Tip int }) (int, error) {
			add(c, coins, in.Coins+in.Tip)
			return coins.Get(c), nil
		})
	}
	w := open(t, g, cut)
	return &shop{w, w.Join("ann"), w.Spawn("till", at(-10, -10))}
}

// earn sends a request under an id of the test's choosing. The result waits for the total, or the refusal's code.
func (s *shop) earn(id string, to game.ID, data string) func() string {
	client, _ := s.Lockstep().Player("ann")
	request := &schemas.Request{Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "earn", Entity: uint64(to), Data: []byte(data)}}}
	pending := client.Request(request)
	request.Id = id
	return func() string {
		s.Until(func() bool { return pending.Response != nil })
		return fmt.Sprint(pending.Response.Id, ": ", cmp.Or(pending.Response.Error, string(pending.Response.Data)))
	}
}

func TestIdsMayBeCountedFromOneAtEachLogin(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		s := newShop(t, cut)
		want(t, "first login", s.earn("1", s.till, `{"coins": 5}`)(), "1: 5")
		s.Join("ann")
		want(t, "another content", s.earn("1", s.till, `{"coins": 7}`)(), "1: 12")
		s.ann.Leave()
		s.Join("ann")
		want(t, "the same content", s.earn("1", s.till, `{"coins": 7}`)(), "1: 19")
		s.ann.Drop()
		s.Crash()
		want(t, "resume", s.ann.Resume(), nil)
		want(t, "a resend after a resume", s.earn("1", s.till, `{"coins": 7}`)(), "1: 19")
	})
}

func TestAnIdWithAnotherContentIsNeverAnsweredAsDone(t *testing.T) {
	s := newShop(t, 1)
	want(t, "first", s.earn("kq-1", 0, `{"coins": 4, "tip": 1}`)(), "kq-1: 5")
	want(t, "another content", s.earn("kq-1", 0, `{"coins": 7}`)(), "kq-1: id_reused")
	want(t, "another entity", s.earn("kq-1", s.till, `{"coins": 4, "tip": 1}`)(), "kq-1: id_reused")
	want(t, "another spelling", s.earn("kq-1", 0, `{"tip":1.0,"coins":4}`)(), "kq-1: 5")
	s.ann.Leave()
	s.Join("ann")
	want(t, "another content in a later login", s.earn("kq-1", 0, `{"coins": 7}`)(), "kq-1: 12")
	s.Join("ann")
	want(t, "a repeat in a later login", s.earn("kq-1", 0, `{"coins": 4, "tip": 1}`)(), "kq-1: 5")
}

func TestALateAnswerIsNotTakenForAnotherRequests(t *testing.T) {
	s := newShop(t, 4)
	first, second := s.earn("1", s.till, `{"coins": 5}`), s.earn("1", 0, `{"coins": 7}`)
	s.Step(1)
	want(t, "resume", s.ann.Resume(), nil)
	want(t, "answers", []string{first(), second()}, []string{"1: 5", "1: id_reused"})
}
