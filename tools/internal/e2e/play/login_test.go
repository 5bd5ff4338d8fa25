package play

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

type answer struct {
	Status                int `json:"-"`
	PlayerID, ResumeToken string
	WebsocketURL          string
	Error, Message        string
	Token                 []byte
}

// post may be called from any goroutine.
func post(t testing.TB, w *worldtest.World, route, body string) (a answer) {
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

func TestAResumeNeverDisplacesANewerLogin(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	old := post(t, w, "login", `{"name": "Ada"}`)
	if got := resume(t, w, old); got.Status != http.StatusOK || got.PlayerID != old.PlayerID {
		t.Fatalf("resuming the newest login gave %+v", got)
	}
	var cable worldtest.Cable
	cutOff := w.JoinWith(client.Options{Name: "Ada", Dial: cable.Dial})
	cable.Cut()
	newest := w.JoinWith(client.Options{Name: "Ada", Reconnect: client.Reconnect{Off: true}})

	if got := resume(t, w, old); got.Status != http.StatusConflict || got.Error != refusal.Replaced {
		t.Fatalf("resuming an older login gave %+v", got)
	}
	// This client missed the news, and learns it by trying to resume.
	cutOff.WantReplaced()
	newest.WantSameAs(cutOff)
	fixture.Earn(newest, 1, 1)
}

func TestBadLoginBodiesAreRefusedWithTheCause(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Seats{World: 1, Forest: 1, Town: 1, Hills: 1}))
	for _, c := range []struct {
		route, body string
		status      int
		cause       string
	}{
		{"login", ``, 400, "JSON object"},
		{"login", `name=Ada`, 400, "JSON object"},
		{"login", `["Ada"]`, 400, "JSON object"},
		{"login", `{"name": "Ada"`, 400, "JSON object"},
		{"login", `{"name": "Ada"} {}`, 400, "JSON object"},
		{"login", "{\"name\": \"\xff\"}", 400, "UTF-8"},
		{"login", `null`, 400, "name is missing"},
		{"login", `{"name": "  "}`, 400, "name is missing"},
		{"login", `{"name": 7}`, 400, "name must be a string"},
		{"login", `{"name": "Ada", "character": {}}`, 400, "character must be a string"},
		{"login", `{"name": "A\r\nda"}`, 400, "control character"},
		{"login", `{"name": "` + strings.Repeat("é", 65) + `"}`, 400, "longer than 64"},
		{"login", `{"name": "` + strings.Repeat("a", 5000) + `"}`, 413, "4096 bytes"},
		{"resume", `{}`, 401, "resumeToken"},
		{"resume", `{"resumeToken": "*.>"}`, 401, "resumeToken"},
		{"resume", `{"resumeToken": "aaaaaaaaaaaaaaaaaaaa.b"}`, 401, "log in again"},
	} {
		if got := post(t, w, c.route, c.body); got.Status != c.status || got.Error == "" || !strings.Contains(got.Message, c.cause) {
			t.Errorf("%s with %.40q gave %+v, want %d and %q", c.route, c.body, got, c.status, c.cause)
		}
	}

	// None of those took the world's one place, and a name may hold what a subject may not.
	const name = "Åda *.> 李"
	if p := w.Join(name); w.Players()[p.ID].GetName() != name {
		t.Errorf("the console lists %v", w.Players())
	}
}

func TestEachCharacterOfAnAccountKeepsItsOwnEntity(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	knight := w.JoinWith(client.Options{Name: "Ada", Character: "knight"})
	fixture.Earn(knight, 3, 3)
	knight.LogOut()
	mage := w.JoinWith(client.Options{Name: "Ada", Character: "mage"})
	fixture.Earn(mage, 1, 1)
	mage.LogOut()
	fixture.Earn(w.JoinWith(client.Options{Name: "Ada", Character: "knight"}), 1, 4)
	w.Audit(2)
}

func TestAGuestAccountBelongsToItsKeyAndNotToItsName(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) { c.Session.TrustNames = false }
	w := worldtest.Start(t, options)
	ada := w.Join("Ada")
	fixture.Earn(ada, 5, 5)

	namesake := w.Join("Ada")
	if namesake.ID == ada.ID || namesake.EntityID == ada.EntityID || namesake.GuestKey() == ada.GuestKey() {
		t.Fatal("two guests of one name share an account")
	}
	fixture.Earn(namesake, 1, 1)
	_, err := w.Connect(client.Options{Name: "Ada", GuestKey: ada.ID})
	worldtest.WantRefusal(t, err, refusal.Unauthorized)
	fixture.Earn(ada, 1, 6)

	again := w.JoinWith(client.Options{Name: "Ada", GuestKey: ada.GuestKey()})
	ada.WantReplaced()
	again.WantSameAs(ada)
	fixture.Earn(again, 1, 7)
	fixture.Earn(namesake, 1, 2)
	w.Audit(2)
}
