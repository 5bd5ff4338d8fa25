package deploy

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// upgraded gives the streams format 1 under running services, which then stand for those of release 0.1.
func (d *deployment) upgraded(t *testing.T) {
	natstest.SetMetadata(t, d.connect(t, "operator"), map[string]string{"areamesh.format": "1"})
	awaitLine(t, d.launch(t, d.environment("scene-room"), "scene-room"), "while a process of release 0.1 is running")
	for _, service := range d.services {
		service.Kill()
	}

	// A gateway waits in an account of its own, where it must not be taken for an old process.
	gateway := d.launch(t, append(d.environment("gateway"), "AREAMESH_GATEWAY_LISTEN=127.0.0.1:0"), "gateway")
	awaitLine(t, gateway, "the world has format 1")
	awaitLine(t, d.launch(t, d.environment("scene-room"), "scene-room"), "the world is upgraded")
	_, err := gateway.ReadyLine(worldtest.Patiently(t))
	worldtest.Check(t, err)
}
