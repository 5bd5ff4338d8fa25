package chaos

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connectThrough returns both sides of a connection that runs through a proxy with the given end.
func connectThrough(t *testing.T, end *linkEnd) (near, far net.Conn) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	address, err := proxy(t.Context(), server.Addr().String(), end)
	must(t, err)
	near, err = net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = near.Close() })
	far, err = server.Accept()
	must(t, err)
	t.Cleanup(func() { _ = far.Close() })
	return near, far
}

func TestDataIsHeldUntilEveryCutIsMended(t *testing.T) {
	var end linkEnd
	near, far := connectThrough(t, &end)
	mendFirst, mendSecond := end.cut(false), end.cut(false)
	_, err := near.Write([]byte("held"))
	must(t, err)
	for end.stopped.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	if !mendFirst() {
		t.Error("a cut that held data back says that it was not felt")
	}
	got := make([]byte, 4)
	must(t, far.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := far.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("during the second cut, read %q with error %v", got, err)
	}
	mendSecond()
	must(t, far.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadFull(far, got); err != nil || string(got) != "held" {
		t.Fatalf("after the cuts, read %q with error %v", got, err)
	}
}

func TestACutWithResetsClosesTheConnectionAndDeliversNothing(t *testing.T) {
	var end linkEnd
	near, far := connectThrough(t, &end)
	mend := end.cut(true)
	_, err := near.Write([]byte("lost"))
	must(t, err)
	must(t, far.SetReadDeadline(time.Now().Add(time.Minute)))
	if got, err := io.ReadAll(far); err != nil || len(got) > 0 {
		t.Errorf("read %q with error %v", got, err)
	}
	if !mend() {
		t.Error("the cut says that it was not felt")
	}
}

func TestACutThatStoppedNothingIsNotCounted(t *testing.T) {
	r := &run{happened: map[faultKind]bool{}, log: io.Discard, report: Report{FaultsByKind: map[string]int{}}}
	idle := fault{kind: isolate, service: cluster.NATS, victims: []int{1}}
	must(t, r.count([]fault{idle, {kind: kill, service: cluster.Host}}, []error{r.cutLinks(idle).undo(), nil}))
	if got := r.report; got.Faults != 1 || got.Overlapping != 0 || len(got.Missed) != 1 || r.happened[isolate] {
		t.Errorf("want the kill alone to count, got %+v", got)
	}
}

func TestAPartitionCutsOnlyTheLinksBetweenItsNodes(t *testing.T) {
	var r rig
	parted := func(nodes ...int) []*linkEnd {
		return r.linkEndsOf(fault{kind: partition, service: cluster.NATS, victims: nodes})
	}
	if !slices.Equal(parted(0, 2), []*linkEnd{r.between(2, 0)}) {
		t.Error("a partition of two nodes does not cut exactly their link")
	}
	if !slices.Equal(parted(0, 1, 2), []*linkEnd{r.between(0, 1), r.between(0, 2), r.between(1, 2)}) {
		t.Error("a partition of three nodes does not cut exactly the three links")
	}
}
