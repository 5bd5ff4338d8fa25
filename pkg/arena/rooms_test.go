package arena

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

func TestAPlayerWhoIsLoadingIsNeitherHurtNorHunted(t *testing.T) {
	r := openFile(t, []byte(field+"  den: {kind: single_clone, spawns: {wolf: {type: wolf, at: [0, 0, 7]}}}\n"), 1)
	ada := r.Join("ada")
	ada.LoadSlowly()
	r.want(ada.EnterRoom(game.Destination{Scene: "den"}), "")
	r.Do(ada.ID(), func(c *game.Context) { r.health.damage.Send(c, c.ID(), damage{Amount: 10}) })
	r.Run(2 * time.Second)
	if place := r.EntitiesIn(ada.Room(), "wolf")[0].Position(); place != at(0, 7) {
		t.Errorf("the wolf went to %v", place)
	}
	r.wantHealth(ada, fullHealth)
	r.want(ada.SceneLoaded(ada.Room()), "")
	r.Until(func() bool { return r.health.points.Get(ada.Entity()) < fullHealth })
}

func TestADeathCountsInItsOwnRoomAndGoodsFollowTheirBuyer(t *testing.T) {
	r := openFile(t, []byte(field+"  den: {kind: single_clone}\n"), 2)
	ada, bo := r.player("ada", at(-2, 0)), r.player("bo", at(2, 0))
	trade := r.offer(ada, bo, Goods{"wood": 10}, Goods{"wood": 1})
	r.want(bo.Call("trade_accept", trade, nil), "")
	r.want(bo.EnterRoom(game.Destination{Scene: "den"}), "")
	r.settle()
	r.wantCarried(ada, Goods{"wood": 91})
	r.wantCarried(bo, Goods{"wood": 109})

	r.Do(bo.ID(), func(c *game.Context) { r.health.damage.Send(c, c.ID(), damage{Amount: fullHealth}) })
	r.settle()
	if score, _ := r.scoreboard.scores.Get(r.EntitiesIn(bo.Room(), "scoreboard")[0], "bo"); score.Deaths != 1 || len(r.scores()) != 0 {
		t.Errorf("the den counts %+v, and the field %v", score, r.scores())
	}
}
