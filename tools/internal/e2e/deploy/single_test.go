package deploy

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestTheSingleNodeFileLoads(t *testing.T) {
	options, err := server.ProcessConfigFile("../../../../deploy/nats.conf")
	worldtest.Check(t, err)
	if options.Host != "127.0.0.1" || !options.JetStream || !options.SyncAlways {
		t.Errorf("host %q, JetStream %t, every write synced %t", options.Host, options.JetStream, options.SyncAlways)
	}
}
