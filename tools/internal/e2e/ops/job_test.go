package ops

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// oracleGame has a job that answers a player's question by a function. The player keeps the answer.
func oracleGame(answer func(question string) (string, error)) *game.Game {
	g := game.New()
	heard := game.NewTrait(g, "heard", "")
	options := game.JobOptions{Attempts: 2, Backoff: time.Millisecond, Timeout: time.Hour}
	ask := game.NewJob(g, "ask", options, func(_ context.Context, _ game.JobRun, question string) (string, error) { return answer(question) })
	ask.OnDone(g.Player().With(heard), func(c *game.Context, _, answer string) { heard.Set(c, answer) })
	game.OnRequest(g, "ask", ask.Pass)
	game.OnRequest(g, "ask_later", func(c *game.Context, question string) (string, error) { return ask.Start(c, question), nil })
	return g
}

func TestJobsAreRecordedCountedAndListedWhenTheyFail(t *testing.T) {
	testload.Parallel(t, testload.Light)
	// The world must stop with that run still hanging.
	never := make(chan struct{})
	t.Cleanup(func() { close(never) })
	g := oracleGame(func(question string) (string, error) {
		switch question {
		case "fail":
			return "", errors.New("asking https://oracle.test/secret: \x1b[2Jno")
		case "exit":
			runtime.Goexit()
		case "hang":
			<-never
		}
		return time.Now().String(), nil
	})
	admin := worldtest.FreeAddress(t)
	w := worldtest.Start(t, worldtest.Options{File: fixture.PurseFile, Game: g, Hosts: 1, Tweak: func(c *dev.Configs) { c.Host.AdminListen = admin }})
	if none, _ := run(t, 0, "job", "failures", "--nats", w.NatsURL); !strings.Contains(none, "no job has failed") {
		t.Errorf("a new world lists %s", none)
	}
	endRecording := captureRoom(t, w, "overworld", 2)
	ada := w.Join("Ada")
	ada.MustCall("ask", "what time is it?")
	ada.MustCall("ask_later", "hang")
	driver.WantRefusal(t, ada.Call(t.Context(), "ask", "fail", nil), "internal")
	driver.WantRefusal(t, ada.Call(t.Context(), "ask", "exit", nil), "internal")

	type failure struct {
		Job, Cause string
		Entity     uint64 `json:",string"`
		Attempts   int
	}
	var failures []failure
	w.Await(func() error {
		failures = runJSON[[]failure](t, "job", "failures", "--nats", w.NatsURL)
		return worldtest.Unless(len(failures) == 2 && w.Counter("jobs_failed") == 2, "the failures are %v", failures)
	})
	if want := (failure{"ask", "it called runtime.Goexit", ada.EntityID, 2}); failures[0] != want || failures[1].Cause != "asking https://oracle.test \x1b[2Jno" {
		t.Errorf("the failures are %#v", failures)
	}
	if table, _ := run(t, 0, "job", "failures", "--limit", "1", "--nats", w.NatsURL); !strings.Contains(table, "Goexit") || !strings.Contains(table, "raise --limit") {
		t.Errorf("the newest failure is shown as %s", table)
	}
	refused(t, 2, "--limit", "job", "failures", "--limit", "0", "--nats", w.NatsURL)
	if status := runJSON[map[string]any](t, "area", "status", "forest", "--nats", w.NatsURL); status["unfinished_jobs"] != 1.0 {
		t.Errorf("the area's status is %v", status)
	}
	all := scrapeOf(t, admin)
	for metric, want := range map[string]float64{"runs": 5, "failures": 4, "failed_for_good": 2} {
		if got := all.sum("areamesh_job_" + metric + `_total{job_name="ask"}`); got != want {
			t.Errorf("the metric of %s is %v, want %v", metric, got, want)
		}
	}

	path := saveRecording(t, endRecording())
	silent := oracleGame(func(string) (string, error) {
		t.Error("verifying has run the job's function")
		return "", nil
	})
	if verdict := worldtest.Must(recording.Verify(t.Context(), path, silent)); !verdict.OK {
		t.Error(verdict.Err())
	}
}
