package play

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func expect(t *testing.T, got, want frame) {
	t.Helper()
	if !got.has(want) {
		t.Errorf("got %v, want it to have %v", got, want)
	}
}

func TestAScriptPlaysWithJSONAlone(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: string(arena.World()), Game: arena.New()})
	bo, s := w.Join("Bo"), joinByScript(t, w, "Ada")
	expect(t, s.welcome, frame{"playerId": s.login.PlayerID, "tickRate": 60.0})
	boID := strconv.FormatUint(bo.EntityID, 10)
	s.await(frame{"type": "entity_enter", "entityId": boID, "entityType": "player", "ownerId": bo.ID})
	s.await(frame{"type": "entity_trait_sync", "entityId": boID, "traitName": "name", "traitData": "Bo"})
	if rows := s.await(frame{"type": "entity_record_sync", "recordName": "inventory"})["rows"]; !frame(rows.(map[string]any)).has(frame{"wood": 100.0}) {
		t.Errorf("the inventory is %v", rows)
	}

	rest := bo.WalkTo(bo.Position().Add(motion.Vec{X: -3}))
	s.awaitWhere(func(f frame) bool {
		return f.place(boID) != nil && math.Abs(f.place(boID)["x"].(float64)-rest.X) < 0.02
	})
	s.awaitWhere(func(f frame) bool { return f["type"] == "snapshot" && f.place(boID) == nil })

	tree := frame{"type": "entity_place", "entityType": "spruce-tree", "x": -8, "z": 6}
	id := s.ask("a", tree)["entityId"]
	s.await(frame{"type": "entity_placed", "entityId": id, "x": -8.0, "z": 6.0, "placedBy": s.login.PlayerID})
	expect(t, s.ask("a", tree), frame{"success": true, "entityId": id})
	expect(t, s.ask("b", tree), frame{"success": false, "error": "overlap"})
	expect(t, s.ask("c", frame{"type": "entity_trait_update", "entityId": id, "traitName": "label", "traitData": "<b>"}), frame{"success": true})
	expect(t, s.ask("d", frame{"type": "entity_remove", "entityId": id}), frame{"success": true})
	expect(t, s.ask("e", frame{"type": "rpc", "name": "nothing"}), frame{"error": "unknown_request"})
	if err := w.Console.Broadcast(t.Context(), "<i>hello</i>"); err != nil {
		t.Fatal(err)
	}
	s.await(frame{"type": "broadcast", "text": "<i>hello</i>"})

	s.awaitWhere(func(f frame) bool {
		for i := 0; i < 3 && f["type"] == "snapshot"; i++ {
			s.sequence++
			s.send(frame{"type": "input", "sequence": s.sequence, "right": 1, "sprint": true})
		}
		return f.has(frame{"type": "area_changed", "area": "town"})
	})
	if own := s.await(frame{"type": "snapshot", "ack": float64(s.sequence)}).place(s.welcome["entityId"]); own["x"].(float64) < 0 {
		t.Errorf("in the town at %v", own)
	}

	s.send(frame{"type": "room_enter", "requestId": "f", "scene": "home"})
	room := s.await(frame{"type": "scene_changed", "scene": "home"})["room"]
	s.await(frame{"type": "response", "requestId": "f", "room": room})
	s.send(frame{"type": "scene_loaded", "room": room})
	s.send(frame{"type": "room_leave", "requestId": "g"})
	expect(t, s.await(frame{"type": "response"}), frame{"requestId": "g", "success": true})

	s.send(frame{"type": "entity_place", "requestId": "last", "entityType": "spruce-tree", "x": 6, "z": 2})
	_ = s.Close(websocket.StatusNormalClosure, "")
	w.Await(func() error {
		return worldtest.Unless(slices.ContainsFunc(bo.Entities(), func(e client.Entity) bool { return e.Type == "spruce-tree" }), "the last request had no effect")
	})
	w.Await(func() error { return worldtest.Unless(len(w.Players()) == 1, "Ada has not logged out") })
}

