// Package faults tests how worlds outlive processes that are killed, paused or replaced, and storage that is full, lost or of another format.
package faults

import (
	"os"
	"testing"

	"github.com/areamesh/areamesh/pkg/social/chat"
	"github.com/areamesh/areamesh/tools/cli"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// ledgerVariable makes the test binary the command of fixture.LedgerGame.
const ledgerVariable = "FAULTS_LEDGERS"

// TestMain lets the test binary stand in for other programs: the commands of its games, and a parent of processes.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(pitVariable) != "":
		servePit()
	case os.Getenv(hangingVariable) != "":
		cli.Main(fixture.HangingGame(), []byte(fixture.PurseFile))
	case os.Getenv(rogueVariable) != "":
		cli.Main(withRogueJobs(fixture.PurseGame(false)), []byte(fixture.PurseFile))
	case os.Getenv(chatVariable) != "":
		cli.Main(fixture.ChatGame(chat.Options{}), []byte(chatFile))
	case os.Getenv(leagueVariable) != "":
		cli.Main(fixture.LeagueGame(), []byte(fixture.LeagueFile))
	case os.Getenv(grantsVariable) != "":
		cli.Main(grantsGame(), []byte(fixture.PurseFile))
	case os.Getenv(ledgerVariable) != "":
		cli.Main(fixture.LedgerGame(), []byte(fixture.PurseFile))
	case len(os.Args) > 1 && os.Args[1] == "serve":
		cli.Main(withPokes(withScores(withTallies(withNames(withExit(fixture.PurseGame(os.Getenv(buildVariable) == "new")))))), []byte(fixture.PurseFile))
	case os.Getenv(parentVariable) != "":
		actAsParent()
	default:
		worldtest.Main(m)
	}
}

var twoHosts = map[cluster.Service]int{cluster.Host: 2}
