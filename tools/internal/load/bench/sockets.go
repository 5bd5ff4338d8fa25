package bench

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// Sockets is what the gateways' metrics say of their UDP sockets.
type Sockets struct {
	// Count and BufferBytes are one gateway's. BufferBytes is each socket's receive buffer, as the kernel reports it.
	Count       int `json:"count"`
	BufferBytes int `json:"buffer_bytes"`
	// The rest are datagrams of all gateways since they started, so logins and the warm-up count too.
	Received int `json:"received"`
	Dropped  int `json:"dropped"`
	Unsent   int `json:"unsent"`
}

func (s Sockets) String() string {
	return fmt.Sprintf("%d of %d bytes; %d datagrams received, %d dropped, %d unsent", s.Count, s.BufferBytes, s.Received, s.Dropped, s.Unsent)
}

func (r *rig) readSockets(ctx context.Context) (sockets Sockets, err error) {
	for _, gateway := range r.admins[cluster.Gateway] {
		metrics, err := fetch(ctx, gateway, "/metrics")
		if err != nil {
			return sockets, err
		}
		// Every gateway has the same sockets.
		sockets.Count = 0
		sockets.BufferBytes = 0
		for series, sum := range map[string]*int{
			`sockets\{`:                             &sockets.Count,
			`socket_buffer_bytes\{direction="in"`:   &sockets.BufferBytes,
			`packets_total\{direction="in".*"udp"`:  &sockets.Received,
			`datagrams_lost_total\{direction="in"`:  &sockets.Dropped,
			`datagrams_lost_total\{direction="out"`: &sockets.Unsent,
		} {
			sample := regexp.MustCompile(`(?m)^areamesh_gateway_` + series + `.*\} (\S+)$`).FindSubmatch(metrics)
			if sample == nil {
				return sockets, fmt.Errorf("a gateway has no metric like %s", series)
			}
			value, _ := strconv.ParseFloat(string(sample[1]), 64)
			*sum += int(value)
		}
	}
	return sockets, nil
}
