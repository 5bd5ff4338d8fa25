package scenarios

import (
	"net/http"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAResumeTokenExpiresWithItsLogin(t *testing.T) {
	t.Parallel()
	options := valley(seats{world: 1, forest: 1, town: 1, hills: 1})
	options.Grace = time.Second
	w := worldtest.Start(t, options)
	lapsed := post(t, w, "login", `{"name": "Ada"}`)
	w.Await(func() error {
		return worldtest.Unless(post(t, w, "login", `{"name": "Bo"}`).Status == http.StatusOK, "the world's one place is still taken")
	})
	if got := resume(t, w, lapsed); got.Error != "session_expired" {
		t.Errorf("resuming gave %+v", got)
	}
}
