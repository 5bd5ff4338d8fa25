package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

func quarantineCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "quarantine", Short: "List and clear the hooks that have hung"}
	clearing := consoleCommand("clear ID", "Let a quarantined hook run again, or with `all` every one", quarantineClear)
	clearing.Args = cobra.MatchAll(clearing.Args, func(_ *cobra.Command, args []string) error {
		_, err := parseQuarantineID(args[0])
		return err
	})
	cmd.AddCommand(consoleCommand("list", "List the quarantined hooks, with their stacks", quarantineList), clearing)
	return cmd
}

type quarantineReport struct {
	ID        uint64       `json:"id"`
	Build     string       `json:"build"`
	InForce   bool         `json:"in_force"`
	Function  string       `json:"function"`
	Place     string       `json:"place"`
	WholeType bool         `json:"whole_type"`
	Hooks     []hookReport `json:"hooks"`
	Hangs     []hangReport `json:"hangs"`
}

type hookReport struct {
	Type string `json:"type"`
	Hook string `json:"hook"`
	Name string `json:"name"`
}

type hangReport struct {
	hookReport
	Entity   uint64    `json:"entity,string"`
	Area     string    `json:"area"`
	Host     string    `json:"host"`
	At       time.Time `json:"at"`
	Spinning bool      `json:"spinning"`
	Stack    string    `json:"stack"`
}

func reportHook(hook *schemas.HookName) hookReport {
	return hookReport{Type: hook.GetType(), Hook: hook.GetHook(), Name: hook.GetName()}
}

func reportQuarantine(q *schemas.Quarantine) quarantineReport {
	r := quarantineReport{ID: q.Id, Build: q.Build, InForce: q.InForce, Function: q.Function, Place: q.Place, WholeType: q.WholeType}
	for _, hook := range q.Hooks {
		r.Hooks = append(r.Hooks, reportHook(hook))
	}
	for _, hang := range q.Hangs {
		r.Hangs = append(r.Hangs, hangReport{
			hookReport: reportHook(hang.Hook), Entity: hang.Entity, Area: hang.Area, Host: hang.Host,
			At: time.UnixMilli(hang.AtUnixMs).UTC(), Spinning: hang.Spinning, Stack: hang.Stack,
		})
	}
	return r
}

func quarantineList(ctx context.Context, c console.Client, _ []string) (found findings, err error) {
	quarantines, err := c.Quarantines(ctx)
	list := []quarantineReport{}
	for i, q := range quarantines {
		list = append(list, reportQuarantine(q))
		if i > 0 {
			found.table.Row()
		}
		addQuarantineRows(&found.table, q)
	}
	if len(list) == 0 {
		found.table.Row("no hook is quarantined")
	}
	found.value = list
	return found, err
}

func addQuarantineRows(table *report.Table, q *schemas.Quarantine) {
	state := "fails on " + quarantine.DescribeScope(q)
	if !q.InForce {
		state = "over: no host runs its build"
	}
	table.Row("id", q.Id)
	table.Row("function", strings.TrimSpace(q.Function+" "+q.Place))
	table.Row("build", q.Build)
	table.Row("state", state)
	for _, hang := range firstFew(q.Hangs) {
		at := time.UnixMilli(hang.AtUnixMs).UTC().Format(time.RFC3339)
		table.Row("hung", fmt.Sprintf("%s, %s, in area %s on %s at %s", quarantine.DescribeHang(hang), howItHung(hang), cmp.Or(hang.Area, "-"), hang.Host, at))
		for line := range strings.Lines(hang.Stack) {
			table.Row(" ", "  "+strings.TrimSuffix(line, "\n"))
		}
	}
}

func howItHung(hang *schemas.Hang) string {
	if hang.Spinning {
		return "spinning"
	}
	return "waiting"
}

// parseQuarantineID returns 0 for "all".
func parseQuarantineID(text string) (uint64, error) {
	if text == "all" {
		return 0, nil
	}
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil || id == 0 {
		return 0, usagef("%q is neither an id from `quarantine list` nor `all`", text)
	}
	return id, nil
}

func quarantineClear(ctx context.Context, c console.Client, args []string) (found findings, err error) {
	id, err := parseQuarantineID(args[0])
	if err != nil {
		return found, err
	}
	cleared, err := c.ClearQuarantine(ctx, id)
	ids := []uint64{}
	for _, q := range cleared {
		ids = append(ids, q.Id)
	}
	found.value = map[string]any{"cleared": ids}
	found.table.Row("cleared " + counted(len(ids), "quarantine"))
	return found, err
}

// describeQuarantined is the world status's line about quarantined hooks.
func describeQuarantined(count uint32) string {
	if count == 0 {
		return "none"
	}
	return counted(int(count), "hook") + "; see `quarantine list`"
}

// printHung tells the user of dev that a hook has hung, and what has come of that.
func printHung(w io.Writer, hung *host.HungError) {
	var text strings.Builder
	fmt.Fprintf(&text, "\nThe hook %s hung. It was %s here:\n\n", report.Text(quarantine.DescribeHang(hung.Hang)), howItHung(hung.Hang))
	for line := range strings.Lines(hung.Hang.Stack) {
		fmt.Fprintf(&text, "    %s\n", report.Text(strings.TrimSuffix(line, "\n")))
	}
	fmt.Fprintf(&text, "\nIts host is restarting. The hook now fails at once on %s, until you rebuild the game or run `quarantine clear %d`.\n",
		report.Text(quarantine.DescribeScope(hung.Quarantine)), hung.Quarantine.GetId())
	if hung.Hang.Spinning {
		text.WriteString("Go cannot stop it, so it keeps one core busy until dev ends.\n")
	}
	fmt.Fprintln(w, text.String())
}
