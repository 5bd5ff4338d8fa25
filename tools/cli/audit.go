package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

// auditCannotSee is part of every report, so that nobody takes a passed audit for more than it is.
var auditCannotSee = []string{
	"writes lost by a store that was put back to an earlier moment, unless a service that saw them is still running",
	"whether traits and records hold the right values",
}

type auditReport struct {
	audit.Result
	StorageAlarm string   `json:"storage_alarm,omitempty"`
	CannotSee    []string `json:"cannot_see"`
}

func auditCommand() *cobra.Command {
	cmd := consoleCommand("audit", "Count every entity, and find duplicates and losses", auditWorld)
	cmd.Long = `Counts every entity across the areas' journals, the shelf, pending migrations and the vault.
It only reads, needs NATS alone, and is right while the world runs.
It exits with 1 if an entity is duplicated, lost or out of place, an area's journal is missing,
or a running service has seen NATS lose writes. It cannot itself see that the store was put back to an earlier moment.`
	return cmd
}

func auditWorld(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	stored, err := natsstore.Open(ctx, client.Conn, client.World)
	if err != nil {
		return found, err
	}
	result, err := audit.Run(ctx, &stored.Store)
	if err != nil {
		return found, err
	}
	alarm, err := natsbus.AskAlarm(ctx, client.Conn, client.World)
	if err != nil {
		return found, err
	}
	found.value = auditReport{Result: result, StorageAlarm: alarm, CannotSee: auditCannotSee}
	found.failure = result.Err()
	if alarm != "" {
		found.failure = errors.Join(found.failure, errors.New("a service has a storage alarm: "+report.Text(alarm)))
	}
	table := &found.table
	table.Row("entities", result.Entities)
	table.Row("keyed entities", fmt.Sprintf("%d awake, %d resting", result.Keyed.Awake, result.Keyed.Resting))
	table.Row("duplicates", result.Duplicates)
	table.Row("lost", result.Lost)
	table.Row("pending", result.Pending)
	for _, d := range firstFew(result.DuplicateEntities) {
		table.Row("duplicate", fmt.Sprintf("entity %d: %s", d.Entity, strings.Join(d.Places, ", ")))
	}
	for _, c := range firstFew(result.LostCharacters) {
		table.Row("lost character", fmt.Sprintf("entity %d of player %s", c.Entity, c.Player))
	}
	for _, fault := range firstFew(result.Keyed.Faults) {
		table.Row("keyed fault", fault)
	}
	for _, id := range firstFew(result.MissingJournals) {
		table.Row("missing journal", "area "+id)
	}
	for _, digest := range firstFew(result.MissingLevelFiles) {
		table.Row("missing level file", digest)
	}
	for _, id := range firstFew(result.PendingMigrations) {
		table.Row("pending migration", id)
	}
	if result.Unchecked > 0 {
		table.Row("unchecked", counted(result.Unchecked, "character")+" kept migrating")
	}
	for _, blindSpot := range auditCannotSee {
		table.Row("cannot see", blindSpot)
	}
	return found, nil
}
