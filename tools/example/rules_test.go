package main

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// match is a game between Ada, who is red, and Bob, who is blue.
type match struct {
	*rules
	*gametest.World
	ada, bob *gametest.Player
}

// play runs a test on one area, on the world file's two, and on four.
func play(t *testing.T, test func(*testing.T, match)) {
	for name, cut := range map[string]int{"one area": 1, "two areas": 0, "four areas": 4} {
		t.Run(name, func(t *testing.T) {
			m := match{rules: newRules()}
			m.World = gametest.New(t, m.game, gametest.Options{World: worldFile, Cut: cut})
			m.ada, m.bob = m.enter("Ada"), m.enter("Bob")
			test(t, m)
		})
	}
}

func (m match) enter(name string) *gametest.Player {
	p := m.Join(name)
	m.Until(func() bool { return m.team.Get(p.Entity()) != "" })
	m.Run(time.Second)
	return p
}

func (m match) walk(p *gametest.Player, to motion.Vec) {
	p.WalkTo(to)
	m.Run(time.Second)
}

func (m match) points(team string) int {
	points, _ := m.score.Get(m.Entities("board")[0], team)
	return points
}

func (m match) blueFlags() []game.Entity {
	return slices.DeleteFunc(m.Entities("flag"), func(e game.Entity) bool { return m.team.Get(e) != blue })
}

func (m match) blueFlagIsHome() bool {
	flags := m.blueFlags()
	return len(flags) == 1 && flags[0].Position() == bases[blue]
}

func expectEvents(t *testing.T, p *gametest.Player, want ...string) {
	t.Helper()
	var heard []string
	for _, event := range p.Events() {
		heard = append(heard, event.Name)
	}
	if !slices.Equal(heard, want) {
		t.Errorf("heard %v, want %v", heard, want)
	}
}

func TestThreeCapturesWin(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		for _, want := range []int{1, 2, 0} {
			m.walk(m.ada, bases[blue])
			m.walk(m.ada, bases[red])
			if m.points(red) != want || m.points(blue) != 0 || !m.blueFlagIsHome() {
				t.Fatalf("the score is %d:%d, want %d:0 and the flag home", m.points(red), m.points(blue), want)
			}
		}
		expectEvents(t, m.bob, "taken", "captured", "taken", "captured", "taken", "captured", "won")
	})
}

func TestFlagCrossesWithItsCarrier(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		m.walk(m.ada, bases[blue])
		m.walk(m.ada, motion.Vec{X: -10, Z: -10})
		flag := m.blueFlags()[0]
		if flag.Position().Distance(m.ada.Entity().Position()) > 1.1 || m.AreaOf(flag.ID()) != m.AreaOf(m.ada.ID()) {
			t.Errorf("the flag is at %v in %s, away from Ada", flag.Position(), m.AreaOf(flag.ID()))
		}
	})
}

func TestTagReturnsTheFlagWithoutAPoint(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		if err := m.bob.Call("tag", none{}, nil); gametest.Code(err) != "missed" {
			t.Errorf("tagging nobody: %v", err)
		}
		m.walk(m.ada, bases[blue])
		// Bob comes back from the west, which still owns him at x = 0.5, so the tag crosses the border.
		m.walk(m.ada, motion.Vec{X: 1})
		m.walk(m.bob, motion.Vec{X: -10})
		m.walk(m.bob, motion.Vec{X: 0.5})
		if err := m.ada.Call("tag", none{}, nil); gametest.Code(err) != "missed" {
			t.Errorf("tagging Bob in his own half: %v", err)
		}
		var victim game.ID
		if err := m.bob.Call("tag", none{}, &victim); err != nil || victim != m.ada.ID() {
			t.Fatalf("Bob tagged %v: %v", victim, err)
		}
		m.Run(time.Second)
		if err := m.ada.Call("tag", none{}, nil); gametest.Code(err) != "out" {
			t.Errorf("tagging while out: %v", err)
		}
		m.Until(func() bool { return !m.out.Get(m.ada.Entity()) })
		if m.points(red) != 0 || !m.blueFlagIsHome() || m.ada.Entity().Position().X != bases[red].X {
			t.Errorf("red has %d points and Ada is at %v; want none, and her and the flag home", m.points(red), m.ada.Entity().Position())
		}
	})
}

func TestNewcomerJoinsTheSmallerTeam(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		m.bob.Leave()
		m.Run(time.Second)
		if team := m.team.Get(m.enter("Cy").Entity()); team != blue {
			t.Errorf("Cy is %s, though blue was empty", team)
		}
	})
}

func TestFlagStaysWhenItsCarrierLeaves(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		m.walk(m.ada, bases[blue])
		m.walk(m.ada, motion.Vec{X: -10})
		m.ada.Leave()
		m.Until(m.blueFlagIsHome)
	})
}

func TestCaptureSurvivesACrash(t *testing.T) {
	play(t, func(t *testing.T, m match) {
		m.walk(m.ada, bases[blue])
		m.walk(m.ada, motion.Vec{X: -10})
		m.Crash()
		m.walk(m.ada, bases[red])
		m.Crash()
		m.Run(time.Second)
		if m.points(red) != 1 {
			t.Errorf("red has %d points, want 1", m.points(red))
		}
	})
}
