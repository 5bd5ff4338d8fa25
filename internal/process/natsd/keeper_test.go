package natsd

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/disk"
	"github.com/areamesh/areamesh/internal/storage/diskreport"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// pretendDisk has 800 MiB, and so a margin of 100 MiB.
type pretendDisk struct{ freeMiB atomic.Int64 }

func (d *pretendDisk) space(string) (disk.Space, error) {
	return disk.Space{Free: d.freeMiB.Load() << 20, Total: 800 << 20}, nil
}

// followReports returns a connection that outlives restarts, and a function that waits for the report of a state.
func followReports(t *testing.T, s *Server) (jetstream.JetStream, func(store.State)) {
	conn, err := nats.Connect(s.URL(), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	must(t, err)
	t.Cleanup(conn.Close)
	reports, err := conn.SubscribeSync(diskreport.Subject)
	must(t, err)
	js, err := jetstream.New(conn)
	must(t, err)
	return js, func(want store.State) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for report := (diskreport.Report{State: -1}); report.State != want; {
			message, err := reports.NextMsgWithContext(ctx)
			must(t, err)
			must(t, json.Unmarshal(message.Data, &report))
		}
	}
}

func TestTheServerStopsShortOfAFullDiskAndComesBack(t *testing.T) {
	t.Parallel()
	var d pretendDisk
	d.freeMiB.Store(500)
	s, _ := start(t, Options{Space: d.space})
	js, await := followReports(t, s)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"})
	must(t, err)
	for _, step := range []struct {
		freeMiB int64
		state   store.State
	}{{90, store.Low}, {40, store.Scarce}} {
		d.freeMiB.Store(step.freeMiB)
		await(step.state)
		_, err = js.Publish(t.Context(), "kept", nil)
		must(t, err)
	}
	d.freeMiB.Store(10)
	await(store.Full)
	d.freeMiB.Store(500)
	await(store.Sound)
	ack, err := js.Publish(t.Context(), "kept", nil)
	must(t, err)
	if ack.Sequence != 3 {
		t.Errorf("the third message has the sequence %d", ack.Sequence)
	}
}

func TestAStartOnAFullDiskFailsOrWaits(t *testing.T) {
	t.Parallel()
	var d pretendDisk
	if _, err := Start(Options{Space: d.space}); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("got %v, want to hear that the disk is full", err)
	}
	s, _ := start(t, Options{Space: d.space, StartWhenFull: true})
	js, await := followReports(t, s)
	await(store.Full)
	d.freeMiB.Store(500)
	await(store.Sound)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"})
	must(t, err)
}

func TestTheServerFailsIfItsDiskIsBrokenRatherThanFull(t *testing.T) {
	t.Parallel()
	s, _ := start(t, Options{})
	// No file can be made under the name of a folder.
	must(t, os.Mkdir(s.folder.path+"/"+probeFile, 0o700))
	s.keeper.current.Load().log.Errorf("Critical write error: %v", errors.New("input/output error"))
	select {
	case err := <-s.Failed():
		if !strings.Contains(err.Error(), "cannot store anything more") {
			t.Errorf("it failed with %v", err)
		}
	case <-time.After(time.Minute):
		t.Error("the server neither stores nor fails")
	}
}
