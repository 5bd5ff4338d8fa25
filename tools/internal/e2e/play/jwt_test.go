package play

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func newAccounts() auth.JWTSettings {
	return auth.JWTSettings{JWTSecret: rand.Text() + rand.Text(), JWTIssuer: "accounts", JWTAudience: "valley"}
}

func signed(t *testing.T, by auth.JWTSettings, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": by.JWTIssuer, "aud": by.JWTAudience, "sub": "Ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(by.JWTSecret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestAJWTIsAnAccountOfItsOwnAndABadOneIsNoGuest(t *testing.T) {
	testload.Parallel(t, testload.Light)
	accounts, options := newAccounts(), valley(fixture.Roomy)
	accounts.JWTNameClaim = "name"
	joins := make(chan map[string]any, 16)
	options.Game.OnJoin(func(_ *game.Context, claims map[string]any) error { joins <- claims; return nil })
	options.Tweak = func(c *dev.Configs) { c.Session.JWTSettings = accounts }
	w := worldtest.Start(t, options)

	ada := w.JoinWith(client.Options{Name: "Ignored", ClientVersion: "1.2", JWT: signed(t, accounts, jwt.MapClaims{"name": "Ada\nL.", "role": "warden", "guest": true})})
	if claims := <-joins; claims["role"] != "warden" || claims["sub"] != "Ada" || claims["name"] != "Ada L." || claims["guest"] != false || claims["clientVersion"] != "1.2" {
		t.Errorf("the join hook got %v", claims)
	}
	if namesake := w.Join("Ada"); namesake.ID == ada.ID {
		t.Fatal("a name reached a JWT's account")
	}
	for _, token := range []string{
		signed(t, newAccounts(), nil), signed(t, accounts, jwt.MapClaims{"exp": time.Now().Unix() - 1}),
		signed(t, accounts, jwt.MapClaims{"aud": "desert"}), signed(t, accounts, jwt.MapClaims{"iss": "others"}), "null", " ",
	} {
		_, err := w.Connect(client.Options{Name: "Ada", JWT: token})
		worldtest.WantRefusal(t, err, refusal.Unauthorized)
	}
	_, err := w.Connect(client.Options{JWT: signed(t, accounts, jwt.MapClaims{"pad": strings.Repeat("x", 4100)})})
	worldtest.WantRefusal(t, err, refusal.TooLarge)
	fixture.Earn(ada, 1, 1)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, w.LoginURL+"/v1/login", nil)
	request.Header.Set("Authorization", "bearer "+signed(t, accounts, nil))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("a login with no body gave %s", response.Status)
	}
	ada.WantReplaced()
}

func TestLoginsAreLimitedButAGenuineResumeIsNotHeldToItsAddress(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Session.LoginsPerAddress = 2
		c.Session.LoginsPerAccount = 2
	}
	w := worldtest.Start(t, options)
	ada, bo := post(t, w, "login", `{"name": "Ada"}`), post(t, w, "login", `{"name": "Bo"}`)
	_, err := w.Connect(client.Options{Name: "Cy"})
	worldtest.WantRefusal(t, err, refusal.RateLimited)
	if limited, ok := errors.AsType[*client.RateLimitError](err); !ok || limited.RetryAfter < 2*time.Second || limited.RetryAfter > 30*time.Second {
		t.Fatalf("the refusal is %#v", err)
	}
	for i, step := range []struct {
		login answer
		cause string
	}{
		{answer{ResumeToken: ada.ResumeToken + "x"}, "from this address"}, {ada, ""}, {ada, "of this account"}, {bo, ""},
	} {
		if got := resume(t, w, step.login); (got.Status == http.StatusTooManyRequests) != (step.cause != "") || !strings.Contains(got.Message, step.cause) || step.cause == "" && got.Token == nil {
			t.Errorf("resume %d gave %d %s", i, got.Status, got.Message)
		}
	}
}

func TestBotsEnterAWorldWithoutGuestsThroughItsRateLimit(t *testing.T) {
	testload.Parallel(t, testload.Light)
	accounts, options := newAccounts(), valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Session.JWTSettings = accounts
		c.Session.TrustNames = false
		c.Session.Guests = false
		c.Session.LoginsPerAddress = 60
	}
	w := worldtest.Start(t, options)
	got := post(t, w, "login", `{"name": "Ada"}`)
	for tries := 0; got.Status == http.StatusUnauthorized && tries < 1000; tries++ {
		got = post(t, w, "login", `{"name": "Ada"}`)
	}
	sign, err := accounts.Signer()
	if err != nil || got.Status != http.StatusTooManyRequests {
		t.Fatalf("guests got %+v; the signer gave %v", got, err)
	}
	report, err := bots.Run(t.Context(), bots.Options{LoginURL: w.LoginURL, Count: 3, Duration: time.Millisecond, SignJWT: sign})
	if err != nil || report.Connected != 3 {
		t.Fatalf("%+v, %v", report, err)
	}
}

func TestNoSecretReachesADebugLogOrARefusal(t *testing.T) {
	testload.Parallel(t, testload.Light)
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	accounts, options := newAccounts(), valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Session.JWTSettings = accounts
		c.Session.TrustNames = false
		c.Session.Log = log
		c.Gateway.Log = log
		c.Host.Log = log
		c.Router.Log = log
		c.SceneRoom.Log = log
		c.Balancer.Log = log
	}
	w := worldtest.Start(t, options)
	good, bad := signed(t, accounts, nil), signed(t, newAccounts(), nil)
	w.JoinWith(client.Options{JWT: good})
	guest, script := w.Join("Bo"), joinByScript(t, w, "Cy")
	_, badJWT := w.Connect(client.Options{JWT: bad})
	_, badKey := w.Connect(client.Options{Name: "Bo", GuestKey: guest.GuestKey() + "x"})
	reuse := dial(t, script.login, nil)
	reuse.send(frame{"type": "hello", "token": script.login.Token})
	fmt.Fprintln(file, badJWT, badKey, reuse.next(), resume(t, w, answer{ResumeToken: script.login.ResumeToken + "x"}).Message)
	resume(t, w, script.login)
	if _, _, err := w.Console.RotateKeys(t.Context()); err != nil {
		t.Fatal(err)
	}

	text, err := os.ReadFile(file.Name())
	if err != nil || !strings.Contains(string(text), "rotated the token key") {
		t.Fatalf("the log is %s (%v)", text, err)
	}
	last := func(token string) string { return token[strings.LastIndex(token, ".")+1:] }
	for name, secret := range map[string]string{
		"the secret": accounts.JWTSecret, "a JWT": last(good), "a refused JWT": last(bad), "a guest key": guest.GuestKey()[:20],
		"a resume token": last(script.login.ResumeToken), "a connect token": base64.StdEncoding.EncodeToString(script.login.Token)[100:140],
	} {
		if strings.Contains(string(text), secret) {
			t.Errorf("%s is in the log", name)
		}
	}
}
