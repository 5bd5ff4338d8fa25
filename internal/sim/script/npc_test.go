package script_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAScriptSetsAndClearsItsTarget(t *testing.T) {
	g, _ := counting()
	w := contenttest.Start(t, g, "sheep: {}, dog: {ai: {speed: 10, chase: {range: 1}}, "+contenttest.Script(`
def on_request(ctx, sender, name, data):
    ctx.set_target(data)
    return ctx.target
`)+"}", "")
	kennel, pasture := motion.Vec{X: -20, Z: 20}, motion.Vec{X: 10, Z: 20}
	p, dog, sheep := w.Join("Ada"), w.Spawn("dog", kennel), w.Spawn("sheep", pasture)
	w.Run(time.Second)
	for _, order := range []struct {
		target any
		to     motion.Vec
	}{{sheep.String(), pasture}, {nil, kennel}} {
		var answer any
		if err := p.CallEntity(dog, "fetch", order.target, &answer); err != nil || answer != order.target {
			t.Fatalf("ctx.target is %v, want %v: %v", answer, order.target, err)
		}
		w.Until(func() bool { return w.Entities("dog")[0].Position().Distance(order.to) < 1 })
	}
}

func TestAScriptTellsArrivingFromFallingShort(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "cat: {traits: {n: 0}, "+contenttest.Script(`
def on_spawn(ctx): ctx.head_for((-25, 0, 20), speed=20)
def on_arrive(ctx):
    ctx.set("n", ctx.get("n") * 10 + (2 if ctx.falls_short else 1))
    if not ctx.falls_short:
        ctx.head_for((-40, 5, 20), speed=20)
`)+"}", "obstacles: [{min: [-42, 0, 18], max: [-38, 5, 22]}]")
	cat := w.Spawn("cat", motion.Vec{X: -20, Z: 20})
	w.Run(2 * time.Second)
	expect(t, w, n, cat, 12)
}
