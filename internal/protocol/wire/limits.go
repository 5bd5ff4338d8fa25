package wire

// Limits of the client link.
const (
	// RequestWindow is how far a client's newest request may be ahead of its oldest unanswered
	// one, and so how many answers a character remembers.
	RequestWindow = 128
	// MaxRequestID bounds a request's id, in bytes.
	MaxRequestID = 64
	// MaxClientMessage bounds a client's reliable message, in bytes.
	MaxClientMessage = 16 << 10
	// MaxClientFrame is the size past which such a message ends the connection, rather than being refused.
	MaxClientFrame = 4 * MaxClientMessage
	// MaxServerMessage bounds a server's reliable message, in bytes.
	MaxServerMessage = 1 << 20
	// MaxNesting bounds the depth of a client's JSON.
	MaxNesting = 32
)

// BroadcastEvent names the event that carries an operator's words, as {"text": …}.
const BroadcastEvent = "broadcast"

// NumericIDPrefix goes before a request id that a WebSocket client wrote as a number, so that the answer can too.
const NumericIDPrefix = "\x00#"
