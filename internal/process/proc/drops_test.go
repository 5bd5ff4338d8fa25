package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

func TestDroppedMessagesAreCountedAndNotEachLogged(t *testing.T) {
	t.Parallel()
	logFile := filepath.Join(t.TempDir(), "log")
	p := start(t, Config{NatsURL: natstest.Single(t), WorldName: "w", LogLevel: "warn", LogFile: logFile})
	inbox := p.Bus.NewInbox(1)
	if _, err := inbox.Subscribe("flood", func(bus.Message) {}); err != nil {
		t.Fatal(err)
	}
	// Each round fills the inbox anew, so nats.go reports a slow consumer each time.
	const rounds = 200
	for range rounds {
		for range 4 {
			p.Bus.Send(bus.Message{Subject: "flood"})
		}
		if err := p.Conn.Flush(); err != nil {
			t.Fatal(err)
		}
		inbox.Deliver()
	}
	waitUntil(t, "the metric has every drop", func() bool { return p.vitals.events.With("messages_dropped").Load() == 3*rounds })
	log, err := os.ReadFile(logFile)
	if lines := strings.Count(string(log), "slow consumer"); err != nil || lines == 0 || lines > rounds/10 {
		t.Fatalf("the log has %d lines about it (%v):\n%s", lines, err, log)
	}
}
