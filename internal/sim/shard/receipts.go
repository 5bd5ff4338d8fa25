package shard

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// A receipt is a row in a page, which is a keyed entity. A page is woken at most once a day to drop all its rows that have expired.
const (
	receiptLife = 7 * 24 * time.Hour
	expirySlack = 24 * time.Hour
	// maxPageBytes leaves room for the outcomes that are still to come, within what NATS stores in one message.
	maxPageBytes = 512 << 10
)

var (
	receiptsField = entity.Field{Name: "receipts", Visibility: schemas.Visibility_VISIBILITY_SERVER}
	// hoursField counts a shard's receipts by the hour in which they were made.
	hoursField = entity.Field{Name: "hours", Visibility: schemas.Visibility_VISIBILITY_SERVER}
)

// receipt is stored under these names. It has neither an answer nor a code while its command is under way.
type receipt struct {
	// At is in Unix seconds. It is when the command was taken, and later, when it got its outcome.
	At int64 `json:"at"`
	// Of tells the command from another with the same idempotency key.
	Of      string          `json:"of"`
	Answer  json.RawMessage `json:"answer,omitempty"`
	Code    string          `json:"code,omitempty"`
	Message string          `json:"message,omitempty"`
}

func (r *receipt) hasOutcome() bool { return r.Answer != nil || r.Code != "" }

func (r *receipt) expiresAt() time.Time { return time.Unix(r.At, 0).Add(receiptLife) }

func receiptsOf(page *tenant) entity.Table {
	if record := page.Record(receiptsField.Name); record != nil {
		return record.Rows
	}
	return entity.Table{}
}

// readReceipt returns nil if the page has no such row.
func readReceipt(page *tenant, row string) (*receipt, error) {
	stored := page.Record(receiptsField.Name).Row(row)
	if stored == nil {
		return nil, nil
	}
	found := &receipt{}
	if err := json.Unmarshal(stored, found); err != nil {
		return nil, fmt.Errorf("a stored receipt is damaged: %w", err)
	}
	return found, nil
}

// writeReceipt removes the row if r is nil.
func (s *Shard) writeReceipt(page *tenant, row string, r *receipt) {
	var value []byte
	if r != nil {
		// An answer is JSON, and all else always encodes.
		value, _ = jsonvalue.Encode(r)
	}
	page.SetRow(receiptsField, row, value)
	s.Journal.MarkUnsaved(&page.Resident, entity.ChangedDurable)
}

// editQuietly wakes or drops an entity of a type. Nearly every command does both to a page of receipts,
// and no hook runs then, so those get no journal entry of their own.
func (s *Shard) editQuietly(kind string, edit func()) {
	if kind == entity.ReceiptsType {
		s.Journal.Unhurried(edit)
	} else {
		edit()
	}
}

// eachFinished visits a tenant's receipts that have an outcome. Only those expire.
func eachFinished(t *tenant, visit func(row string, r *receipt)) {
	if t.Type != entity.ReceiptsType {
		return
	}
	for row := range receiptsOf(t).All() {
		if r := new(receipt); json.Unmarshal(row.Value, r) == nil && r.hasOutcome() {
			visit(row.Key, r)
		}
	}
}

// expiryOf returns when a tenant is to be woken to drop receipts: never, unless it is a page of them.
func expiryOf(t *tenant) int64 {
	due := int64(never)
	eachFinished(t, func(_ string, r *receipt) { due = min(due, r.expiresAt().Add(expirySlack).UnixMilli()) })
	return due
}

// expireReceipts comes before a tenant rests.
func (s *Shard) expireReceipts(t *tenant) {
	eachFinished(t, func(row string, r *receipt) {
		if r.expiresAt().UnixMilli() < s.Clock.UnixMs() {
			s.writeReceipt(t, row, nil)
		}
	})
}

// tally counts the receipts that a shard has made in the last week. It is a keyed entity that never rests.
type tally struct {
	shard *Shard
	// tenant is nil until the shard's first command.
	tenant *tenant
	// total is the sum of its rows as of the hour summedAt.
	total, summedAt int64
}

func hourOf(unixSeconds int64) int64 { return unixSeconds / int64(time.Hour/time.Second) }

// reserve counts one more receipt, unless the shard has had its share of the world's.
func (ty *tally) reserve(now int64, worldLimit uint64) error {
	s := ty.shard
	if ty.tenant == nil {
		id, err := s.Hooks.NewID()
		if err != nil {
			return err
		}
		s.AddEmpty(id, s.newAddress(entity.TallyType, id))
	}
	if ty.summedAt != hourOf(now) {
		ty.sum(hourOf(now))
	}
	shards := uint64(s.Shards.Count)
	if share := (worldLimit + shards - 1) / shards; uint64(ty.total) >= share {
		return refusal.New(refusal.ReceiptsFull, "the world takes %d commands in a week, and one of its shards has had its share", worldLimit)
	}
	ty.add(hourOf(now), 1)
	return nil
}

// sum drops the hours that ended over a week ago.
func (ty *tally) sum(now int64) {
	ty.total = 0
	ty.summedAt = now
	ty.tenant.EnsureRecord(hoursField)
	for row := range ty.tenant.Record(hoursField.Name).Rows.All() {
		if parseNumber([]byte(row.Key)) < now-int64(receiptLife/time.Hour) {
			ty.tenant.SetRow(hoursField, row.Key, nil)
		} else {
			ty.total += parseNumber(row.Value)
		}
	}
	ty.shard.Journal.MarkUnsaved(&ty.tenant.Resident, entity.ChangedDurable)
}

// add leaves alone an hour that has been dropped, if receipts are taken away from it.
func (ty *tally) add(hour, receipts int64) {
	key := strconv.FormatInt(hour, 10)
	count := parseNumber(ty.tenant.Record(hoursField.Name).Row(key)) + receipts
	if count < 0 {
		return
	}
	ty.total += receipts
	ty.tenant.SetRow(hoursField, key, formatNumber(count))
	ty.shard.Journal.MarkUnsaved(&ty.tenant.Resident, entity.ChangedDurable)
}
