package migrationrouter_test

import "github.com/areamesh/areamesh/services/migrationrouter"

// This is the whole main function of a migration-router binary, for any game.
func Example() {
	migrationrouter.Main()
}
