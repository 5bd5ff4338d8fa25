package cli

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

type stepReport struct {
	Kind    string `json:"kind"`
	Room    string `json:"room"`
	Area    string `json:"area"`
	Name    string `json:"name"`
	Other   string `json:"other"`
	Host    string `json:"host"`
	Reason  string `json:"reason"`
	Applied bool   `json:"applied"`
}

func describeSteps(events ...*schemas.BalanceEvent) (steps []stepReport, found findings) {
	steps = []stepReport{}
	found.table.Row("STEP", "ROOM", "AREA", "HOST", "REASON")
	for _, e := range events {
		steps = append(steps, stepReport{e.Kind, e.Room, e.Area, e.Name, e.Other, e.Host, e.Reason, e.Applied})
		kind := e.Kind
		if !e.Applied {
			kind = "would " + kind
		}
		found.table.Row(kind, e.Room, e.Name, e.Host, e.Reason)
	}
	return steps, found
}

// oneStep reports a single step of the balancer, as an object and not a list.
func oneStep(event *schemas.BalanceEvent, err error) (findings, error) {
	steps, found := describeSteps(event)
	found.value = steps[0]
	return found, err
}

func worldBalance(ctx context.Context, c console.Client, _ []string) (findings, error) {
	pass, err := c.Balance(ctx)
	steps, found := describeSteps(pass.Events...)
	if len(steps) == 0 {
		found = findings{}
		found.table.Row(fmt.Sprintf("nothing to do in mode %s", pass.Mode))
	}
	found.value = map[string]any{"mode": pass.Mode, "steps": steps}
	return found, err
}
