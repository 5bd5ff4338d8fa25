package worldtest

import (
	"github.com/areamesh/areamesh/internal/control/router"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/gate"
)

// Hold stops the entity's next migration of that cause after a step. The world must be Gated.
func (w *World) Hold(entity uint64, cause string, step gate.Step) *gate.Gate {
	w.T.Helper()
	if w.gates == nil {
		w.T.Fatal("Hold needs Options.Gated")
	}
	return w.gates.Hold(entity, cause, step)
}

// startGatedRouter runs a router whose calls to holders pass the world's gates.
func (w *World) startGatedRouter() {
	w.T.Helper()
	config := proc.Config{NatsURL: w.NatsURL, WorldName: w.Name, LogLevel: "error"}
	p, err := proc.Start(w.Context(), "migration-router", config, natsstore.Open)
	Check(w.T, err)
	w.T.Cleanup(p.Close)
	w.gates = &gate.Set{}
	w.gates.Install(p.Node)
	_, err = router.Start(p.Node, router.Config{})
	Check(w.T, err)
	Check(w.T, p.Ready(w.Context(), ""))
}
