// Package clientlink tests the way from an area to a client's screen and back, in the simulator: a
// real host, router and gateway, and clients' cores behind seeded bad links. It has only tests.
package clientlink
