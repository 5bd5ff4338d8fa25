// Package seeded is a test that plays a small game in a simulated world under faults, while checkers
// watch what is stored. A seed decides every action and every fault, so a failure repeats exactly.
//
//	go test ./internal/testkit/simulator/seeded -run Seeds -seeds 10000
//	go test ./internal/testkit/simulator/seeded -run Seeds -seed 42 -v
package seeded
