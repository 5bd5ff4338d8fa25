package client

import (
	"errors"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

func TestAnAnswerIsNotTakenForThatOfAnotherRequestWithItsID(t *testing.T) {
	buy := func(what string) *schemas.Request {
		return &schemas.Request{Id: "1", Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: what}}}
	}
	c := &Client{life: t.Context(), options: Options{RequestTimeout: time.Hour}}
	wantRefused := func(when string) {
		t.Helper()
		if err := c.Send(buy("shield")).err; refusal.Code(err) != "id_reused" {
			t.Errorf("%s: got %v", when, err)
		}
	}
	first := c.Send(buy("sword"))
	first.sentAs = 1
	wantRefused("while the first waits")

	c.timeOut(first)
	if _, err := first.Wait(t.Context()); !errors.Is(err, ErrTimeout) {
		t.Fatal(err)
	}
	wantRefused("after the first timed out")

	repeat := c.Send(buy("sword"))
	c.answered(&schemas.Response{Id: "1"})
	if _, err := repeat.Wait(t.Context()); err != nil {
		t.Errorf("a repeat of the first: %v", err)
	}
}
