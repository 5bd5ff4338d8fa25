// Package roombench holds the benchmarks of rooms. Each runs one whole world, so use -benchtime 1x:
//
//	go test ./tools/internal/load/roombench -run '^$' -bench . -benchtime 1x
//
// The flags -entries, -rooms and -churn set their sizes.
package roombench
