// Package scale holds the benchmark of a very large world. All six services are real and run in the simulator,
// so that one machine can play 100,000 players in virtual time, and time each service as it goes.
package scale
