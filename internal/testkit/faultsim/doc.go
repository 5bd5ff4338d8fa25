// Package faultsim is a test that runs the real areas, router, vault, journal and placer on a
// simulated network, store and clock. A seed decides every fault, so a failure repeats exactly.
//
//	go test ./internal/testkit/faultsim -run Seeds -seeds 10000
//	go test ./internal/testkit/faultsim -run Seeds -seed 42 -v
package faultsim
