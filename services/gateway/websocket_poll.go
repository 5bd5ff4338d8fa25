package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxArrivals is the room beyond the clients' limit, for WebSockets that have yet to show a token.
const maxArrivals = 1024

// arrivedFrame is a frame that waits for the next poll.
type arrivedFrame struct {
	wsproto.Frame
	at time.Time
}

// webSockets is the poll's side of the WebSocket connections.
type webSockets struct {
	life     context.Context
	arrivals chan *webSocket
	playing  []*webSocket
	open     atomic.Int64
}

// serveWebSockets returns what ends them, once their farewells have had a moment to leave.
func (g *gateway) serveWebSockets(log *slog.Logger) (stop func()) {
	life, end := context.WithCancel(context.Background())
	g.webSockets.life = life
	g.webSockets.arrivals = make(chan *webSocket, maxArrivals)
	stopListening := g.front.Serve(http.HandlerFunc(g.serveWebSocket), log, g.config.settings().Slots()+maxArrivals, g.listeners...)
	return func() {
		stopListening()
		for began := time.Now(); g.webSockets.open.Load() > 0 && time.Since(began) < time.Second; {
			time.Sleep(time.Millisecond)
		}
		end()
	}
}

// drainWebSockets takes a bounded number of frames from each, so that none can hold up the others.
func (g *gateway) drainWebSockets() {
	w, hub := &g.webSockets, g.core.Hub
	now := time.Now()
	for range len(w.arrivals) {
		s := <-w.arrivals
		s.admitted <- g.admit(s)
	}
	w.playing = slices.DeleteFunc(w.playing, func(s *webSocket) (ended bool) {
		for range framesAhead {
			select {
			case frame, open := <-s.frames:
				if !open {
					hub.StreamEnded(s.conn, s.loggedOut)
					return true
				}
				hub.ReceiveFrame(s.conn, &frame.Frame, now.Sub(frame.at))
			default:
				return false
			}
		}
		return false
	})
}

func (g *gateway) admit(s *webSocket) *refusal.Error {
	presence, refused := g.core.Redeem(s.hello.Token)
	if refused != nil {
		return refused
	}
	s.conn = g.core.Hub.ConnectStream(presence, s, s.hello.Message)
	g.webSockets.playing = append(g.webSockets.playing, s)
	return nil
}
