package arena

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
)

func TestAnEarlierNameIsShownNowhereAfterALogin(t *testing.T) {
	const earlier = "ada@example.com"
	r := open(t, 2)
	ada := r.player("Ada", at(5, 5))
	r.Do(ada.ID(), func(c *game.Context) {
		r.name.Set(c, earlier)
		r.scoreboard.report(c, kill{Victim: contestant{c.Owner(), earlier}})
	})
	r.Until(func() bool { return r.scores()["Ada"].Name == earlier })
	r.settle()
	ada.Leave()

	ada = r.Join("Ada")
	r.settle()
	if name, score := r.name.Get(ada.Entity()), r.scores()["Ada"]; name != "Ada" || score != (Score{Name: "Ada", Deaths: 1}) {
		t.Errorf("the player is called %q, and has the score %+v", name, score)
	}
}
