// Package clientlink tests the whole client link on a virtual clock: real areas, a hub and replicas,
// joined by seeded bad networks. It has only tests.
package clientlink
