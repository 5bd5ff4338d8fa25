// Package worldfiletest tests how a running world's file changes: by a start, and by `world apply`.
package worldfiletest
