// Package link is the layer inside netcode payloads. It acknowledges packets
// and carries a reliable, ordered channel of messages beside each packet's
// unreliable body. Both ends follow the same rules. The package has no sockets,
// goroutines or clock: now is any monotonic time. Nothing in it is safe for
// concurrent use.
//
// The section "The link" of docs/protocol.md lays the bytes out.
package link
