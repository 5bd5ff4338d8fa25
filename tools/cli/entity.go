package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/ops/entities"
	"github.com/areamesh/areamesh/tools/internal/ops/report"
)

const (
	defaultListed = 1000
	maxListed     = 100_000
	maxTypeBytes  = 128
)

func entityCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "entity", Short: "Show any entity, and list the keyed ones"}
	show := consoleCommand("show ADDRESS", "Show an entity with its traits and records, given as TYPE/KEY or by id", entityShow)
	show.Long = `Shows an entity with all its traits and records, wherever it is. It wakes and changes nothing.
ADDRESS is TYPE/KEY for a keyed entity, player/ID_OR_NAME for a character, or any entity's id.`
	cmd.AddCommand(show, entityListCommand())
	return cmd
}

// fieldsReport is an entity's traits and records.
type fieldsReport struct {
	Traits  map[string]json.RawMessage            `json:"traits"`
	Records map[string]map[string]json.RawMessage `json:"records"`
}

// describeFields also adds them to a table.
func describeFields(e *schemas.EntityInfo, table *report.Table) fieldsReport {
	fields := fieldsReport{map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}}
	for _, trait := range e.GetTraits() {
		fields.Traits[trait.Name] = trait.Value
		table.Row("trait "+trait.Name, string(trait.Value))
	}
	for _, record := range e.GetRecords() {
		fields.Records[record.Name] = map[string]json.RawMessage{}
		for _, row := range record.Rows {
			fields.Records[record.Name][row.Key] = row.Value
			table.Row(fmt.Sprintf("record %s[%s]", record.Name, row.Key), string(row.Value))
		}
	}
	return fields
}

type foundReport struct {
	ID     uint64         `json:"id,string"`
	Type   string         `json:"type"`
	Key    string         `json:"key,omitempty"`
	Owner  string         `json:"owner"`
	State  entities.State `json:"state"`
	Holder string         `json:"holder"`
	// Position is x, y and z.
	Position []float64 `json:"position,omitempty"`
}

func describeFound(e entities.Found) foundReport {
	described := foundReport{ID: e.Id, Type: e.Type, Key: e.Key, Owner: e.Owner, State: e.State, Holder: e.Holder}
	if p := e.Position; p != nil {
		described.Position = []float64{p.X, p.Y, p.Z}
	}
	return described
}

func openFinder(ctx context.Context, client console.Client) (entities.Finder, error) {
	stored, err := natsstore.Open(ctx, client.Conn, client.World)
	if err != nil {
		return entities.Finder{}, err
	}
	return entities.Finder{Console: client, Store: &stored.Store}, nil
}

func checkTypeName(kind string) error {
	if kind == "" || len(kind) > maxTypeBytes || strings.Contains(kind, "/") || kind != strings.ToValidUTF8(kind, "") {
		return usagef("%.140q is not the name of a type", kind)
	}
	return nil
}

// orOwnType tries a type of the game, and if there is none, one of areamesh's own, whose names start with @.
func orOwnType[T any](kind string, try func(kind string) (T, error)) (T, error) {
	result, err := try(kind)
	if !errors.Is(err, entities.ErrNotKeyed) {
		return result, err
	}
	if own, ownErr := try("@" + kind); !errors.Is(ownErr, entities.ErrNotKeyed) {
		return own, ownErr
	}
	return result, err
}

func findEntity(ctx context.Context, finder entities.Finder, address string) (entities.Found, error) {
	kind, key, isAddress := strings.Cut(address, "/")
	if !isAddress {
		id, err := strconv.ParseUint(address, 10, 64)
		if err != nil || id == 0 {
			return entities.Found{}, usagef("%.140q is neither an entity's id nor TYPE/KEY", address)
		}
		return finder.ByID(ctx, id)
	}
	if err := checkTypeName(kind); err != nil {
		return entities.Found{}, err
	}
	return orOwnType(kind, func(kind string) (entities.Found, error) {
		return finder.ByAddress(ctx, &pb.Address{Type: kind, Key: key})
	})
}

func entityShow(ctx context.Context, client console.Client, args []string) (found findings, err error) {
	finder, err := openFinder(ctx, client)
	if err != nil {
		return found, err
	}
	e, err := findEntity(ctx, finder, args[0])
	if err != nil {
		return found, err
	}
	table := &found.table
	table.Row("entity", e.Id)
	table.Row("type", e.Type)
	if e.Key != "" {
		table.Row("key", e.Key)
	}
	table.Row("owner", e.Owner)
	table.Row("state", fmt.Sprintf("%s (%s)", strings.ReplaceAll(string(e.State), "_", " "), e.Holder))
	if e.Position != nil {
		table.Row("position", describeEntity(e.EntityInfo).place())
	}
	found.value = struct {
		foundReport
		fieldsReport
	}{describeFound(e), describeFields(e.EntityInfo, table)}
	return found, nil
}

func entityListCommand() *cobra.Command {
	var after string
	var limit int
	cmd := consoleCommand("list TYPE", "List the keyed entities of a type, awake or resting",
		func(ctx context.Context, client console.Client, args []string) (findings, error) {
			return entityList(ctx, client, args[0], after, limit)
		})
	cmd.Long = `Lists the keyed entities of a type, a page at a time. It wakes and changes nothing.
Each page is in order of key, but the pages are in no order. An entity that is used between two pages may be on both.`
	cmd.Flags().StringVar(&after, "after", "", "go on from the `CURSOR` that the page before has given")
	cmd.Flags().IntVar(&limit, "limit", defaultListed, "the most entities on a page")
	return cmd
}

func entityList(ctx context.Context, client console.Client, kind, after string, limit int) (found findings, err error) {
	if limit < 1 || limit > maxListed {
		return found, usagef("--limit: %d is not from 1 to %d", limit, maxListed)
	}
	if err := checkTypeName(kind); err != nil {
		return found, err
	}
	finder, err := openFinder(ctx, client)
	if err != nil {
		return found, err
	}
	page, err := orOwnType(kind, func(kind string) (entities.Page, error) { return finder.List(ctx, kind, after, limit) })
	switch {
	case errors.Is(err, entities.ErrBadCursor):
		return found, usagef("--after: %w", err)
	case errors.Is(err, entities.ErrNotKeyed):
		return found, fmt.Errorf("%w; `area entities` lists those that are in a room", err)
	}
	list := []foundReport{}
	found.table.Row("KEY", "ID", "OWNER", "STATE")
	for _, e := range page.Entities {
		list = append(list, describeFound(e))
		found.table.Row(e.Key, e.Id, e.Owner, e.State)
	}
	if page.Next != "" {
		found.table.Row("for more, add --after " + page.Next)
	}
	found.value = struct {
		Entities []foundReport `json:"entities"`
		Next     string        `json:"next"`
	}{list, page.Next}
	return found, err
}
