// Command migration-router is the migration-router service. It is configured by AREAMESH_* variables; --help lists them.
package main

import "github.com/areamesh/areamesh/services/migrationrouter"

func main() { migrationrouter.Main() }
