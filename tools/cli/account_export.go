package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

type exportedCharacter struct {
	Room   string  `json:"room"`
	Entity uint64  `json:"entity,string"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Z      float64 `json:"z"`
	fieldsReport
	Carried []exportedThing   `json:"carried"`
	Mail    []exportedMessage `json:"mail"`
}

type exportedThing struct {
	ID   uint64 `json:"id,string"`
	Type string `json:"type"`
	fieldsReport
}

type exportedMessage struct {
	Name       string          `json:"name"`
	Data       json.RawMessage `json:"data,omitempty"`
	FromEntity uint64          `json:"from_entity,string"`
	FromType   string          `json:"from_type"`
	Since      time.Time       `json:"since"`
}

func exportCommand() *cobra.Command {
	cmd := consoleCommand("export ACCOUNT", "Print an account and its characters as JSON, without timers, kept rooms or things in the world", accountExport)
	// There is no table, so --json is taken and changes nothing.
	resolveTarget := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := cmd.Flags().Set("json", "true"); err != nil {
			return err
		}
		return resolveTarget(cmd, args)
	}
	return cmd
}

func accountExport(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	info, err := client.Account(ctx, args[0])
	if err != nil {
		return found, err
	}
	account := reportAccount(info)
	for i, c := range account.Characters {
		export, err := client.Export(ctx, c.ID)
		if err != nil {
			return found, fmt.Errorf("player %s: %w", c.ID, err)
		}
		account.Characters[i].exportedCharacter = reportExport(export)
	}
	found.value = account
	return found, nil
}

func reportExport(export *schemas.CharacterExport) *exportedCharacter {
	at := export.Entity.GetPosition()
	r := &exportedCharacter{
		Room: export.Room, Entity: export.Entity.GetId(), X: at.GetX(), Y: at.GetY(), Z: at.GetZ(),
		fieldsReport: reportFields(export.Entity), Carried: []exportedThing{}, Mail: []exportedMessage{},
	}
	for _, thing := range export.Carried {
		r.Carried = append(r.Carried, exportedThing{ID: thing.Id, Type: thing.Type, fieldsReport: reportFields(thing)})
	}
	for _, m := range export.Mail {
		r.Mail = append(r.Mail, exportedMessage{
			Name: m.Name, Data: m.Data, FromEntity: m.FromEntity, FromType: m.FromType, Since: time.UnixMilli(m.SinceUnixMs).UTC(),
		})
	}
	return r
}
