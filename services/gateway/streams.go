package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// maxArrivals bounds the WebSockets beyond the clients' limit: those that have yet to show a token.
const maxArrivals = 1024

// webSockets is the poll's side of the WebSocket connections.
type webSockets struct {
	life     context.Context
	arrivals chan *webSocket
	playing  []*webSocket
	open     atomic.Int64
}

// serveWebSockets returns what ends them, once their farewells have had a moment to leave.
func (g *gateway) serveWebSockets() (stop func()) {
	life, end := context.WithCancel(context.Background())
	g.webSockets.life, g.webSockets.arrivals = life, make(chan *webSocket, maxArrivals)
	stopListening := g.front.Serve(http.HandlerFunc(g.serveWebSocket), g.Log, g.config.slots()+maxArrivals, g.listeners...)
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
	w := &g.webSockets
	for range len(w.arrivals) {
		s := <-w.arrivals
		s.admitted <- g.admit(s)
	}
	w.playing = slices.DeleteFunc(w.playing, func(s *webSocket) (ended bool) {
		if s.answered.Swap(false) {
			s.conn.Receive(&wsproto.Frame{})
		}
		for range framesAhead {
			select {
			case frame, open := <-s.frames:
				if !open {
					s.conn.Ended(s.loggedOut)
					return true
				}
				s.conn.Receive(&frame)
			default:
				return false
			}
		}
		return false
	})
}

func (g *gateway) admit(s *webSocket) *refusal.Error {
	_, userData, err := g.server.Redeem(g.now, s.hello.Token)
	if errors.Is(err, netcode.ErrTokenExpired) {
		return refusal.New(refusal.Unauthorized, "the token is over %s old; log in or resume again", tokenLife)
	}
	presence := presenceIn(&userData)
	if err != nil || presence == nil {
		return refusal.New(refusal.Unauthorized, "the token is not this gateway's, or has been used; log in or resume again")
	}
	s.conn = g.hub.ConnectStream(presence, s)
	g.webSockets.playing = append(g.webSockets.playing, s)
	return nil
}
