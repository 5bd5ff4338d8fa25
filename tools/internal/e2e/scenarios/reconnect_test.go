package scenarios

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func reportBreaks(causes chan<- error) client.Handlers {
	return client.Handlers{State: func(state client.State, cause error) {
		if state == client.Reconnecting {
			select {
			case causes <- cause:
			default:
			}
		}
	}}
}

// wantPlaying requires that a player still has their entity and can move it.
func wantPlaying(t *testing.T, p *worldtest.Player, to motion.Vec) {
	t.Helper()
	p.WalkTo(to)
	if got := p.Self().Entity; got != p.EntityID {
		t.Fatalf("entity %d has become %d", p.EntityID, got)
	}
}

func mustStop(t *testing.T, s *dev.Service) {
	t.Helper()
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
}

func TestAResumeIsNotHeldUpByAnOldConnectionThatStoppedReading(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, playground())
	watcher, login := newWitness(w, "Watcher"), post(t, w, "login", `{"name": "Ada"}`)
	old := w.ConnectBare(login.Token, 0)
	entity := old.Enter().Entity
	awaitTrait(w, watcher.Player, entity, "coins", "0")

	// The old connection stays alive, so a resume that waited for it would never end.
	old.Deafen()
	old.Send(rawCall("din", "din", 40))
	old.Send(rawCall("stuck", "earn", 5))
	awaitTrait(w, watcher.Player, entity, "coins", "5")

	next := w.ConnectBare(resume(t, w, login).Token, 0)
	if got := next.Enter().Entity; got != entity {
		t.Fatalf("entity %d resumed as %d", entity, got)
	}
	next.Send(rawCall("stuck", "earn", 5))
	next.Send(rawCall("new", "earn", 1))
	if got := next.Answer("new"); string(got.Data) != "6" {
		t.Fatalf("got {%v}, want 6 coins", got)
	}
	awaitTrait(w, watcher.Player, entity, "coins", "6")
	watcher.wantUnbroken(t, entity)
}

func TestAPlayerWhoseSourcePortChangesGoesOnAndLosesNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, playground())
	relay, breaks := worldtest.NewRelay(t), make(chan error, 1)
	relay.Forward(w)
	watcher := newWitness(w, "Watcher")
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: relay.Dial, On: reportBreaks(breaks), RequestTimeout: time.Minute})
	watcher.follow(ada)
	var sent []*client.Pending
	for i := range 20 {
		sent = append(sent, ada.Send(rawCall("", "earn", 1)))
		if i == 10 {
			wantAnswer(t, sent[0], 1)
			relay.Rebind()
		}
	}
	_ = worldtest.Receive(t, "the break", breaks)
	for i, request := range sent {
		wantAnswer(t, request, i+1)
	}
	wantPlaying(t, ada, motion.Vec{X: -2, Z: 2})
	earn(t, ada, 0, 20)
	watcher.wantUnbroken(t, ada.EntityID)
}

func TestAClientResumesThroughAnotherGateway(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"stops", "dies"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			options := playground()
			options.Proxied = "gateway"
			w := worldtest.Start(t, options)
			first, breaks := w.Services("gateway")[0], make(chan error, 1)
			var toFirst worldtest.Cable
			var dialled atomic.Value
			dial := func(to netip.AddrPort) (net.Conn, error) {
				dialled.Store(to.String())
				if to.String() == first.Address {
					return toFirst.Dial(to)
				}
				return net.Dial("udp", to.String())
			}
			ada := w.JoinWith(client.Options{Name: "Ada", Dial: dial, On: reportBreaks(breaks), RequestTimeout: time.Minute})
			earn(t, ada, 1, 1)
			second := w.Launch("gateway", nil)
			if end == "stops" {
				mustStop(t, first)
				wantRefusal(t, worldtest.Receive(t, "the break", breaks), refusal.Restarting)
			} else {
				// Nobody hears from it again, as after a crash.
				toFirst.Cut()
				w.Proxy(first.ID).Stall()
			}
			earn(t, ada, 1, 2)
			wantPlaying(t, ada, motion.Vec{X: -2, Z: 2})
			if dialled.Load() != second.Address {
				t.Fatalf("Ada is at %v, not at the second gateway %s", dialled.Load(), second.Address)
			}
			w.Audit(1)
		})
	}
}

var errNoNetwork = errors.New("no network")

// failedResumes lets a login through, and notes when each resume was tried.
type failedResumes []time.Time

func (f *failedResumes) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/resume") {
		return http.DefaultTransport.RoundTrip(r)
	}
	*f = append(*f, time.Now())
	return nil, errors.Join(errNoNetwork, r.Body.Close())
}

func TestAClientBacksOffAndGivesUp(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, playground())
	for _, c := range []struct {
		name   string
		retry  client.Reconnect
		tries  int
		states []client.State
	}{
		{"Default", client.Reconnect{Base: 20 * time.Millisecond}, 5, []client.State{client.Connected, client.Reconnecting, client.Closed}},
		{"AtOnce", client.Reconnect{Base: time.Hour, Tries: 1}, 1, []client.State{client.Connected, client.Reconnecting, client.Closed}},
		{"Off", client.Reconnect{Off: true}, 0, []client.State{client.Connected, client.Closed}},
	} {
		var tries failedResumes
		var cable worldtest.Cable
		var states []client.State
		var causes []error
		c.retry.Silence = time.Second
		p := w.JoinWith(client.Options{Name: c.name, Dial: cable.Dial, Reconnect: c.retry, HTTPClient: &http.Client{Transport: &tries}, On: client.Handlers{
			State:  func(state client.State, _ error) { states = append(states, state) },
			GaveUp: func(cause error) { causes = append(causes, cause) },
		}})
		cable.Cut()
		request := p.Send(rawCall("", "earn", 1))
		worldtest.Receive(t, "the client to give up", p.Done())
		if len(tries) != c.tries || !slices.Equal(states, c.states) || len(causes) != 1 || errors.Is(p.Err(), errNoNetwork) == c.retry.Off {
			t.Fatalf("%s: %d tries, states %v, gave up for %v, error %v", c.name, len(tries), states, causes, p.Err())
		}
		if _, err := request.Wait(t.Context()); !errors.Is(err, causes[0]) {
			t.Errorf("%s: the waiting request gave %v, want %v", c.name, err, causes[0])
		}
		for i := 1; i < len(tries); i++ {
			if waited, least := tries[i].Sub(tries[i-1]), c.retry.Base<<(i-1); waited < least {
				t.Errorf("%s: wait %d was %v, want at least %v", c.name, i, waited, least)
			}
		}
	}
}
