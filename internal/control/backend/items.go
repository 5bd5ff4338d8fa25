package backend

import (
	"encoding/json"
	"time"

	"github.com/areamesh/areamesh/schemas"
)

// Item is an item of an outbox in the JSON that the route and the command line both give.
type Item struct {
	ID string `json:"id"`
	// Time is in RFC 3339 and UTC, always with milliseconds, so that times sort as text.
	Time string          `json:"time"`
	Data json.RawMessage `json:"data"`
}

// ItemsOf returns a page's items. It never returns nil, which JSON would spell as null.
func ItemsOf(page *schemas.OutboxPage) []Item {
	items := make([]Item, len(page.GetItems()))
	for i, item := range page.GetItems() {
		items[i] = Item{ID: item.Id, Time: time.UnixMilli(item.UnixMs).UTC().Format("2006-01-02T15:04:05.000Z"), Data: item.Data}
	}
	return items
}
