package entity

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// MaxPinReasons bounds the pins of one player.
	MaxPinReasons = 8
	// MaxPinned bounds the entities that one pin keeps in view.
	MaxPinned = 32
)

// PinList is the record in which a character keeps who matters to its player in a crowd.
// A row's key is a pin's reason. Like the WatchList, it reaches the gateway by the feed.
const PinList = "@pinned"

var pinListField = Field{Name: PinList, Visibility: schemas.Visibility_VISIBILITY_SERVER}

// Pin names entities, or a group: the players who have a pin with the same reason and group.
type Pin struct {
	Reason string
	IDs    []uint64
	Group  string
}

// storedPin is a row's value. Ids are strings, as everywhere in JSON.
type storedPin struct {
	IDs   []string `json:"ids,omitempty"`
	Group string   `json:"group,omitempty"`
}

// Pins returns a character's pins, in the order of their reasons.
func (e *Entity) Pins() (pins []Pin) {
	record := e.Record(PinList)
	if record == nil {
		return nil
	}
	for row := range record.Rows.All() {
		var stored storedPin
		if json.Unmarshal(row.Value, &stored) != nil {
			continue
		}
		pin := Pin{Reason: row.Key, Group: stored.Group}
		for _, text := range stored.IDs {
			if id, err := strconv.ParseUint(text, 10, 64); err == nil {
				pin.IDs = append(pin.IDs, id)
			}
		}
		pins = append(pins, pin)
	}
	return pins
}

// SetPin replaces the pin that the turn's character has for the same reason. One that names nothing removes it.
func (t *Turn) SetPin(pin Pin) {
	var value []byte
	if len(pin.IDs) > 0 || pin.Group != "" {
		stored := storedPin{Group: pin.Group}
		for _, id := range pin.IDs {
			stored.IDs = append(stored.IDs, strconv.FormatUint(id, 10))
		}
		// Strings always encode.
		value, _ = json.Marshal(stored)
	}
	record := t.self.Record(PinList)
	old := record.Row(pin.Reason)
	switch {
	case bytes.Equal(old, value):
	case len(pin.IDs) > MaxPinned:
		t.Fail(refusal.New(refusal.TooLarge, "a player pins at most %d entities for one reason", MaxPinned))
	case old == nil && record != nil && record.Rows.Len() >= MaxPinReasons:
		t.Fail(refusal.New(refusal.TooLarge, "a player has pins for at most %d reasons", MaxPinReasons))
	default:
		t.Edit(ChangedDurable).SetRow(pinListField, pin.Reason, value)
	}
}
