package simulator_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// emptyWorld has two processes and no services.
func emptyWorld(t *testing.T) (w *simulator.World, a, b *simulator.Process) {
	w = simulator.New(simulator.Options{Seed: 1, File: simulator.ParseFile("name: empty\nscenes: {main: {}}")})
	t.Cleanup(w.Close)
	return w, w.NewProcess("a"), w.NewProcess("b")
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// listen collects the first byte of each message on the subject "s".
func listen(t *testing.T, p *simulator.Process) *[]byte {
	heard := new([]byte)
	_, err := p.Bus.Subscribe("s", "", func(m bus.Message) { *heard = append(*heard, m.Data[0]) })
	expectError(t, err, nil)
	return heard
}

func TestPublishedMessagesAreLostAndDelayedButStayInOrder(t *testing.T) {
	w, a, b := emptyWorld(t)
	heard := listen(t, b)
	w.Network.Faults = simulator.Faults{Loss: 0.2, Delay: 0.2, Repeat: 0.2}
	for i := range byte(100) {
		a.Bus.Send(bus.Message{Subject: "s", Data: []byte{i}})
	}
	w.Advance(w.Options.Latency)
	onTime := len(*heard)
	w.Advance(time.Minute)
	if n := len(*heard); n == onTime || n == 100 || !slices.IsSorted(*heard) || len(slices.Compact(slices.Clone(*heard))) != n {
		t.Fatalf("%d messages came on time, and in all these: %v", onTime, *heard)
	}
}

func TestAHookHoldsAMessageAndACutOffLosesOne(t *testing.T) {
	w, a, b := emptyWorld(t)
	heard := listen(t, b)
	send := func(text string) {
		a.Bus.Send(bus.Message{Subject: "s", Data: []byte(text)})
		w.Advance(time.Second)
	}
	var held *simulator.Delivery
	remove := w.Network.Intercept("*", func(d *simulator.Delivery) bool {
		held = d
		return false
	})
	send("1")
	remove()
	b.CutOff(time.Second)
	send("2")
	send("3")
	held.Release()
	w.Advance(time.Second)
	if string(*heard) != "31" {
		t.Fatalf("heard %q", *heard)
	}
}

func TestAWriteLandsAfterItsSenderHasGivenUp(t *testing.T) {
	w, a, _ := emptyWorld(t)
	w.Storage.Timeout = w.Options.Latency / 2
	_, err := a.Store.Rooms.Swap(a.Context(), "k", []byte("v"), 0)
	expectError(t, err, store.ErrUnknown)
	_, err = w.Storage.Direct.Rooms.Get(t.Context(), "k")
	expectError(t, err, store.ErrNotFound)
	w.Advance(time.Second)
	_, err = w.Storage.Direct.Rooms.Get(t.Context(), "k")
	expectError(t, err, nil)
}

func TestTombstonesAndHeartbeatsExpire(t *testing.T) {
	w, a, _ := emptyWorld(t)
	ctx, rooms := a.Context(), a.Store.Rooms
	revision, err := rooms.Swap(ctx, "k", []byte("v"), 0)
	expectError(t, err, nil)
	expectError(t, rooms.Remove(ctx, "k", revision), nil)
	_, err = rooms.Swap(ctx, "k", []byte("v"), 0)
	expectError(t, err, store.ErrConflict)
	w.Advance(time.Minute)
	_, err = rooms.Swap(ctx, "k", []byte("v"), 0)
	expectError(t, err, nil)

	for range 2 {
		expectError(t, a.Store.Heartbeats.Put(ctx, a.ID, nil), nil)
		w.Advance(memstore.BeatLife - time.Second)
	}
	if a.Heartbeat() == nil {
		t.Fatal("a heartbeat expired with the one that it replaced")
	}
	w.Advance(time.Second)
	if a.Heartbeat() != nil {
		t.Fatal("a heartbeat did not expire")
	}
}

func TestFullStorageStillAnswersReadsAndAnOutageDoesNot(t *testing.T) {
	w, a, _ := emptyWorld(t)
	w.Storage.Full = true
	_, err := a.Store.Journal.Append(a.Context(), "area", []byte("v"), 0)
	expectError(t, err, store.ErrFull)
	_, err = a.Store.Journal.Last(a.Context(), "area")
	expectError(t, err, store.ErrNotFound)
	w.Storage.Outage(time.Second)
	_, err = a.Store.Journal.Last(a.Context(), "area")
	expectError(t, err, store.ErrUnknown)
}

func TestAWatchCatchesUpAfterACutOff(t *testing.T) {
	w, a, b := emptyWorld(t)
	var seen string
	b.Go(func(ctx context.Context) {
		b.Store.Rooms.Watch(ctx, "", func(e store.Entry) { seen = string(e.Value) }, nil)
	})
	w.Advance(time.Second)
	b.CutOff(5 * time.Second)
	_, err := a.Store.Rooms.Swap(a.Context(), "k", []byte("v"), 0)
	expectError(t, err, nil)
	if w.Until(4*time.Second, func() bool { return seen != "" }) {
		t.Fatal("a process that was cut off saw a change")
	}
	w.Await(t, "the change", func() bool { return seen == "v" })
}

func TestAWorldStartsAndReplacesItsHosts(t *testing.T) {
	w := simulator.Run(t, simulator.Options{File: simulator.ParseFile("name: small\nscenes: {main: {tick_rate: 10}}")})
	w.Start(simulator.Host)
	for _, end := range []func(*simulator.Process){(*simulator.Process).Stop, (*simulator.Process).Kill} {
		first := w.HostOf("main")
		end(first)
		w.Await(t, "another host", func() bool { return !first.Running() && w.RunningArea(w.Area("main")) != nil })
	}
}
