package arena

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestKillDeathAndRespawn(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-8, 0)), r.player("bo", at(8, 0))
	r.shoot(ada, at(8, 0), 1)
	r.wantHealth(bo, 75)
	r.shoot(ada, at(8, 0), 4)
	r.wantHealth(bo, 0)
	if deaths := heard[death](r, ada, "died"); len(deaths) != 1 || deaths[0] != (death{bo.ID(), "ada"}) {
		t.Errorf("ada heard %v", deaths)
	}
	r.shoot(bo, at(-8, 0), 1)
	r.wantHealth(ada, 100)
	r.want(bo.Call("projectile_fire", launchAt(bo, at(-8, 0)), nil), "dead")
	r.want(bo.Call("entity_place", tree(at(9, 3)), nil), "dead")
	r.want(bo.CallEntity(r.item(at(8, 1), Goods{"gem": 1}), "pick_up", nil, nil), "dead")
	r.Run(respawnWait)
	r.wantHealth(bo, 100)
	if got := bo.Entity().Position(); got != at(-20, -20) {
		t.Errorf("bo came back at %v", got)
	}
	if got := r.scores(); !maps.Equal(got, map[string]Score{"ada": {"ada", 1, 0}, "bo": {"bo", 0, 1}}) {
		t.Errorf("the scores are %v", got)
	}
}

func TestHoldingFireKeepsTheRate(t *testing.T) {
	r := open(t, 1)
	ada := r.player("ada", at(0, 0))
	ada.SetInput(motion.Input{Fire: true})
	r.Run(2 * time.Second)
	ada.SetInput(motion.Input{})
	r.settle()
	if shots := len(heard[shot](r, ada, "shot")); shots != 8 {
		t.Errorf("%d shots in 2 s", shots)
	}
}

func TestWallsStopShotsAndProjectiles(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-8, 29.4)), r.player("bo", at(-8, 36))
	r.shoot(ada, at(-8, 36), 1)
	r.want(ada.Call("projectile_fire", Launch{chest(at(-8, 31.2)), at(0, 1)}, nil), "out_of_reach")
	r.want(ada.Call("projectile_fire", launchAt(ada, at(-8, 36)), nil), "")
	r.settle()
	r.wantHealth(bo, 100)
}

func TestProjectileCrossesABorder(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-10, 0)), r.player("bo", at(15, 0))
	r.want(ada.Call("projectile_fire", Launch{chest(at(-7.9, 0)), at(1, 0)}, nil), "out_of_reach")
	r.want(ada.Call("projectile_fire", Launch{Origin: chest(at(-10, 0))}, nil), "invalid")
	r.want(ada.Call("projectile_fire", launchAt(ada, at(15, 0)), nil), "")
	r.want(ada.Call("projectile_fire", launchAt(ada, at(15, 0)), nil), "reloading")
	r.Run(time.Second)
	r.wantHealth(bo, 50)
	r.want(ada.Call("projectile_fire", Launch{chest(at(-10, 0)), motion.Vec{Y: 1}}, nil), "")
	r.Run(projectileLife + time.Second)
	if left := r.Entities("projectile"); len(left) != 0 {
		t.Errorf("%d projectiles are left", len(left))
	}
}

func TestWolfChasesOverABorderKillsAndDropsLoot(t *testing.T) {
	r := open(t, 2)
	ada := r.player("ada", at(8, 0))
	wolf := r.Spawn("wolf", at(-5, 0))
	r.Until(func() bool { return r.health.dead(ada.Entity()) })
	r.settle()
	if got := r.scores(); r.AreaOf(wolf) != "east" || !maps.Equal(got, map[string]Score{"ada": {"ada", 0, 1}}) {
		t.Fatalf("the wolf is in %s, and the scores are %v", r.AreaOf(wolf), got)
	}
	bo := r.player("bo", at(40, -20))
	r.Until(func() bool {
		e, alive := r.Entity(wolf)
		if alive {
			bo.SetInput(firingAt(bo, e.Position()))
		}
		return !alive
	})
	if loot := r.Entities("item"); len(loot) != 1 || !maps.Equal(r.inventory.contents.Get(loot[0]), Goods{"coin": 1}) {
		t.Fatalf("the wolf left %d items", len(loot))
	}
	bo.SetInput(motion.Input{})
	r.Run(lootSeconds * time.Second)
	if len(r.Entities("item")) != 0 {
		t.Error("the loot did not decay")
	}
}

func TestAFullScoreboardKeepsItsLeaders(t *testing.T) {
	r := open(t, 1)
	ada := r.player("ada", at(0, 0))
	for i := range maxScores + 20 {
		r.Do(ada.ID(), func(c *game.Context) {
			r.scoreboard.report(c, kill{Victim: contestant{Player: fmt.Sprint("victim", i)}, Killer: contestant{"ada", "Ada"}})
		})
	}
	r.settle()
	if got := r.scores(); len(got) != maxScores || got["ada"] != (Score{"Ada", maxScores + 20, 0}) {
		t.Errorf("%d rows, and ada has %v", len(got), got["ada"])
	}
}
