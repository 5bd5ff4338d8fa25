package session_test

import "github.com/areamesh/areamesh/services/session"

// This is the whole main function of a session binary, for any game.
func Example() {
	session.Main()
}
