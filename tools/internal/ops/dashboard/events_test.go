package dashboard

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/schemas"
)

func TestANameCannotReorderItsEvent(t *testing.T) {
	for name, want := range map[string]string{"Ada": "Ada left", "\u2069\u202eAda": "Ada left", "Bo علی": "\u2068Bo علی\u2069 left", "\u200b": "id left"} {
		got := newState("w", time.Time{}).describe(&schemas.SessionEvent{Kind: "leave", Player: "id", Name: name})
		if got.Text != want {
			t.Errorf("%+q gave %+q, want %+q", name, got.Text, want)
		}
	}
}
