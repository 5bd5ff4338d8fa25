package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

type answer struct {
	Status                int `json:"-"`
	PlayerID, ResumeToken string
	WebsocketURL          string
	Error, Message        string
	Token                 []byte
}

// post may be called from any goroutine.
func post(t *testing.T, w *worldtest.World, route, body string) (a answer) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.LoginURL+"/v1/"+route, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return a
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return a
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		t.Errorf("the answer to %q: %v", body, err)
	}
	a.Status = response.StatusCode
	return a
}

func resume(t *testing.T, w *worldtest.World, login answer) answer {
	t.Helper()
	return post(t, w, "resume", fmt.Sprintf(`{"resumeToken": %q}`, login.ResumeToken))
}

func TestConcurrentLoginsFillTheWorldExactly(t *testing.T) {
	t.Parallel()
	const limit, accounts = 5, 20
	for name, loginsEach := range map[string]int{"once each": 1, "several times each": 4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldtest.Start(t, valley(seats{world: limit, forest: 50, town: 50, hills: 50}))
			answers := make([]answer, accounts*loginsEach)
			var logins sync.WaitGroup
			for i := range answers {
				logins.Go(func() { answers[i] = post(t, w, "login", fmt.Sprintf(`{"name": "P%d"}`, i/loginsEach)) })
			}
			logins.Wait()
			admitted := map[string]bool{}
			for i, a := range answers {
				if a.Status == http.StatusOK {
					admitted[fmt.Sprint("P", i/loginsEach)] = true
				} else if a.Error != refusal.WorldFull || !strings.Contains(a.Message, fmt.Sprint(limit)) {
					t.Errorf("a refusal does not name the limit: %+v", a)
				}
			}
			if len(admitted) != limit {
				t.Fatalf("%d accounts were admitted to a world of %d", len(admitted), limit)
			}

			var last *worldtest.Player
			for name := range admitted {
				last = w.Join(name)
			}
			_, err := w.Connect(client.Options{Name: "Late"})
			wantRefusal(t, err, refusal.WorldFull)
			last.LogOut()
			w.Await(func() error {
				_, err := w.Connect(client.Options{Name: "Late"})
				return err
			})
			w.Audit(limit + 1)
		})
	}
}
