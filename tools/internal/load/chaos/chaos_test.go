package chaos

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestASeedDealsEveryHarmToEveryKindOfProcess(t *testing.T) {
	planned := planFaults(rand.New(rand.NewPCG(7, 0)))
	if !slices.Equal(planned, planFaults(rand.New(rand.NewPCG(7, 0)))) {
		t.Error("one seed dealt two decks")
	}
	for _, service := range append([]cluster.Service{cluster.NATS}, cluster.Services...) {
		for _, h := range faultKinds {
			if !slices.ContainsFunc(planned, func(f fault) bool { return f.kind == h && f.service == service }) {
				t.Errorf("the deck lacks %s %s", h, service)
			}
		}
	}
}

func TestACutHoldsDataUntilItIsMended(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer server.Close()
	var c linkEnd
	address, err := proxy(t.Context(), server.Addr().String(), &c)
	must(err)
	near, err := net.Dial("tcp", address)
	must(err)
	defer near.Close()
	far, err := server.Accept()
	must(err)
	defer far.Close()

	c.cut.Store(true)
	_, err = near.Write([]byte("held"))
	must(err)
	got := make([]byte, 4)
	must(far.SetReadDeadline(time.Now().Add(100 * time.Millisecond)))
	if _, err := far.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("during the cut, read %q with error %v", got, err)
	}
	c.cut.Store(false)
	must(far.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadFull(far, got); err != nil || string(got) != "held" {
		t.Fatalf("after the cut, read %q with error %v", got, err)
	}
}
