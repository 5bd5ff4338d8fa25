package gateway

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/protocol/udp"
)

// lossInterval is how often the sockets are asked what they have lost.
const lossInterval = time.Second

// logBuffers says what the system has granted, which is often less than was asked for.
func logBuffers(log *slog.Logger, buffers udp.Buffers) {
	log = log.With("sockets", buffers.Sockets, "receive_bytes", buffers.Receive, "send_bytes", buffers.Send)
	if buffers.Shortage != nil {
		log.Warn("the UDP buffers are too small for AREAMESH_MAX_CLIENTS: raise net.core.rmem_max and net.core.wmem_max, "+
			"and AREAMESH_SOCKET_BUFFER if it is set", "reason", buffers.Shortage)
		return
	}
	log.Info("UDP buffers")
}

// lossWatch carries the sockets' losses to the metrics and the log. It runs in the loop, which owns the sockets.
type lossWatch struct {
	socket *udp.Conn
	meters *meters
	log    *slog.Logger

	readAt   time.Time
	known    udp.Losses
	warnings rate.Sometimes
}

func newLossWatch(socket *udp.Conn, meters *meters, log *slog.Logger) *lossWatch {
	return &lossWatch{socket: socket, meters: meters, log: log, warnings: rate.Sometimes{Interval: time.Minute}}
}

func (w *lossWatch) readIfDue() {
	if time.Since(w.readAt) < lossInterval {
		return
	}
	w.readAt = time.Now()
	lost := w.socket.Losses()
	if lost == w.known {
		return
	}
	w.known = lost
	w.meters.udpDropped.Store(int64(lost.Dropped))
	w.meters.udpUnsent.Store(int64(lost.Unsent))
	w.warnings.Do(func() {
		w.log.Warn("datagrams were lost at the gateway's sockets: they came faster than it read them, or could not be sent",
			"dropped_in_all", lost.Dropped, "unsent_in_all", lost.Unsent)
	})
}
