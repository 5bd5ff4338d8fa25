package deploy

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func (d *deployment) backendSendsAndReads(t *testing.T) {
	buyer, err := client.Connect(worldtest.Patiently(t), client.Options{URL: d.loginURL, Name: "Buyer"})
	worldtest.Check(t, err)
	defer buyer.Close()
	id, err := console.Client{Conn: d.connect(t, "operator"), World: world}.PlayerID(worldtest.Patiently(t), "Buyer")
	worldtest.Check(t, err)
	if answer := d.run(t, "backend", "call", "grant", "player/"+id, `{"gem": 5}`); string(answer) != `{"gem":5}`+"\n" {
		t.Errorf("the grant was answered with %q", answer)
	}
	spot := 0
	worldtest.Eventually(t, "a tree is placed", func() bool {
		spot++
		at := buyer.Self().Confirmed.Position
		tree := map[string]any{"entityType": "spruce-tree", "x": at.X + float64(spot%4*4-6), "z": at.Z + float64(spot/4%4*4-6)}
		return buyer.Call(worldtest.Patiently(t), "entity_place", tree, nil) == nil
	})
	worldtest.Eventually(t, "a placement is read", func() bool {
		return strings.Contains(string(d.run(t, "backend", "outbox", "placements", "--follow=false")), id)
	})
}

func (d *deployment) backendDoesNothingElse(t *testing.T) {
	nc := d.connect(t, "backend")
	expectDenied(t, nc, storageWrites)
	expectDenied(t, nc, commands())
	expectDenied(t, nc, []string{
		subjects.Console("status"), subjects.Console("player"), subjects.Input("spare"), subjects.WorldEvent(), subjects.OutboxNames(),
		world + ".v1.outbox.spare", "$SRV.PING", "_INBOX.session.spare",
	})
	for _, subject := range []string{">", subjects.BackendCommand(), subjects.WholeFeed("overworld")} {
		_, err := nc.SubscribeSync(subject)
		worldtest.Check(t, errors.Join(err, nc.Flush()))
		if err := nc.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), `Subscription to "`+subject+`"`) {
			t.Errorf("backend may subscribe to %s", subject)
		}
	}
	for _, user := range []string{"monitor", "gateway"} {
		expectDenied(t, d.connect(t, user), []string{subjects.BackendCommand(), subjects.BackendOutbox()})
	}
}

// backendCannotAimAnswers names, as its replies, subjects that session may write to.
func (d *deployment) backendCannotAimAnswers(t *testing.T) {
	nc, operator := d.connect(t, "backend"), d.connect(t, "operator")
	requests, err := operator.SubscribeSync(subjects.BackendOutbox())
	worldtest.Check(t, errors.Join(err, operator.Flush()))
	for _, aim := range []string{"$KV." + world + "_players.spare", subjects.Area("spare"), "_INBOX.session.spare"} {
		read := saved.Marshal(&schemas.OutboxRequest{Name: aim})
		var seen *nats.Msg
		// The other nodes may not know of the operator's subscription yet.
		worldtest.Eventually(t, "the operator sees the request", func() bool {
			worldtest.Check(t, nc.PublishRequest(subjects.BackendOutbox(), aim, read))
			seen, err = requests.NextMsg(time.Second)
			return err == nil && bytes.Equal(seen.Data, read)
		})
		// Session answers where it is told to, so it is NATS that must have replaced the subject.
		if !strings.HasPrefix(seen.Reply, "_R_.") {
			t.Errorf("a backend that names %s has session answer to %s", aim, seen.Reply)
		}
	}
}
