package script_test

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// walledWorld has a wall along x = 1, a kerb along x = -1, and a shared scene.
func walledWorld(types string) []byte {
	return []byte(`{name: test, start: main, types: {` + types + `}, scenes: {cave: {kind: multi_clone}, main: {spawn_points: [[0, 0, 0]],
		obstacles: [{min: [1, 0, -5], max: [1.2, 3, 5]}, {min: [-1.2, 0, -5], max: [-1, 0.3, 5]}]}}}`)
}

func wantRefusal(t *testing.T, err error, code, message string) {
	t.Helper()
	if gametest.Code(err) != code || err.Error() != message {
		t.Errorf("got %q (%v), want %q (%s)", gametest.Code(err), err, code, message)
	}
}

func TestThePlayersScriptRefusesDelaysAndDisconnects(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{World: walledWorld("player: {traits: {waited: false}, " + contenttest.Script(`
def on_any_request(ctx, request):
    if request.name != "curse":
        ctx.refuse("hush", "%s %s %s" % (request.to == ctx.id, request.name, request.writes_trait))

def on_request(ctx, sender, name, data):
    ctx.disconnect("rude", "100% rude")

def on_travel(ctx, journey):
    if journey.back or journey.room:
        ctx.refuse("stay", "%s/%s/%s" % (journey.scene, journey.back, journey.portal))

def on_room_action(ctx, action, player):
    ctx.refuse("no", action + " " + player)

def on_logout(ctx):
    if not ctx.get("waited"):
        ctx.set("waited", True)
        return 2.5
`) + "}")})
	ada, bo := w.Join("ada"), w.Join("bo")
	wantRefusal(t, ada.Call("sing", nil, nil), "hush", "True sing False")
	if err := ada.EnterRoom(game.Destination{Scene: "cave"}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, bo.EnterRoom(game.Destination{Room: ada.Room()}), "stay", "cave/False/")
	wantRefusal(t, ada.LeaveRoom(), "stay", "/True/")
	wantRefusal(t, ada.Invite(bo), "no", "invite bo")

	if err := bo.Call("curse", nil, nil); err != nil {
		t.Fatal(err)
	}
	w.Run(2 * time.Second)
	wantRefusal(t, bo.Disconnected(), "rude", "100% rude")
	during := bo.Room()
	w.Run(1500 * time.Millisecond)
	if during != "main" || bo.Room() != "" {
		t.Errorf("Bo was in %q during the delay, and in %q after it", during, bo.Room())
	}
}

func TestMistakesInThePlayersHooksAreNamed(t *testing.T) {
	file, err := worldfile.Parse("world.yaml", walledWorld("chest: {"+contenttest.Script("def on_travel(ctx, journey): pass")+"}"))
	if err != nil {
		t.Fatal(err)
	}
	if err := content.Check(file); err == nil || !strings.Contains(err.Error(), "test.star:1:1: on_travel runs on players") {
		t.Errorf("a chest's on_travel gave %v", err)
	}

	w := gametest.New(t, game.New(), gametest.Options{World: walledWorld("player: {" + contenttest.Script(`def on_logout(ctx): return "soon"`) + "}")})
	w.Join("ada").Leave()
	if failures := w.Failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), `test.star:1:1: on_logout returned "soon"`) {
		t.Errorf("a delay that is no number gave %v", failures)
	}
}

func TestAScriptSeesOverAKerbButNotThroughAWall(t *testing.T) {
	g := game.New()
	const hidden = 1 << 6
	g.Player().OutOfPlay(hidden)
	w := gametest.New(t, g, gametest.Options{World: walledWorld("chest: {" + contenttest.Script(`
def on_request(ctx, sender, name, data):
    if name == "stare":
        for _ in range(100):
            ctx.line_of_sight((0, 9, 0), (0, 9, 1000))
    return "%s %s %s" % (ctx.can_see(sender.position), ctx.line_of_sight((0, 0.1, 0), sender.position), ctx.in_play(sender))
`) + "}")})
	ada, chest := w.Join("ada"), w.Spawn("chest", motion.Vec{})
	look := func(from motion.State, want string) {
		t.Helper()
		w.Do(ada.ID(), func(c *game.Context) { c.SetMotion(from) })
		var got string
		if err := ada.CallEntity(chest, "look", nil, &got); err != nil || got != want {
			t.Errorf("from %v got %q and %v, want %q", from.Position, got, err, want)
		}
	}
	look(motion.State{Position: motion.Vec{Z: 2}}, "True True True")
	look(motion.State{Position: motion.Vec{X: -2}}, "True False True")
	look(motion.State{Position: motion.Vec{X: 2}, Stance: hidden}, "False False False")

	err := ada.CallEntity(chest, "stare", nil, nil)
	if failures := w.Failures(); gametest.Code(err) != "internal" || len(failures) != 1 || !strings.Contains(failures[0].Error(), "steps") {
		t.Errorf("100 km of sight gave %v and the failures %v", err, failures)
	}
}
