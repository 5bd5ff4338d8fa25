package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const (
	helloTimeout = 10 * time.Second
	// stallLimit ends a connection whose ping goes unanswered, or whose write is blocked.
	stallLimit = 15 * time.Second
	pingEvery  = 500 * time.Millisecond
	// closeTimeout is how long a client has to answer a close frame.
	closeTimeout = 5 * time.Second
	// earlyFrames bounds the pings, pongs and fragments that may come until hello is complete.
	earlyFrames = 64
	// These bound what waits between a connection's goroutines and the poll.
	framesAhead  = 64
	batchesAhead = 4
)

var errEarlyFrames = refusal.New(refusal.RateLimited, "over %d pings, pongs and fragments came before hello", earlyFrames)

// webSocket joins one connection's goroutines to the poll, which alone touches conn.
type webSocket struct {
	ws      *websocket.Conn
	metered *meteredConn
	meters  *meters
	hello   *wsproto.Hello
	frames  chan arrivedFrame
	batches chan wsproto.Batch
	// admitted gets the poll's verdict on the token.
	admitted chan *refusal.Error
	// sent, written and read count batches, and window bounds those sent but not read.
	sent                  uint64
	written, read, window atomic.Uint64
	// pingNow is signalled when half the window is used.
	pingNow chan struct{}
	// playing is nil until the client has been admitted, and extraFrames counts until then. Both are the reader's.
	playing     context.Context
	extraFrames int
	// loggedOut is set before frames is closed.
	loggedOut bool
	conn      *clients.StreamConn
}

// Ready implements clients.Stream.
func (s *webSocket) Ready() bool {
	return len(s.batches) < batchesAhead && s.sent-s.read.Load() < s.window.Load()
}

// Send implements clients.Stream.
func (s *webSocket) Send(batch wsproto.Batch) {
	s.sent++
	s.batches <- batch
}

// Close implements clients.Stream. The channel has one place more than Ready lets Send use.
func (s *webSocket) Close(last wsproto.Batch) {
	s.metered.beginEnding()
	s.batches <- last
	close(s.batches)
}

// serveWebSocket takes any path, since a proxy may tell gateways apart by it.
func (g *gateway) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	// Some libraries outside browsers name the server itself as the origin. It serves no page.
	origin := r.Header.Get("Origin")
	if page, err := url.Parse(origin); !g.front.Origins.Allows(origin) && (err != nil || !strings.EqualFold(page.Host, r.Host)) {
		http.Error(w, "this page's origin is not in AREAMESH_ALLOWED_ORIGINS", http.StatusForbidden)
		return
	}
	s := &webSocket{
		meters: &g.meters, frames: make(chan arrivedFrame, framesAhead), batches: make(chan wsproto.Batch, batchesAhead+1),
		admitted: make(chan *refusal.Error, 1), pingNow: make(chan struct{}, 1),
	}
	upgrade := &meteredUpgrade{ResponseWriter: w, extraFrame: s.noteExtraFrame}
	ws, err := websocket.Accept(upgrade, r, &websocket.AcceptOptions{InsecureSkipVerify: true, OnPingReceived: s.answersPing})
	if err != nil {
		return
	}
	g.webSockets.open.Add(1)
	defer g.webSockets.open.Add(-1)
	defer func() { _ = ws.CloseNow() }()
	// readFrame has the bound, and can say why the connection ends.
	ws.SetReadLimit(-1)
	s.ws = ws
	s.metered = upgrade.conn
	s.window.Store(1)
	ctx, cancel := context.WithCancel(g.webSockets.life)
	defer cancel()
	if why := s.greet(ctx, g.webSockets.arrivals); why != nil {
		s.turnAway(ctx, why)
		return
	}
	httpserver.Keep(r)
	s.play(ctx)
}

// noteExtraFrame counts a ping, a pong or a fragment against the client's limits, like any message.
// It also shows the hub that the client is there, which keeps a hidden tab's player in the world.
func (s *webSocket) noteExtraFrame(size int) error {
	s.meters.webSocketIn.add(1, size)
	if s.playing != nil {
		return s.passOn(s.playing, wsproto.Frame{Size: size})
	}
	s.extraFrames++
	if s.extraFrames > earlyFrames {
		return errEarlyFrames
	}
	return nil
}

// answersPing says no once the connection is ending. A pong after the close frame would fail, and the
// library would then close at once, which can destroy the farewell.
func (s *webSocket) answersPing(context.Context, []byte) bool { return !s.metered.ending.Load() }

