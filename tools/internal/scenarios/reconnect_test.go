package scenarios

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// noteBreaks returns handlers that add the cause of each break in the connection to a list.
func noteBreaks(causes *[]error) client.Handlers {
	return client.Handlers{State: func(state client.State, cause error) {
		if state == client.Reconnecting {
			*causes = append(*causes, cause)
		}
	}}
}

func TestAResumeIsNotHeldUpByAnOldConnectionThatStoppedReading(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	watcher, first := newWitness(w, "Watcher"), w.logIn("Ada")
	old := w.ConnectBare(first.Token, 0)
	entity := old.Enter().Entity
	watcher.AwaitTrait(entity, "coins", "0")

	// The old connection stays alive, so a resume that waited for it would never end.
	old.Deafen()
	old.Send(driver.RawCall("din", "din", 40))
	old.Send(driver.RawCall("stuck", "earn", 5))
	watcher.AwaitTrait(entity, "coins", "5")

	resumed, err := w.sim.Resume(w.Context(), first.ResumeToken)
	driver.Check(t, err)
	next := w.ConnectBare(resumed.Token, 0)
	if got := next.Enter().Entity; got != entity {
		t.Fatalf("entity %d resumed as %d", entity, got)
	}
	next.Send(driver.RawCall("stuck", "earn", 5))
	next.Send(driver.RawCall("new", "earn", 1))
	if got := next.Answer("new"); string(got.Data) != "6" {
		t.Fatalf("got {%v}, want 6 coins", got)
	}
	watcher.AwaitTrait(entity, "coins", "6")
	watcher.wantUnbroken(t, entity)
}

func TestAPlayerWhoseSourcePortChangesGoesOnAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	machine := w.sim.NewMachine()
	var breaks []error
	watcher := newWitness(w, "Watcher")
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial, On: noteBreaks(&breaks), RequestTimeout: time.Minute})
	watcher.follow(ada)
	var sent []*client.Pending
	for i := range 20 {
		sent = append(sent, ada.Send(driver.RawCall("", "earn", 1)))
		if i == 10 {
			wantAnswer(w, sent[0], 1)
			machine.Rebind()
		}
	}
	w.until("the connection has broken", func() bool { return len(breaks) > 0 })
	for i, request := range sent {
		wantAnswer(w, request, i+1)
	}
	ada.WantPlaying(motion.Vec{X: -2, Z: 2})
	fixture.Earn(ada, 0, 20)
	watcher.wantUnbroken(t, ada.EntityID)
}

func TestAClientResumesThroughAnotherGateway(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"stops", "dies"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			w := start(t, playground())
			// Without a plan, a gateway that stops knows of no other to move its players to.
			w.sim.Network.Intercept(w.sim.Subjects.GatewayPlan(), func(*simulator.Delivery) bool { return false })
			first, machine := w.sim.Processes(simulator.Gateway)[0], w.sim.NewMachine()
			var breaks []error
			ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial, On: noteBreaks(&breaks), RequestTimeout: time.Minute})
			fixture.Earn(ada, 1, 1)
			second := w.launch(simulator.Gateway).Heartbeat().Address
			if end == "stops" {
				w.stop(first)
				w.until("the connection has broken", func() bool { return len(breaks) > 0 })
				driver.WantRefusal(t, breaks[0], refusal.Restarting)
			} else {
				// NATS has not noticed the death, so requests to it go unanswered.
				first.Pause(time.Hour)
			}
			fixture.Earn(ada, 1, 2)
			ada.WantPlaying(motion.Vec{X: -2, Z: 2})
			if last := machine.Dialled[len(machine.Dialled)-1]; last.String() != second {
				t.Fatalf("Ada is at %v, not at the second gateway %s", last, second)
			}
			w.Audit(1)
		})
	}
}

var errNoNetwork = errors.New("no network")

// failedResumes lets a login through, and notes when each resume was tried.
type failedResumes struct {
	world   *simulator.World
	triedAt []time.Time
}

func (f *failedResumes) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/resume") {
		return f.world.LoginTransport().RoundTrip(r)
	}
	f.triedAt = append(f.triedAt, f.world.Now())
	return nil, errors.Join(errNoNetwork, r.Body.Close())
}

func TestAClientBacksOffAndGivesUp(t *testing.T) {
	t.Parallel()
	w := start(t, playground())
	for _, c := range []struct {
		name   string
		retry  client.Reconnect
		tries  int
		states []client.State
	}{
		{"Default", client.Reconnect{}, 5, []client.State{client.Connected, client.Reconnecting, client.Closed}},
		{"AtOnce", client.Reconnect{Base: time.Hour, Tries: 1}, 1, []client.State{client.Connected, client.Reconnecting, client.Closed}},
		{"Off", client.Reconnect{Off: true}, 0, []client.State{client.Connected, client.Closed}},
	} {
		resumes := &failedResumes{world: w.sim}
		machine := w.sim.NewMachine()
		var states []client.State
		var causes []error
		c.retry.Silence = time.Second
		p := w.JoinWith(client.Options{Name: c.name, Dial: machine.Dial, Reconnect: c.retry, RequestTimeout: time.Hour, HTTPClient: &http.Client{Transport: resumes}, On: client.Handlers{
			State:  func(state client.State, _ error) { states = append(states, state) },
			GaveUp: func(cause error) { causes = append(causes, cause) },
		}})
		machine.Cut()
		request := p.Send(driver.RawCall("", "earn", 1))
		err := p.AwaitEnd()
		tries := resumes.triedAt
		if len(tries) != c.tries || !slices.Equal(states, c.states) || len(causes) != 1 || errors.Is(err, errNoNetwork) == c.retry.Off {
			t.Fatalf("%s: %d tries, states %v, gave up for %v, error %v", c.name, len(tries), states, causes, err)
		}
		if _, err := request.Wait(w.Context()); !errors.Is(err, causes[0]) {
			t.Errorf("%s: the waiting request gave %v, want %v", c.name, err, causes[0])
		}
		for i := 1; i < len(tries); i++ {
			if waited, want := tries[i].Sub(tries[i-1]), (2*time.Second)<<(i-1); waited != want {
				t.Errorf("%s: wait %d was %v, want %v", c.name, i, waited, want)
			}
		}
	}
}
