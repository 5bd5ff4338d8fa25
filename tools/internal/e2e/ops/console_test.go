package ops

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAnAreaListsItsEntitiesAndClients(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, ctx := worldtest.Start(t, stonyValley()), t.Context()
	ada := w.Join("Ada")
	w.Await(func() error {
		entities, seen := worldtest.Must(w.Console.AreaEntities(ctx, "forest")), map[uint64]bool{}
		entities = slices.DeleteFunc(entities, func(e *schemas.EntityInfo) bool { return e.Type != "stone" })
		for _, e := range entities {
			if seen[e.Id] || e.Position.X > -200 {
				t.Fatalf("{%v} is listed twice, or out of place", e)
			}
			seen[e.Id] = true
		}
		return worldtest.Unless(len(entities) == stones, "%d stones are listed", len(entities))
	})
	before := worldtest.Must(w.Console.AreaStatus(ctx, "overworld/town"))
	worldtest.Must(w.Console.Transfer(ctx, "Ada", "town"))
	w.Await(func() error {
		s, listed := worldtest.Must(w.Console.AreaStatus(ctx, before.Area.Id)), w.Area("town")
		return worldtest.Unless(s.Area.Players == 1 && s.MigrationsIn == before.MigrationsIn+1 && s.Ticks > before.Ticks &&
			s.UptimeSeconds > before.UptimeSeconds && s.MemoryMib > 0 && s.TickMeanMs > 0 && s.TickPeakMs >= s.TickMeanMs && listed.TickPeakMs > 0,
			"the town was {%v}, is {%v}, and is listed as {%v}", before, s, listed)
	})
	w.Await(func() error {
		c := worldtest.Must(w.Console.AreaClients(ctx, "town"))
		return worldtest.Unless(len(c) == 1 && c[0].Id == ada.ID && c[0].Name == "Ada" && c[0].LastInput > 0 &&
			time.Since(time.UnixMilli(c[0].LastHeartbeatUnixMs)).Abs() < time.Second, "the clients are %v", c)
	})
	if at := worldtest.Must(w.Console.Locate(ctx, "", &schemas.Vector{X: -0.5, Z: -199})); at.Name != "forest" {
		t.Errorf("located in %s", at.Name)
	}
	_, err := w.Console.Locate(ctx, "overworld", &schemas.Vector{X: 200})
	worldtest.WantRefusal(t, err, refusal.NotFound)
	_, err = w.Console.AreaStatus(ctx, "*")
	worldtest.WantRefusal(t, err, refusal.NotFound)
}

func post(t *testing.T, url, body string) (status int, answer map[string]any) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, answer
}

func TestAKickedPlayerRestsInTheVault(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, ctx := worldtest.Start(t, stonyValley()), t.Context()
	ada, bo := w.Join("Ada"), w.Join("Bo")
	earn(t, ada, 7)
	wantAda := func(query string, online bool) {
		t.Helper()
		w.Await(func() error {
			d, err := w.Console.Player(ctx, query)
			e := d.GetEntity()
			rich := slices.ContainsFunc(e.GetTraits(), func(t *schemas.Trait) bool { return t.Name == "coins" && string(t.Value) == "7" })
			return worldtest.Unless(rich && e.Id == ada.EntityID && len(e.Records) == 1 && e.Records[0].Rows[0].Key == "wood" &&
				d.Player.Name == "Ada" && d.LoggedIn == online && (d.Player.Area != "") == online, "%s is {%v}, error %v", query, d, err)
		})
	}
	wantAda("Ada", true)
	worldtest.Must(w.Console.Kick(ctx, "Ada"))
	worldtest.Receive(t, "the client to stop", ada.Done())
	if why, ok := errors.AsType[*client.Error](ada.Err()); !ok || why.Code != refusal.Kicked {
		t.Errorf("the client stopped with %v", ada.Err())
	}
	wantAda("Ada", false)
	wantAda(ada.ID, false)
	earn(t, bo, 1)
	_, err := w.Console.Kick(ctx, "Ada")
	worldtest.WantRefusal(t, err, refusal.NotFound)
	_, err = w.Console.Player(ctx, "no.body >")
	worldtest.WantRefusal(t, err, refusal.NotFound)
	w.Join("Ada")
	wantAda(ada.ID, true)

	_, login := post(t, w.LoginURL+"/v1/login", `{"name": "Cy"}`)
	w.Await(func() error { _, err := w.Console.Kick(ctx, "Cy"); return err })
	if status, answer := post(t, w.LoginURL+"/v1/resume", `{"resumeToken": "`+login["resumeToken"].(string)+`"}`); answer["error"] != refusal.SessionExpired {
		t.Errorf("a resume after a kick gave %d %v", status, answer)
	}
}

