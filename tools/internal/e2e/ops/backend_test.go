package ops

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/secrets"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const toTill = `{"type": "till", "key": "front"}`

// backendAt makes the requests of a backend.
type backendAt struct{ base, key string }

func (b backendAt) post(name, idempotencyKey, body string) exchange {
	headers := map[string]string{"Authorization": "Bearer " + b.key, "Idempotency-Key": idempotencyKey}
	return exchange{url: b.base + "/v1/commands/" + name, body: body, headers: headers}
}

func (b backendAt) command(name, idempotencyKey, to, data string) exchange {
	return b.post(name, idempotencyKey, `{"to": `+to+`, "data": `+data+`}`)
}

func (b backendAt) read(nameAndQuery string) exchange {
	return exchange{url: b.base + "/v1/outbox/" + nameAndQuery, headers: map[string]string{"Authorization": "Bearer " + b.key}}
}

// shopWorld runs fixture.ShopGame. Its services report to a collector, and session serves metrics.
type shopWorld struct {
	*worldtest.World
	backend   backendAt
	api       *describedAPI
	collector *collector
	admin     string
	log       sharedLog
}

func startShop(t *testing.T) *shopWorld {
	w := &shopWorld{api: newDescribedAPI(t), collector: collect(t, 1), admin: worldtest.FreeAddress(t)}
	w.World = worldtest.Start(t, worldtest.Options{Game: fixture.ShopGame(), File: fixture.PurseFile, Log: &w.log, Tweak: func(c *dev.Configs) {
		c.Host.Outputs = w.collector.outputs
		c.Session.Outputs = w.collector.outputs
		c.Session.AdminListen = w.admin
	}})
	w.backend = backendAt{w.BackendURL, worldtest.Must(w.BackendKey())}
	return w
}

// addSession starts another copy, with a backend listener of its own.
func (w *shopWorld) addSession(change func(*session.Config)) (service *dev.Service, backendAddress string) {
	service = w.Launch("session", func(c *dev.Configs) {
		c.Session.BackendReady = func(address string) { backendAddress = address }
		change(&c.Session)
	})
	return service, backendAddress
}

func TestTheHTTPRoutesAnswerAsOpenAPIDescribes(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startShop(t)
	w.commandRoute()
	w.mistakenCommands()
	w.outboxRoute()
	for selector, want := range map[string]float64{
		`areamesh_backend_commands_total{outcome="ok"}`: 7, `areamesh_backend_commands_total{outcome="refused"}`: 4,
		`areamesh_backend_commands_total{outcome="sold_out"}`: 0, `areamesh_backend_reads_total{outcome="not_found"}`: 1,
		`areamesh_backend_command_seconds_count`: 7, `areamesh_backend_wrong_keys_total`: 2,
	} {
		if got := scrapeOf(t, w.admin).sum(selector); got != want {
			t.Errorf("%s is %v, want %v", selector, got, want)
		}
	}
	guests, _ := w.addSession(func(c *session.Config) {
		c.TrustNames = false
		c.LoginsPerAccount = 5
	})
	w.api.loginRoutes("http://" + guests.Address)
}

func (w *shopWorld) commandRoute() {
	api, b := w.api, w.backend
	var crate game.ID
	worldtest.Check(w.T, w.Join("Ada").Call(w.Context(), "crate", nil, &crate))
	toAda := fmt.Sprintf(`{"playerId": %q}`, worldtest.Must(w.Console.PlayerID(w.Context(), "Ada")))

	api.want(b.command("pay", "ada", toAda, "5"), 200, `{"data":5}`)
	api.want(b.command("pay", "ada", toAda, "5"), 200, `{"data":5}`)
	api.want(b.command("pay", "ada", toAda, "6"), 409, "key_reused")
	api.want(b.command("pay", "till", toTill, "6"), 200, `{"data":6}`)
	api.want(b.command("pay", "crate", fmt.Sprintf(`{"entityId": %d}`, uint64(crate)), "7"), 200, `{"data":7}`)
	api.want(b.command("pay", "crate", fmt.Sprintf(`{"entityId": "%d"}`, uint64(crate)), "7"), 200, `{"data":7}`)
	fromWindows := b.post("pay", "crate", fmt.Sprintf("\ufeff{\"data\": 7.0,\r\n\"to\": {\"playerId\": null, \"entityId\": %d.0}}\r\n", uint64(crate)))
	fromWindows.isLenient = true
	api.want(fromWindows, 200, `{"data":7}`)

	api.want(b.command("refuse", "final", toAda, `"sold_out"`), 403, `"error":"sold_out"`)
	api.want(b.command("refuse", "final", toAda, `"sold_out"`), 403, `"error":"sold_out"`)
	api.want(b.command("refuse", "posing", toAda, `"unauthorized"`), 403, `"error":"unauthorized"`)
	api.want(b.command("pay", "misfit", toAda, `"five"`), 400, "invalid")
	api.want(b.command("refuse", "again", toAda, `"busy"`), 503, "busy")
	api.want(b.command("pay", "again", toAda, "1"), 200, `{"data":6}`)
}

