package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

const (
	// outboxWait is short, since a request that a dying session service takes with it is only missed after its wait.
	outboxWait  = 2 * time.Second
	outagePause = 500 * time.Millisecond
)

func outboxCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "outbox NAME", Short: "Print an outbox's items as they come, until interrupted", Args: exactArgs("NAME")}
	cmd.Long = `Prints one JSON object a line, with an item's id, time and data, and a cursor. It waits through outages.
To go on later, give the last line's cursor to --after. No item is missed, but one may come again under the same id.`
	t := addTarget(cmd)
	cmd.Flags().Lookup("json").Usage = "changes nothing: the lines are always JSON"
	f := &outboxFollower{}
	cmd.Flags().StringVar(&f.cursor, "after", "", "the `cursor` to go on from (default the oldest item that is kept)")
	cmd.Flags().BoolVar(&f.follows, "follow", true, "wait for more items; with --follow=false, stop at the newest")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		f.client, err = t.connectAsBackend(cmd.Context())
		if err != nil {
			return err
		}
		defer f.client.Conn.Close()
		f.name = args[0]
		f.out = cmd.OutOrStdout()
		f.notes = cmd.ErrOrStderr()
		if err := f.run(cmd.Context()); err != nil {
			return err
		}
		// This one is newer than the last line's, and so expires later.
		if f.cursor != "" {
			fmt.Fprintln(f.notes, "to go on from here, use --after", report.Text(f.cursor))
		}
		return nil
	}
	return cmd
}

// outboxFollower prints an outbox.
type outboxFollower struct {
	client     console.Client
	name       string
	follows    bool
	out, notes io.Writer
	// cursor lies after all that has been printed.
	cursor string
}

// run returns nil when ctx ends, or at the outbox's end if it does not follow.
func (f *outboxFollower) run(ctx context.Context) error {
	var wait time.Duration
	if f.follows {
		wait = outboxWait
	}
	inOutage := false
	for {
		page, err := f.client.Outbox(ctx, f.name, f.cursor, wait)
		switch code := refusal.Code(err); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is the ordinary end.
		case f.follows && refusal.InvitesRetry(code):
			if !inOutage {
				fmt.Fprintln(f.notes, "waiting for the world:", report.Text(err.Error()))
			}
			inOutage = true
			_ = task.Sleep(ctx, outagePause)
			continue
		case err != nil:
			return fmt.Errorf("%s: %w", code, err)
		case inOutage:
			fmt.Fprintln(f.notes, "the world answers again")
			inOutage = false
		}
		if err := f.print(page); err != nil || !f.follows && len(page.Items) == 0 {
			return err
		}
	}
}

// print gives each line a cursor from which nothing is missed. Only a page's last item can have the page's own.
func (f *outboxFollower) print(page *schemas.OutboxPage) error {
	for i, item := range backend.ItemsOf(page) {
		line := struct {
			backend.Item
			Cursor string `json:"cursor"`
		}{item, f.cursor}
		if i == len(page.Items)-1 {
			line.Cursor = page.Cursor
		}
		if err := report.JSONLine(f.out, line); err != nil {
			return err
		}
	}
	f.cursor = page.Cursor
	return nil
}
