package script_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAScriptCleansTextAsLoginDoes(t *testing.T) {
	w := contenttest.Start(t, game.New(), "sign: {"+contenttest.Script(`
def on_request(ctx, sender, name, data):
    return clean_text(data)
`)+"}", "")
	p, sign := w.Join("Ada"), w.Spawn("sign", motion.Vec{})
	var answer string
	if err := p.CallEntity(sign, "write", " \u202eKeep\u2028out\u200b", &answer); err != nil || answer != "Keep out" {
		t.Errorf("got %+q and %v", answer, err)
	}
}