func (w *shopWorld) mistakenCommands() {
	api, b := w.api, w.backend
	for body, cause := range map[string]string{
		`5`: "JSON object", `{"to": ` + toTill: "JSON", `{"data": 1}`: `\"to\" is missing`, "{\"data\": \"\xff\"}": "not UTF-8",
		`{"to": ` + toTill + `, "date": 1}`: "date", `{"to": {"player": "Ada"}}`: "player", `{"to": {}}`: "exactly one",
		`{"to": {"type": "till"}}`: "exactly one", `{"to": {"entityId": 1, "playerId": "a"}}`: "exactly one",
		`{"to": {"entityId": -1}}`: "whole number", `{"to": {"entityId": "1.5"}}`: "whole number", `{"to": {"playerId": "Ada"}}`: "not a player's id",
	} {
		api.want(b.post("pay", "spare", body), 400, cause)
	}
	api.want(b.command("pay", "", toTill, "1"), 400, "Idempotency-Key")
	api.want(b.command("pay", strings.Repeat("k", 129), toTill, "1"), 400, "the limit is 128")
	api.want(b.command("pay", "spare", toTill, strings.Repeat(" ", 16<<10)+"1"), 413, "16 KiB")
	api.want(b.command("py", "spare", toTill, "1"), 404, "no_handler")
	api.want(backendAt{b.base, "wrong"}.command("pay", "spare", toTill, "1"), 401, "unauthorized")
}

func (w *shopWorld) outboxRoute() {
	api, b := w.api, w.backend
	cursor := ""
	for items := 0; items < 4; {
		page := api.want(b.read("sales?wait=20&after="+cursor), 200, `"data":{"coins":`)
		cursor = page["cursor"].(string)
		items += len(page["items"].([]any))
	}
	api.want(b.read("sales?wait=0.05&after="+cursor), 200, `"items":[]`)
	ofAnotherWorld := worldtest.Must(outbox.Read(w.Context(), &memstore.Outbox{Instance: "other"}, "sales", ""))
	api.want(b.read("sales?after="+ofAnotherWorld.Cursor), 410, "cursor_expired")
	api.want(b.read("sale"), 404, "it has areamesh.failed_jobs, sales")
	for query, cause := range map[string]string{"after=7": "cursor", "cursor=" + cursor: "cannot take", "wait=5s": "seconds", "wait=-1": "seconds"} {
		api.want(b.read("sales?"+query), 400, cause)
	}
	api.want(backendAt{base: b.base}.read("sales"), 401, "unauthorized")
}

func TestTheBackendsKeyRotatesAndAWrongOneCostsNothing(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startShop(t)
	_, address := w.addSession(func(c *session.Config) { c.CommandsPerSecond = 1 })
	old, next := backendAt{"http://" + address, w.backend.key}, backendAt{"http://" + address, secrets.New()}
	for range 20 {
		w.api.want(next.command("pay", "first", toTill, "1"), 401, "unauthorized")
	}
	w.api.want(old.command("pay", "first", toTill, "1"), 200, `{"data":1}`)
	awaitStatus := func(e exchange, want int) {
		t.Helper()
		w.Await(func() error {
			status, body := w.api.send(e)
			return worldtest.Unless(status == want, "%s gives %d %s, want %d", e.url, status, body, want)
		})
	}
	awaitStatus(old.command("pay", "first", toTill, "1"), 429)

	// It is saved whole, or the old key could be withdrawn for a moment.
	both := worldtest.WriteFile(t, w.BackendKeyFile+".new", old.key+"\r\n"+next.key+"\r\n")
	worldtest.Check(t, os.Rename(both, w.BackendKeyFile))
	awaitStatus(next.read("sales"), 200)
	w.api.want(old.read("sales"), 200, "cursor")
	worldtest.WriteFile(t, w.BackendKeyFile, next.key)
	awaitStatus(old.read("sales"), 401)
	worldtest.WriteFile(t, w.BackendKeyFile, "")
	awaitStatus(next.read("sales"), 503)

	worldtest.Check(t, w.Close())
	for _, key := range []string{old.key, next.key} {
		if strings.Contains(w.log.String(), key) || bytes.Contains(w.collector.raw, []byte(key)) {
			t.Error("a key is in the log, or was sent to the collector")
		}
	}
	if !strings.Contains(w.log.String(), "the backend's keys have changed") {
		t.Errorf("the log does not tell of the rotation:\n%s", &w.log)
	}
}

func TestACommandOverTLSContinuesItsCallersTraceToTheHook(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startShop(t)
	dir := filepath.Join(t.TempDir(), "secrets")
	worldtest.Must(secrets.Generate(dir, []string{"127.0.0.1"}, time.Now()))
	_, address := w.addSession(func(c *session.Config) {
		c.TLSCert = filepath.Join(dir, "nats.pem")
		c.TLSKey = filepath.Join(dir, "nats-key.pem")
	})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(worldtest.Must(os.ReadFile(filepath.Join(dir, "ca.pem"))))
	w.api.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	overTLS := backendAt{"https://" + address, w.backend.key}

	traced := overTLS.command("pay", "traced", toTill, "1")
	traced.headers["traceparent"] = "00-" + strings.Repeat("61", 16) + "-" + strings.Repeat("62", 8) + "-01"
	w.api.want(traced, 200, `{"data":1}`)
	w.api.want(overTLS.command("pay", "misfit", toTill, `"five"`), 400, "invalid")
	worldtest.Check(t, w.Close())

	c := w.collector
	c.spans = append(c.spans, span{trace: strings.Repeat("a", 16), id: strings.Repeat("b", 8), name: "buy", attributes: map[string]string{"service.name": "shop"}})
	const hook = "area-sim:command hook areamesh.command=pay areamesh.type=till"
	c.wantTrace(t, "shop:buy", "session:command", "area-sim:command", hook)
	c.wantTrace(t, "session:command", hook)
	if !slices.ContainsFunc(c.spans, func(s span) bool { return s.matches(hook) && s.failure == "invalid" }) {
		t.Error("no span tells of the hook that refused")
	}
}

// sharedLog can be read while connections that outlast their world still write to it.
type sharedLog struct {
	lock sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(line []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.Write(line)
}

func (l *sharedLog) String() string {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.String()
}
