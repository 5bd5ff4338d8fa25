// Command session is the session service. It is configured by AREAMESH_* variables; --help lists them.
package main

import "github.com/areamesh/areamesh/services/session"

func main() { session.Main() }
