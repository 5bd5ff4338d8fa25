// Package apitest holds the exported Go API to its listing in schemas/api.txt, which may only grow.
// After adding to the API, run:
//
//	go test ./tools/internal/compat/apitest -update
package apitest