func TestBadFramesGetACodeAndDisturbNobody(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	bystander, s := joinByScript(t, w, "Bo"), joinByScript(t, w, "Ada")
	nested := func(depth int) string {
		return `{"type":"rpc","requestId":"r","name":"earn","data":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for text, want := range map[string]frame{
		`{"type":`: {"error": "invalid"}, `[]`: {"error": "invalid"}, `null`: {"error": "invalid"}, "\"\xff\"": {"error": "invalid"},
		`{"type":"fly","requestId":"r"}`:                                                     {"error": "invalid", "requestId": "r"},
		`{"type":"input","sequence":1,"yaw":NaN}`:                                            {"error": "invalid"},
		`{"type":"input","sequence":1,"yaw":1e999}`:                                          {"error": "invalid", "message": "yaw must be a finite number"},
		`{"type":"input","sequence":1,"forward":-1e999}`:                                     {"error": "invalid"},
		`{"type":"input","sequence":1,"pitch":1e999}`:                                        {"error": "invalid"},
		`{"type":"input","sequence":1,"viewTick":1e999}`:                                     {"error": "invalid"},
		`{"type":"entity_place","requestId":"r","entityType":"spruce-tree","x":1e999,"z":0}`: {"error": "invalid", "requestId": "r"},
		`{"type":"input","sequence":-1}`:                                                     {"error": "invalid"},
		`{"type":"input"}`:                                                                   {"error": "invalid"},
		`{"type":"room_leave"}`:                                                              {"error": "invalid"},
		`{"type":"hello","token":"AAAA"}`:                                                    {"error": "invalid"},
		`{"type":"entity_remove","entityId":[],"requestId":"r"}`:                             {"error": "invalid", "requestId": "r", "message": "entityId must be an entity's id, as a string or a whole number below 2^53"},
		nested(33): {"error": "too_large", "requestId": "r"}, strings.Repeat("[", 15_000): {"error": "too_large"},
		`{"requestId":"r","data":"` + strings.Repeat("x", 16<<10) + `"}`: {"error": "too_large", "requestId": "r"},
	} {
		s.sendText(text)
		if got := s.await(frame{"type": "response", "success": false}); !got.has(want) {
			t.Errorf("%.60s: got %v, want %v", text, got, want)
		}
	}
	expect(t, s.ask("ok", frame{"type": "rpc", "name": "earn", "data": 2}), frame{"data": 2.0})
	s.sendText(strings.Repeat(" ", 70<<10))
	s.await(frame{"type": "disconnect", "reason": "too_large"})
	expect(t, bystander.ask("ok", frame{"type": "rpc", "name": "earn", "data": 5}), frame{"data": 5.0})
}

func TestOnlyAnUnusedTokenOpensAWebSocket(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	used := joinByScript(t, w, "Ada")
	forged := post(t, w, "login", `{"name": "Bo"}`)
	forged.Token[100] ^= 1
	for want, firsts := range map[string][]frame{
		"unauthorized": {{"type": "hello", "token": used.login.Token}, {"type": "hello", "token": forged.Token}, {"type": "hello"}},
		"invalid":      {{"type": "input", "sequence": 1}},
	} {
		for _, first := range firsts {
			s := dial(t, forged, nil)
			s.send(first)
			expect(t, s.next(), frame{"type": "disconnect", "reason": want})
		}
	}
	// A broken connection leaves the entity to be resumed.
	_ = used.CloseNow()
	expect(t, dial(t, resume(t, w, used.login), nil).enter().welcome, frame{"entityId": used.welcome["entityId"]})
}

func TestASlowReaderGetsTheNewestSnapshot(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	clock, slow := joinByScript(t, w, "Bo"), joinByScript(t, w, "Ada")
	tick := func(s *script) float64 { return s.await(frame{"type": "snapshot"})["tick"].(float64) }
	from := tick(slow)
	now := from
	for now < from+6*60 {
		now = tick(clock)
	}
	backlog := 0
	for tick(slow) < now {
		backlog++
	}
	if all := int(now-from) / 3; backlog > all*2/3 {
		t.Errorf("%d of %d old snapshots were waiting", backlog, all)
	}

	// It also learns why its connection ended while it was behind.
	for from = now; now < from+2*60; {
		now = tick(clock)
	}
	joinByScript(t, w, "Ada")
	for from = now; now < from+90; {
		now = tick(clock)
	}
	slow.await(frame{"type": "disconnect", "reason": "replaced"})
}

func TestTLSAndOrigins(t *testing.T) {
	testload.Parallel(t, testload.Light)
	// Its certificate is good for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	pair, dir := donor.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	file := filepath.Join(dir, "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err != nil || os.WriteFile(file, both, 0o600) != nil {
		t.Fatal("cannot write the certificate", err)
	}
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Gateway.TLSCert = file
		c.Gateway.TLSKey = file
		c.Gateway.AllowedOrigins = "https://*.game.example"
		c.Session.Settings = c.Gateway.Settings
	}
	w := worldtest.Start(t, options)
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: time.Minute}
	const good, bad = "https://play.game.example", "https://game.example.evil.example"
	login := func(origin string) (a answer) {
		request, _ := http.NewRequest(http.MethodPost, w.LoginURL+"/v1/login", bytes.NewReader([]byte(`{"name": "Ada"}`)))
		request.Header.Set("Origin", origin)
		response, err := browser.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&a)
		return a
	}
	var allowed answer
	w.Await(func() error {
		allowed = login(good)
		return worldtest.Unless(allowed.Error != "unavailable", "the login is unavailable")
	})
	if refused := login(bad); refused.Error != "forbidden" || !strings.HasPrefix(allowed.WebsocketURL, "wss://") {
		t.Fatalf("the logins gave %q and %q", refused.Error, allowed.WebsocketURL)
	}
	from := func(origin string) *websocket.DialOptions {
		return &websocket.DialOptions{HTTPClient: browser, HTTPHeader: http.Header{"Origin": {origin}}}
	}
	if _, response, _ := websocket.Dial(t.Context(), allowed.WebsocketURL, from(bad)); response == nil || response.StatusCode != http.StatusForbidden { //nolint:bodyclose // Dial closes it.
		t.Errorf("another site's page got %v", response)
	}
	dial(t, allowed, from(good)).enter()
}
