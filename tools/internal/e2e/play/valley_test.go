package play

import (
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func valley(seats fixture.Seats) worldtest.Options {
	return worldtest.Options{Game: fixture.CoinGame(), File: fixture.Valley(seats)}
}

func playground() worldtest.Options {
	return worldtest.Options{Game: fixture.PlaygroundGame(), File: fixture.Valley(fixture.Roomy)}
}
