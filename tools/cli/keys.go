package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func worldRotateKeys(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	rotated, running, err := client.RotateKeys(ctx)
	found.value = map[string]int{"rotated": rotated, "gateways": running}
	found.table.Row(fmt.Sprintf("%d of %d gateways have a new token key", rotated, running))
	if rotated == 0 {
		found.failure = errors.New("no gateway answered; is one running, and may this NATS user send console.rotate_keys?")
	} else if rotated < running {
		found.failure = errors.New("not every gateway answered; try again")
	}
	return found, err
}
