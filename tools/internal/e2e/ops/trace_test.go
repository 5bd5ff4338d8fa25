package ops

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// tour logs in, crosses into the town and goes home, and returns the home's room.
func tour(t *testing.T, w *worldtest.World) string {
	t.Helper()
	ada := w.Join("Ada")
	ada.WalkTo(motion.Vec{X: 6})
	ada.AwaitArea("town")
	home, err := ada.EnterRoom(t.Context(), client.Destination{Scene: "home"})
	worldtest.Check(t, err)
	ada.AwaitRoom(home)
	w.Await(func() error {
		moved := w.Counter("migrations")
		return worldtest.Unless(moved >= 3, "%d migrations are over, want 3", moved)
	})
	return home
}

func logIn(t *testing.T, w *worldtest.World, body string) (answer map[string]string) {
	t.Helper()
	response, err := http.Post(w.LoginURL+"/v1/login", "application/json", strings.NewReader(body))
	worldtest.Check(t, err)
	defer response.Body.Close()
	worldtest.Check(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

func TestALoginAMigrationAndARoomEntryAreEachOneTrace(t *testing.T) {
	testload.Parallel(t, testload.Light)
	c := collect(t, 1)
	w := worldtest.Start(t, observedValley(c.outputs))
	forest, town := " areamesh.area="+w.Area("forest").Id, " areamesh.area="+w.Area("town").Id
	home := " areamesh.room=" + tour(t, w)
	answer := logIn(t, w, `{"name": "Bob"}`)
	logIn(t, w, `{"name": ""}`)
	worldtest.Check(t, w.Close())

	c.wantTrace(t, "migration-router:migration areamesh.cause=border",
		"area-sim:seat"+town, "area-sim:release"+forest, "area-sim:settle"+town, "area-sim:settle"+forest)
	c.wantTrace(t, "session:login", "gateway:token", "session:join", "migration-router:migration areamesh.cause=login",
		"session:vault", "area-sim:seat"+forest, "area-sim:settle"+forest)
	c.wantTrace(t, "area-sim:enter room"+town, "scene-room:journey", "migration-router:migration areamesh.cause=room",
		"area-sim:release"+town, "area-sim:seat"+home, "area-sim:settle"+home)

	if !slices.ContainsFunc(c.spans, func(s span) bool { return s.matches("session:login") && s.failure == refusal.Invalid }) {
		t.Error("no span tells of the refused login")
	}
	for _, s := range c.spans {
		if s.name == "ping" || s.parent == "" && !slices.Contains([]string{"login", "resume", "migration", "enter room"}, s.name) {
			t.Errorf("%v should not be traced", s)
		}
	}
	_, secret, _ := strings.Cut(answer["resumeToken"], ".")
	for _, text := range []string{secret, answer["token"]} {
		if bytes.Contains(c.raw, []byte(text)) {
			t.Errorf("the collector was sent the secret %q", text)
		}
	}

	if points := c.metrics["areamesh.migration.freeze"].GetHistogram().GetDataPoints(); len(points) != 1 || points[0].Count < 3 || points[0].GetSum() <= 0 {
		t.Errorf("OTLP gave the freeze times %v, want 3 or more", points)
	}
	var logins float64
	for _, point := range c.metrics["areamesh.logins"].GetSum().GetDataPoints() {
		// The player tries to resume when the gateway stops.
		if point.Attributes[0].Value.GetStringValue() == "login" {
			logins += point.GetAsDouble()
		}
	}
	if logins != 3 {
		t.Errorf("OTLP counts %v logins, want 3", logins)
	}
}

func TestASweepJoinsTheTraceOfADeadRouter(t *testing.T) {
	testload.Parallel(t, testload.Light)
	c := collect(t, 1)
	w := worldtest.Start(t, observedValley(c.outputs))
	s, err := natsstore.Open(t.Context(), w.Console.Conn, w.Name)
	worldtest.Check(t, err)
	record, err := proto.Marshal(&pb.Migration{
		Id: "left", Target: &pb.Holder{Area: w.Area("town").Id, Room: "overworld"},
		Trace: "00-" + strings.Repeat("61", 16) + "-" + strings.Repeat("62", 8) + "-01",
	})
	worldtest.Check(t, err)
	_, err = s.Migrations.Swap(t.Context(), "left", record, 0)
	worldtest.Check(t, err)
	w.Audit(0)
	worldtest.Check(t, w.Close())
	for _, want := range []string{"migration-router:sweep areamesh.migration=left", "area-sim:settle"} {
		if !slices.ContainsFunc(c.spans, func(s span) bool { return s.matches(want) && s.trace == strings.Repeat("a", 16) }) {
			t.Errorf("the record's trace has no %q among %v", want, c.spans)
		}
	}
}

func TestATraceThatIsNotSampledLeavesNoParts(t *testing.T) {
	testload.Parallel(t, testload.Light)
	c := collect(t, 1)
	options := observedValley(c.outputs)
	everywhere := options.Tweak
	options.Tweak = func(configs *dev.Configs) {
		everywhere(configs)
		configs.Session.TraceSample = 1e-15
	}
	w := worldtest.Start(t, options)
	w.Join("Ada")
	worldtest.Check(t, w.Close())
	if len(c.spans) > 0 {
		t.Errorf("a login that was not sampled left %v", c.spans)
	}
}

func TestWithTracingOffMessagesCarryNoTrace(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, observedValley(telemetry.Outputs{TraceSample: 1}))
	subjects, calls := bus.Subjects(w.Name), make(chan *nats.Msg, 4096)
	for _, subject := range []string{subjects.Area("*"), subjects.Migrate(), subjects.Journey(), subjects.Token("*"), subjects.Vault()} {
		_, err := w.Console.Conn.ChanSubscribe(subject, calls)
		worldtest.Check(t, err)
	}
	worldtest.Check(t, w.Console.Conn.Flush())
	tour(t, w)
	if len(calls) < 10 {
		t.Fatalf("only %d requests were seen", len(calls))
	}
	for range len(calls) {
		msg, call := <-calls, &pb.HolderCall{}
		if strings.HasPrefix(msg.Subject, subjects.Area("")) {
			worldtest.Check(t, proto.Unmarshal(msg.Data, call))
		}
		if msg.Header.Get(tracing.Header) != "" || call.GetSeat().GetTrace() != "" {
			t.Errorf("a request on %s carries a trace", msg.Subject)
		}
	}
}
