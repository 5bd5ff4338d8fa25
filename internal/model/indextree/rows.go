package indextree

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
)

// Row is a member, a place or a child, as JSON. Most of a node's rows are never decoded: what must be known of
// every one is in its first field, which count and isRemoval read directly.
type Row struct {
	Key   string          `json:"k"`
	Value json.RawMessage `json:"v"`
}

// member is the latest update of a member.
type member struct {
	// SweepsLeft is above 0 if the member has been removed. The row goes when it runs out.
	SweepsLeft int    `json:"x,omitempty"`
	Version    uint64 `json:"v"`
	// Placed is the version in the key of the member's place, if that is not Version. An update that changes nothing leaves the place alone.
	Placed uint64          `json:"p,omitempty"`
	Score  float64         `json:"s,omitempty"`
	Data   json.RawMessage `json:"d,omitempty"`
}

// place is a member's position in the order. Each is added once and taken away once, in either order.
type place struct {
	// Count is 1, or -1 while the taking away has overtaken the adding.
	Count int             `json:"n"`
	Data  json.RawMessage `json:"d,omitempty"`
}

// child is a branch's row.
type child struct {
	Count int    `json:"n"`
	ID    string `json:"id"`
	Epoch int    `json:"e,omitempty"`
	// Leaving is set while the child may be merging into the one before it. No split comes between the two.
	Leaving bool `json:"leaving,omitempty"`
}

func (r Row) size() int {
	const framing = 16
	return framing + len(r.Key) + len(r.Value)
}

func (r Row) isRemoval() bool { return bytes.HasPrefix(r.Value, []byte(`{"x":`)) }

// count returns the number of places that a row stands for.
func (r Row) count() (count int) {
	digits, counted := bytes.CutPrefix(r.Value, []byte(`{"n":`))
	for i := 0; counted && '0' <= digits[i] && digits[i] <= '9'; i++ {
		count = count*10 + int(digits[i]-'0')
	}
	return count
}

func countOf(rows []Row) (count int) {
	for _, row := range rows {
		count += row.count()
	}
	return count
}

// encode panics, which fails the hook, for what this package cannot have been given.
func encode(value any) []byte {
	data, err := jsonvalue.Encode(value)
	if err != nil {
		panic(fmt.Errorf("encoding a row of an index: %w", err))
	}
	return data
}

// decode panics, which fails the hook, for what this package cannot have written.
func decode[T any](row Row) (value T) {
	if err := json.Unmarshal(row.Value, &value); err != nil {
		panic(fmt.Errorf("row %q of an index is damaged: %w", row.Key, err))
	}
	return value
}
