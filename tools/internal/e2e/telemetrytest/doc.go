// Package telemetrytest tests what a running world tells Prometheus, an OTLP collector and health probes.
package telemetrytest
