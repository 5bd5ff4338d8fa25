package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

const defaultFailuresListed = 20

func jobCommand() *cobra.Command {
	var limit int
	failures := consoleCommand("failures", "List the jobs that have failed for good, newest first",
		func(ctx context.Context, client console.Client, _ []string) (findings, error) {
			return jobFailures(ctx, client, limit)
		})
	failures.Long = `Lists the jobs that have used up their attempts, newest first, with the cause of each one's last failure.
They are items of the outbox ` + entity.FailedJobsOutbox + `, and are kept for as long as any other.`
	failures.Flags().IntVar(&limit, "limit", defaultFailuresListed, "the most failures to list")
	failures.Args = cobra.MatchAll(failures.Args, func(*cobra.Command, []string) error {
		if limit < 1 || limit > maxListed {
			return usagef("--limit: %d is not from 1 to %d", limit, maxListed)
		}
		return nil
	})
	cmd := &cobra.Command{Use: "job", Short: "See which of the game's jobs have failed"}
	cmd.AddCommand(failures)
	return cmd
}

// failedJobReport is an entity.FailedJob, under names in the manner of the other reports.
type failedJobReport struct {
	Time       time.Time `json:"time"`
	Job        string    `json:"job"`
	ID         string    `json:"id"`
	Attempts   uint32    `json:"attempts"`
	Entity     string    `json:"entity"`
	EntityType string    `json:"entity_type"`
	Code       string    `json:"code"`
	Cause      string    `json:"cause"`
}

func jobFailures(ctx context.Context, client console.Client, limit int) (found findings, err error) {
	stored, err := natsstore.Open(ctx, client.Conn, client.World)
	if err != nil {
		return found, err
	}
	// One more shows whether there are older ones.
	items, err := outbox.Newest(ctx, stored.Outbox, entity.FailedJobsOutbox, limit+1)
	if err != nil {
		return found, err
	}
	if len(items) == 0 {
		found.table.Row("no job has failed for good")
	} else {
		found.table.Row("TIME", "JOB", "ID", "ENTITY", "ATTEMPTS", "CODE", "CAUSE")
	}
	list := []failedJobReport{}
	for _, item := range items[:min(len(items), limit)] {
		var f entity.FailedJob
		if err := json.Unmarshal(item.Data, &f); err != nil {
			return found, fmt.Errorf("item %s of the outbox %s: %w", item.Id, entity.FailedJobsOutbox, err)
		}
		at := time.UnixMilli(item.UnixMs).UTC()
		list = append(list, failedJobReport{at, f.Job, f.ID, f.Attempts, f.Entity, f.EntityType, f.Code, f.Cause})
		found.table.Row(at.Format(time.RFC3339), f.Job, f.ID, f.Entity, f.Attempts, f.Code, f.Cause)
	}
	if len(items) > limit {
		found.table.Row("for older ones, raise --limit")
	}
	found.value = list
	return found, nil
}
