package script

import (
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
)

// rowSteps is what reading a row costs, besides its bytes.
const rowSteps = 2

// table is one of an entity's records, as a running script reads it.
type table struct {
	thread   *starlark.Thread
	entity   *entity.Entity
	declared *entity.Declaration
}

func (v entityValue) table(t *starlark.Thread, record string) (table, error) {
	declared, err := untyped.RecordFor(t.Local(rulesKey).(*entity.Rules), record)
	return table{t, v.e, declared}, err
}

// rows has none if the entity lacks the record.
func (t table) rows() entity.Table {
	if stored := t.entity.Record(t.declared.Name); stored != nil {
		return stored.Rows
	}
	return entity.Table{}
}

func (t table) value(key string) []byte { return t.entity.Record(t.declared.Name).Row(key) }

// check refuses a stored row that no longer fits the record's Go type.
func (t table) check(key string, value []byte) error {
	if value == nil || t.declared.Fits == nil {
		return nil
	}
	if err := t.declared.Fits(value); err != nil {
		return t.entity.RowMisfit(t.declared.Name, key, err)
	}
	return nil
}

func (t table) read(key string, value []byte) (starlark.Value, error) {
	if err := charge(t.thread, rowSteps); err != nil {
		return nil, err
	}
	if err := t.check(key, value); err != nil {
		return nil, err
	}
	return readValue(t.thread, value)
}

func (v entityValue) row(t *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var record, key string
	var otherwise starlark.Value = starlark.None
	if err := starlark.UnpackArgs(b.Name(), args, named, "record", &record, "key", &key, "default?", &otherwise); err != nil {
		return nil, err
	}
	stored, err := v.table(t, record)
	if err != nil {
		return nil, err
	}
	if value := stored.value(key); value != nil {
		return stored.read(key, value)
	}
	return otherwise, nil
}

// rows can return a page, since a large table costs more than one hook may spend.
func (v entityValue) rows(t *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var record string
	var after starlark.Value
	limit := math.MaxInt
	if err := starlark.UnpackArgs(b.Name(), args, named, "record", &record, "after??", &after, "limit??", &limit); err != nil {
		return nil, err
	}
	if limit < 0 {
		return nil, fmt.Errorf("rows: got the limit %d, want 0 or more", limit)
	}
	first, isKey := starlark.AsString(after)
	if isKey {
		// This is the least text that sorts after it.
		first = first[:min(len(first), entity.MaxKeyBytes)] + "\x00"
	} else if after != nil {
		return nil, fmt.Errorf("rows: for parameter after: got %s, want a key", after.Type())
	}
	stored, err := v.table(t, record)
	if err != nil {
		return nil, err
	}
	page := starlark.NewDict(0)
	for row := range stored.rows().From(first) {
		if page.Len() == limit {
			break
		}
		value, err := stored.read(row.Key, row.Value)
		if err != nil {
			return nil, err
		}
		_ = page.SetKey(starlark.String(row.Key), value)
	}
	return page, nil
}

func (v entityValue) rowCount(t *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var record string
	if err := starlark.UnpackArgs(b.Name(), args, named, "record", &record); err != nil {
		return nil, err
	}
	stored, err := v.table(t, record)
	if err != nil {
		return nil, err
	}
	return starlark.MakeInt(stored.rows().Len()), nil
}

func (c *call) setRow() {
	var record, key string
	var value payload
	if !c.unpack("record", &record, "key", &key, "value", &value) {
		return
	}
	turn := untyped.TurnOf(c.Context)
	stored, err := entityValue{turn.Self()}.table(c.thread, record)
	if !c.ok(err) || !c.ok(untyped.CheckNewRow(stored.declared, value)) {
		return
	}
	if turn.IsUpgrade() || c.ok(stored.check(key, stored.value(key))) {
		turn.SetRow(stored.declared, key, value)
	}
}

func (c *call) removeRow() {
	var record, key string
	if !c.unpack("record", &record, "key", &key) {
		return
	}
	if declared, err := untyped.RecordFor(c.world().Rules(), record); c.ok(err) {
		untyped.TurnOf(c.Context).SetRow(declared, key, nil)
	}
}
