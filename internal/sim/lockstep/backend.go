package lockstep

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// Command is a command that has been sent. The other fields are set once Done is.
type Command struct {
	Done   bool
	Answer []byte
	Err    error
}

// backendLink is the backend's service. It has a node of its own, since its calls must be able to wait for ticks.
type backendLink struct {
	service *backend.Service
	run     func(work func(context.Context))
}

// startBackend does nothing after the first time. Most tests send no command, and so never need the service.
func (w *World) startBackend() (err error) {
	if w.backend.service != nil {
		return nil
	}
	n, _ := w.cluster.NewNode("backend")
	n.Clock = clock{w}
	w.backend.run = n.Go
	w.backend.service, err = backend.Start(n, backend.Config{Shards: w.login.Shards, IsPlayerID: plainName.MatchString})
	return err
}

// SendCommand sends a command as a game's backend does, and sends it again for as long as it has no outcome. It takes no time.
func (w *World) SendCommand(request *schemas.CommandRequest) (*Command, error) {
	if err := w.startBackend(); err != nil {
		return nil, err
	}
	sent := &Command{}
	w.backend.run(func(ctx context.Context) {
		answer, err := w.backend.service.Command(ctx, request)
		for refusal.Code(err) == refusal.Timeout && ctx.Err() == nil {
			answer, err = w.backend.service.Command(ctx, request)
		}
		*sent = Command{Done: true, Answer: answer.GetData(), Err: err}
	})
	w.runTasks()
	w.settle()
	return sent, nil
}

// Outbox returns all that an outbox holds, repeats included.
func (w *World) Outbox(name string) (items []*schemas.OutboxItem, err error) {
	if !w.Rules.Outboxes[name] {
		return nil, fmt.Errorf("the game has no outbox %q", name)
	}
	for cursor := ""; ; {
		page, err := outbox.Read(w.ctx, w.node.Store.Outbox, name, cursor)
		if err != nil || len(page.Items) == 0 {
			return items, err
		}
		items = append(items, page.Items...)
		cursor = page.Cursor
	}
}

// stallingOutbox holds back the host's items.
type stallingOutbox struct {
	store.Outbox
	w *World
}

func (o stallingOutbox) Append(ctx context.Context, name string, data []byte) error {
	if err := o.w.faultsChanged.Until(ctx, func() bool { return !o.w.Faults.StallOutbox }); err != nil {
		return err
	}
	return o.Outbox.Append(ctx, name, data)
}
