package game

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A player has pins for up to MaxPinReasons reasons, and each keeps up to MaxPinned entities in view.
// More refuses the hook as "too_large".
const (
	MaxPinReasons = entity.MaxPinReasons
	MaxPinned     = entity.MaxPinned
)

// Pin says that some entities matter to the hook's own player. However large a crowd, they stay in that player's
// view and move in every snapshot. A pin shows nothing that is hidden from the player, or beyond the view distance.
//
// The reason is any name that the game chooses. The pin replaces the player's earlier one for that reason, and is
// saved with the character. An id of 0 is left out.
//
//	c.Pin("target", enemy)
func (c *Context) Pin(reason string, ids ...ID) {
	pin := entity.Pin{Reason: reason}
	for _, id := range ids {
		if id != 0 {
			pin.IDs = append(pin.IDs, uint64(id))
		}
	}
	slices.Sort(pin.IDs)
	pin.IDs = slices.Compact(pin.IDs)
	c.setPin(pin)
}

// PinGroup is [Context.Pin] for all the players who have pinned the same group for the same reason. So the members
// of a party need not be told of each other. Of a group with more than [MaxPinned] others in sight, that many are pinned.
//
//	c.PinGroup("party", key)
func (c *Context) PinGroup(reason, group string) {
	if !isPinName(group) {
		c.Fail(refusal.New(refusal.Invalid, "a group's name is text of 1 to %d bytes, not %.64q", entity.MaxKeyBytes, group))
		return
	}
	c.setPin(entity.Pin{Reason: reason, Group: group})
}

// Unpin removes the pin that the hook's own player has for a reason, if any.
func (c *Context) Unpin(reason string) { c.setPin(entity.Pin{Reason: reason}) }

// Pinned returns what the hook's own player has pinned for a reason: entities in the order of their ids, or a group.
func (c *Context) Pinned(reason string) (ids []ID, group string) {
	for _, pin := range c.state().Pins() {
		if pin.Reason != reason {
			continue
		}
		for _, id := range pin.IDs {
			ids = append(ids, ID(id))
		}
		group = pin.Group
	}
	return ids, group
}

func (c *Context) setPin(pin entity.Pin) {
	switch {
	case c.state().Player == nil:
		c.Fail(errors.New("only a player can pin; another entity asks the player by a message or a call"))
	case !isPinName(pin.Reason):
		c.Fail(refusal.New(refusal.Invalid, "a pin's reason is text of 1 to %d bytes, not %.64q", entity.MaxKeyBytes, pin.Reason))
	default:
		c.turn().SetPin(pin)
	}
}

func isPinName(name string) bool {
	return name != "" && len(name) <= entity.MaxKeyBytes && utf8.ValidString(name)
}
