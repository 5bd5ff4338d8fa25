package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/store"
	"github.com/areamesh/areamesh/tools/internal/audit"
	"github.com/areamesh/areamesh/tools/internal/console"
)

// maxDetails bounds the rows of each kind in the table; --json has them all.
const maxDetails = 20

func auditCommand() *cobra.Command {
	cmd := consoleCommand("audit", "Count every entity, and find duplicates and losses", auditWorld)
	cmd.Long = `Counts every entity across the areas' journals, pending migrations and the vault.
It only reads, needs NATS alone, and is right while the world runs.
It exits with 1 if an entity is duplicated or lost, or an area's journal is missing.`
	return cmd
}

func auditWorld(ctx context.Context, client console.Client, _ []string) (found findings, err error) {
	stored, err := store.Open(ctx, client.Conn, client.World)
	if err != nil {
		return found, err
	}
	result, err := audit.Run(ctx, stored)
	if err != nil {
		return found, err
	}
	found.value, found.failure = result, result.Err()
	table := &found.table
	table.Row("entities", result.Entities)
	table.Row("duplicates", result.Duplicates)
	table.Row("lost", result.Lost)
	table.Row("pending", result.Pending)
	for _, d := range first(result.DuplicateEntities) {
		table.Row("duplicate", fmt.Sprintf("entity %d: %s", d.Entity, strings.Join(d.Places, ", ")))
	}
	for _, c := range first(result.LostCharacters) {
		table.Row("lost character", fmt.Sprintf("entity %d of player %s", c.Entity, c.Player))
	}
	for _, id := range first(result.MissingJournals) {
		table.Row("missing journal", "area "+id)
	}
	for _, id := range first(result.PendingMigrations) {
		table.Row("pending migration", id)
	}
	if result.Unchecked > 0 {
		table.Row("unchecked", counted(result.Unchecked, "character")+" kept migrating")
	}
	return found, nil
}

func first[T any](details []T) []T { return details[:min(len(details), maxDetails)] }
