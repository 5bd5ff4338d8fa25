package netcode

import "fmt"

// State is a client's state, numbered as in the standard.
type State int

// The negative states are failures.
const (
	ConnectTokenExpired State = iota - 6
	// InvalidConnectToken is never a Client's state: NewClient returns an error instead.
	InvalidConnectToken
	ConnectionTimedOut
	ConnectionResponseTimedOut
	ConnectionRequestTimedOut
	ConnectionDenied
	Disconnected
	SendingConnectionRequest
	SendingConnectionResponse
	Connected
)

var stateNames = map[State]string{
	ConnectTokenExpired:        "connect token expired",
	InvalidConnectToken:        "invalid connect token",
	ConnectionTimedOut:         "connection timed out",
	ConnectionResponseTimedOut: "connection response timed out",
	ConnectionRequestTimedOut:  "connection request timed out",
	ConnectionDenied:           "connection denied",
	Disconnected:               "disconnected",
	SendingConnectionRequest:   "sending connection request",
	SendingConnectionResponse:  "sending connection response",
	Connected:                  "connected",
}

func (s State) String() string {
	if name, ok := stateNames[s]; ok {
		return name
	}
	return fmt.Sprintf("state %d", int(s))
}

// Failed reports whether the client stopped without either side having closed the connection.
func (s State) Failed() bool { return s < Disconnected }

// Connecting reports whether the handshake is under way.
func (s State) Connecting() bool {
	return s == SendingConnectionRequest || s == SendingConnectionResponse
}