// passOn waits while the poll is behind, so that a client is read no faster than it is judged.
func (s *webSocket) passOn(ctx context.Context, frame wsproto.Frame) error {
	select {
	case s.frames <- arrivedFrame{Frame: frame, at: time.Now()}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hangUp sends a close frame, and waits a bounded time for the client's.
func (s *webSocket) hangUp(status websocket.StatusCode, reason string) {
	// The library's own timeout does not cover a frame that the client leaves unfinished.
	overdue := time.AfterFunc(closeTimeout, func() { _ = s.metered.Close() })
	defer overdue.Stop()
	_ = s.ws.Close(status, reason)
}

func (s *webSocket) turnAway(ctx context.Context, why *refusal.Error) {
	s.metered.beginEnding()
	_ = s.write(ctx, websocket.MessageText, wsproto.Farewell(why))
	s.hangUp(websocket.StatusPolicyViolation, why.Code)
}

func (s *webSocket) greet(ctx context.Context, arrivals chan<- *webSocket) *refusal.Error {
	// A read whose context ends closes the socket, with no chance to say why.
	late := time.AfterFunc(helloTimeout, func() { s.turnAway(ctx, refusal.New(refusal.Invalid, "no hello came within %s", helloTimeout)) })
	defer late.Stop()
	patience, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	first, err := s.readFrame(patience)
	if errors.Is(err, errEarlyFrames) {
		return errEarlyFrames
	}
	s.hello = first.Hello
	if first.Refusal != nil {
		return first.Refusal
	} else if s.hello == nil {
		return refusal.New(refusal.Invalid, "the first frame must be hello")
	}
	select {
	case arrivals <- s:
	default:
		return refusal.New(refusal.Unavailable, "too many clients are connecting at once")
	}
	select {
	case why := <-s.admitted:
		return why
	case <-patience.Done():
		// The poll may yet admit it, and must then find that it has ended.
		close(s.frames)
		return refusal.New(refusal.Unavailable, "the gateway did not answer")
	}
}

// play returns once the connection has ended, from either side.
func (s *webSocket) play(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	s.playing = ctx
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end()
	helpers.Go(func() {
		defer end()
		s.keepPinging(ctx)
	})
	helpers.Go(func() {
		defer end()
		s.keepWriting(ctx)
	})
	defer close(s.frames)
	for {
		frame, err := s.readFrame(ctx)
		if err != nil {
			s.loggedOut = websocket.CloseStatus(err) == websocket.StatusNormalClosure
			return
		}
		if s.passOn(ctx, frame) != nil {
			return
		}
		if frame.Size > wire.MaxClientFrame {
			// The rest of it is unread, so nothing more can be.
			<-ctx.Done()
		} else if frame.Pong != nil && s.write(ctx, websocket.MessageText, frame.Pong) != nil {
			return
		}
	}
}

func (s *webSocket) readFrame(ctx context.Context) (wsproto.Frame, error) {
	kind, reader, err := s.ws.Reader(ctx)
	if err != nil {
		return wsproto.Frame{}, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, wire.MaxClientFrame+1))
	s.meters.webSocketIn.add(1, len(data))
	if kind != websocket.MessageText {
		return wsproto.Frame{Size: len(data), Refusal: refusal.New(refusal.Invalid, "a client sends text frames only")}, err
	}
	return wsproto.Decode(data), err
}

func (s *webSocket) write(ctx context.Context, kind websocket.MessageType, frame []byte) error {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	s.meters.webSocketOut.add(1, len(frame))
	return s.ws.Write(ctx, kind, frame)
}

func (s *webSocket) keepWriting(ctx context.Context) {
	encoder := wsproto.Encoder{Binary: s.hello.Binary}
	var failed error
	write := func(binary bool, frame []byte) {
		kind := websocket.MessageText
		if binary {
			kind = websocket.MessageBinary
		}
		if failed == nil {
			failed = s.write(ctx, kind, frame)
		}
	}
	for failed == nil {
		select {
		case <-ctx.Done():
			return
		case batch, open := <-s.batches:
			if !open {
				s.hangUp(websocket.StatusGoingAway, "")
				return
			} else if encoder.Encode(batch, write) != nil {
				return
			}
		}
		s.written.Add(1)
		if s.halfFull() {
			select {
			case s.pingNow <- struct{}{}:
			default:
			}
		}
	}
}

func (s *webSocket) halfFull() bool { return 2*(s.written.Load()-s.read.Load()) >= s.window.Load() }

// keepPinging finds out how far the client has read.
func (s *webSocket) keepPinging(ctx context.Context) {
	var window wsproto.Window
	s.window.Store(window.Size())
	for {
		written, began := s.written.Load(), time.Now()
		patience, cancel := context.WithTimeout(ctx, stallLimit)
		err := s.ws.Ping(patience)
		cancel()
		if err != nil {
			return
		}
		window.Pong(written-s.read.Swap(written), time.Since(began))
		s.window.Store(window.Size())
		for next := time.After(pingEvery); next != nil && !s.halfFull(); {
			select {
			case <-ctx.Done():
				return
			case <-s.pingNow:
			case <-next:
				next = nil
			}
		}
	}
}
