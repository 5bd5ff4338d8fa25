package entity

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// The limits on the keyed entities that one player watches.
const (
	MaxWatched      = 64
	MaxWatchedBytes = 512 << 10
)

// WatchList is the record in which a character keeps what its player watches. A row's key is TYPE/KEY, and its value
// a number that rises with each watch. Being a record, it is saved and migrates like any other, and the feed takes it to the gateway.
const WatchList = "@watched"

var watchListField = Field{Name: WatchList, Visibility: schemas.Visibility_VISIBILITY_SERVER}

// SplitAddress is the inverse of FormatAddress.
func SplitAddress(name string) *pb.Address {
	kind, key, _ := strings.Cut(name, "/")
	return &pb.Address{Type: kind, Key: key}
}

// Watches reports whether a character watches the entity at a formatted address.
func (e *Entity) Watches(name string) bool { return e.Record(WatchList).Row(name) != nil }

// Watched returns the formatted addresses that a character watches, oldest first.
func (e *Entity) Watched() (names []string) {
	for _, row := range e.watchRows() {
		names = append(names, row.Key)
	}
	return names
}

func (e *Entity) watchRows() []*schemas.Row {
	record := e.Record(WatchList)
	if record == nil {
		return nil
	}
	rows := record.Since(0).Rows
	slices.SortStableFunc(rows, func(a, b *schemas.Row) int { return cmp.Compare(watchNumber(a), watchNumber(b)) })
	return rows
}

func watchNumber(row *schemas.Row) uint64 {
	number, _ := strconv.ParseUint(string(row.Value), 10, 64)
	return number
}

// Watch adds an address to the list of the turn's character, unless it is there.
func (t *Turn) Watch(address *pb.Address) {
	name := FormatAddress(address)
	if t.self.Watches(name) {
		return
	}
	rows := t.self.watchRows()
	if len(rows) >= MaxWatched {
		t.Fail(refusal.New(refusal.TooLarge, "a player watches at most %d keyed entities", MaxWatched))
		return
	}
	var last uint64
	if len(rows) > 0 {
		last = watchNumber(rows[len(rows)-1])
	}
	t.Edit(ChangedDurable).SetRow(watchListField, name, strconv.AppendUint(nil, last+1, 10))
}

// Unwatch takes an address off that list, if it is there.
func (t *Turn) Unwatch(address *pb.Address) {
	if name := FormatAddress(address); t.self.Watches(name) {
		t.Edit(ChangedDurable).SetRow(watchListField, name, nil)
	}
}

// NamedBy returns the id of the entity that a request is for, or 0 if it names none.
func NamedBy(request *schemas.Request) uint64 {
	return cmp.Or(request.GetCall().GetEntity(), request.GetTraitUpdate().GetEntity())
}