func TestThePeakOutlivesPlayersAndServices(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, stonyValley())
	want := func(players uint32) {
		t.Helper()
		w.Await(func() error {
			s, err := w.Console.Status(t.Context())
			return worldtest.Unless(s.Players == players && s.PeakPlayers == 2 && s.AreasActive == 1 && s.AverageLoad > 0 && s.Counters["messages"] > 0,
				"the status is {%v}, error %v", s, err)
		})
	}
	ada, bo := w.Join("Ada"), w.Join("Bo")
	want(2)
	ada.LogOut()
	bo.LogOut()
	for _, name := range []string{"balancer", "session"} {
		if err := w.Services(name)[0].Stop(); err != nil {
			t.Fatal(err)
		}
		if s := w.Launch(name, nil); name == "session" {
			w.LoginURL = "http://" + s.Address
		}
	}
	w.Join("Cy")
	want(1)
}

func TestAHeldMigrationIsPending(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := stonyValley()
	options.Gated = true
	w := worldtest.Start(t, options)
	ada, forest, town := w.Join("Ada"), w.Area("forest"), w.Area("town")
	held := w.Hold(ada.EntityID, migration.CauseTransfer, gate.Committed)
	go func() { _, _ = w.Console.Transfer(t.Context(), "Ada", "town") }()
	w.AwaitGate(held)
	pending := worldtest.Must(w.Console.Pending(t.Context()))
	if !slices.ContainsFunc(pending, func(m *schemas.PendingMigration) bool {
		return m.Status == "committed" && m.Target == town.Id && slices.Equal(m.Sources, []string{forest.Id}) && slices.Equal(m.Entities, []uint64{ada.EntityID})
	}) {
		t.Errorf("pending are %v", pending)
	}
	held.Open()
	w.Await(func() error {
		pending = worldtest.Must(w.Console.Pending(t.Context()))
		return worldtest.Unless(len(pending) == 0, "pending are %v", pending)
	})
}

func TestDiscoveryFindsEveryService(t *testing.T) {
	testload.Parallel(t, testload.Light)
	nc := worldtest.Start(t, stonyValley()).Console.Conn
	for subject, kind := range map[string]string{"$SRV.PING": micro.PingResponseType, "$SRV.INFO": micro.InfoResponseType} {
		answers := worldtest.Must(nc.SubscribeSync(nc.NewInbox()))
		if err := nc.PublishRequest(subject, answers.Subject, nil); err != nil {
			t.Fatal(err)
		}
		missing := []string{"gateway", "session", "area-sim", "migration-router", "balancer", "scene-room"}
		for len(missing) > 0 {
			msg, err := answers.NextMsg(time.Minute)
			if err != nil {
				t.Fatalf("%s did not find %v: %v", subject, missing, err)
			}
			var info micro.Info
			if json.Unmarshal(msg.Data, &info) != nil || info.Type != kind || info.Metadata["world"] != "valley" ||
				kind == micro.InfoResponseType && len(info.Endpoints) == 0 {
				t.Errorf("%s gave %s", subject, msg.Data)
			}
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == info.Name })
		}
	}
}
