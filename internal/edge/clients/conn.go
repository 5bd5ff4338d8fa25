package clients

import (
	"slices"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// Conn is one client's connection. Its parts lie in the order in which a packet needs them, and then a snapshot:
// a processor reads ahead by itself only if memory is used in order.
type Conn struct {
	life       lifecycle
	guard      guard
	forwarding forwardingState
	location   location
	out        outbox
	pacing     pacing

	moves    moveState
	told     toldState
	held     heldNotices
	requests requestQueue
	// session repeats the presence's, and entity is the player's, or 0 until its area has named it.
	session, entity uint64
	// watched is nil until the client has been welcomed. keepsWatched is from its hello.
	watched      *watching.List
	keepsWatched bool
	// hurried is set while the connection is in the hub's list of that name.
	hurried bool
	// newestUpdate is the index, from 1, of the player's newest update while a snapshotRound chooses among them.
	newestUpdate int32
	// number counts the hub's connections up to this one. It only orders them, and may wrap around.
	number uint32
	inputs inputQueue

	presence *pb.Presence
	// version is the protocol's, as agreed at the hello.
	version uint32
	// roomLists counts the room lists that are being fetched for the client.
	roomLists int
}

// add starts a connection for a client whose token carried the presence.
func (h *Hub) add(c *Conn, presence *pb.Presence, via channel) {
	h.evict(presence.Connection.Session)
	presence.Connection.Gateway = h.ID
	h.connected++
	*c = Conn{
		number:   h.connected,
		presence: presence, session: presence.Connection.Session,
		life:   lifecycle{connectedAt: h.now, deadline: h.now + helloTimeout},
		guard:  newGuard(&h.Config),
		inputs: inputQueue{first: 1},
		out:    outbox{channel: via},
	}
	if presence.MovingFrom != "" {
		h.beginMoveIn(c)
	}
	h.conns = append(h.conns, c)
	h.bySession[c.session] = c
	account := presence.Connection.Account
	h.byAccount[account] = append(h.byAccount[account], c)
}

// forget keeps messages from finding a connection that has closed. The next sweep takes it out of conns.
func (h *Hub) forget(c *Conn) {
	delete(h.bySession, c.session)
	if c.watched != nil {
		c.watched.Close()
	}
	account := c.presence.Connection.Account
	h.byAccount[account] = slices.DeleteFunc(h.byAccount[account], func(other *Conn) bool { return other == c })
	if len(h.byAccount[account]) == 0 {
		delete(h.byAccount, account)
	}
}

// Disconnect tells the client why, and ends the connection once it has heard.
func (c *Conn) Disconnect(why *refusal.Error) { c.out.sayFarewell(why) }
