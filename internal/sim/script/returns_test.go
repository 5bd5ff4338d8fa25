package script_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const sendsToNobody = `
def on_spawn(ctx):
    ctx.send("9999", "gift", {"n": 7}, durable=True)
`

func TestOnReturnMayTakeTheReason(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "plain: {traits: {n: 0}, "+contenttest.Script(sendsToNobody+`
def on_return(ctx, addressee, name, data):
    ctx.set("n", data["n"])
`)+"}, curious: {traits: {n: 0}, "+contenttest.Script(sendsToNobody+`
def on_return(ctx, addressee, name, data, reason):
    if reason.code == "not_found" and "9999" in reason.message:
        ctx.set("n", data["n"])
`)+"}", "")
	plain, curious := w.Spawn("plain", motion.Vec{X: 10}), w.Spawn("curious", motion.Vec{X: 10})
	w.Run(3 * time.Second)
	expect(t, w, n, plain, 7)
	expect(t, w, n, curious, 7)
}

func TestAScenesScriptTakesStrandedMessages(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "pile: {traits: {n: 0}}, mayfly: {"+contenttest.Script(sendsToNobody+"    ctx.remove()\n")+"}", contenttest.Script(`
def on_stranded(ctx, name, data, reason):
    if name == "gift" and reason.code == "not_found":
        ctx.spawn("pile", traits=data)
`))
	w.Spawn("mayfly", motion.Vec{X: 10})
	w.Run(3 * time.Second)
	piles := w.Entities("pile")
	if len(piles) != 1 || piles[0].Position().X != 10 {
		t.Fatalf("got the piles %v, want one where the message was sent from", piles)
	}
	expect(t, w, n, piles[0].ID(), 7)
}
