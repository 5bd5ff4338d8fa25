package console_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// drainingHost stands for a balancer and a host that loses perTry of its areas during each request.
type drainingHost struct {
	bus.Bus
	areas, perTry uint32
}

func (h *drainingHost) Request(_ context.Context, m bus.Message) (bus.Message, error) {
	if strings.HasSuffix(m.Subject, ".hosts") {
		data, err := proto.Marshal(&schemas.HostList{Hosts: []*schemas.HostInfo{{Id: "host", Draining: true, Areas: h.areas}}})
		return bus.Message{Data: data}, err
	}
	h.areas -= h.perTry
	if h.areas > 0 {
		return bus.Message{Refusal: refusal.New(refusal.Timeout, "still draining")}, nil
	}
	return bus.Message{}, nil
}

func TestADrainWaitsOnlyWhileItMakesProgress(t *testing.T) {
	moving := &drainingHost{areas: 20_000, perTry: 5000}
	if err := (console.Client{Bus: moving, World: "w"}).Drain(t.Context(), "host"); err != nil || moving.areas != 0 {
		t.Errorf("a long drain gave %v with %d areas left", err, moving.areas)
	}
	stuck := &drainingHost{areas: 20_000}
	if err := (console.Client{Bus: stuck, World: "w"}).Drain(t.Context(), "host"); refusal.Code(err) != refusal.Timeout {
		t.Errorf("a drain that is stuck gave %v", err)
	}
}
