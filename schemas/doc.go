// Package schemas holds the public messages of an areamesh world: what clients exchange with a
// gateway, and the inputs, feed, events and console requests that tools can use over NATS.
// The .proto files beside it generate the same messages for other languages.
package schemas
