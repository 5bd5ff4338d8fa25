package game

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// The limits on the keyed entities that one player watches.
const (
	MaxWatched      = entity.MaxWatched
	MaxWatchedBytes = entity.MaxWatchedBytes
)

// Watch puts a keyed entity in the view of the hook's own player, in every room and at every later login, until
// [Context.Unwatch]. It need not exist yet. Their client sees of it what it would of any entity, hears its
// [Event.ToWatchers], and may send it requests.
//
// One more than [MaxWatched] refuses the hook as "too_large". While the entities hold more than
// [MaxWatchedBytes] in all, those that were watched last are withheld, and the client is told why.
func (c *Context) Watch(address Address) {
	err := c.checkWatcher()
	if err == nil && address.Type == entity.PlayerType {
		err = errors.New("only a keyed entity can be watched, not a player")
	}
	if err == nil {
		err = c.checkAddress(address)
	}
	if err != nil {
		c.Fail(err)
		return
	}
	c.turn().Watch(&pb.Address{Type: address.Type, Key: address.Key})
}

// Unwatch ends a watch of the hook's own player. It does nothing if there is none.
func (c *Context) Unwatch(address Address) {
	if err := c.checkWatcher(); err != nil {
		c.Fail(err)
		return
	}
	c.turn().Unwatch(&pb.Address{Type: address.Type, Key: address.Key})
}

func (c *Context) checkWatcher() error {
	if c.state().Player == nil {
		return errors.New("only a player can watch; another entity asks the player by a message or a call")
	}
	return nil
}

// Watched returns what the hook's own player watches, oldest first.
func (c *Context) Watched() (addresses []Address) {
	for _, name := range c.state().Watched() {
		address := entity.SplitAddress(name)
		addresses = append(addresses, Address{Type: address.Type, Key: address.Key})
	}
	return addresses
}

// ToWatchers tells the players who watch the hook's keyed entity and are in its audience, even if it is empty.
// For an entity in a room it is [Event.ToNearby].
func (e *Event[T]) ToWatchers(c *Context, data T) { e.emit(c, entity.ToNearby, data) }
