package httpserver

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// patience is shorter than the server's own timeouts, which would free a place by themselves.
const patience = 8 * time.Second

// rig is a server whose /work is kept until finish is closed.
type rig struct {
	*testing.T
	address         string
	stop            func()
	working, finish chan struct{}
	evicted         atomic.Int64
}

func newRig(t *testing.T, connections int, grace time.Duration) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, address: listener.Addr().String(), working: make(chan struct{}, 1), finish: make(chan struct{})}
	handler := http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if request.URL.Path == "/work" {
			Keep(request)
			r.working <- struct{}{}
			select {
			case <-r.finish:
			case <-request.Context().Done():
			}
		}
	})
	server := Server{Grace: grace, Evicted: func() { r.evicted.Add(1) }}
	r.stop = server.Serve(handler, slog.New(slog.DiscardHandler), connections, listener)
	t.Cleanup(r.stop)
	return r
}

func (r *rig) dial(sent string) net.Conn {
	r.Helper()
	conn, err := net.Dial("tcp", r.address)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	_, _ = io.WriteString(conn, sent)
	return conn
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: test\r\n\r\n" }

func (r *rig) wantAnswer(conn net.Conn) {
	r.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		r.Fatal(response.Status)
	}
}

func (r *rig) wantClosed(conn net.Conn) {
	r.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		r.Fatal("the connection is still open")
	}
}

func TestStalledConnectionsKeepNobodyWaiting(t *testing.T) {
	const limit, stalled = 8, 30
	for name, sent := range map[string]string{
		"silent":         "",
		"half a header":  "GET / HT",
		"without a body": "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\n",
		"idle":           get("/"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, limit, 0)
			kept := r.dial(get("/work"))
			<-r.working
			for range stalled {
				r.dial(sent)
			}
			r.wantAnswer(r.dial(get("/")))
			close(r.finish)
			r.wantAnswer(kept)
			if got, want := r.evicted.Load(), int64(stalled+2-limit); got != want {
				t.Errorf("%d connections were closed, want %d", got, want)
			}
		})
	}
}

func TestAConnectionIsKeptOnlyUntilItsAnswer(t *testing.T) {
	r := newRig(t, 1, 0)
	kept := r.dial(get("/work"))
	<-r.working
	r.wantClosed(r.dial(""))
	close(r.finish)
	r.wantAnswer(kept)
	r.wantAnswer(r.dial(get("/")))
	r.wantClosed(kept)
}

func TestStoppingAnswersWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	r := newRig(t, 8, time.Minute)
	silent, halfSent, working := r.dial(""), r.dial(get("/")[:5]), r.dial(get("/work"))
	<-r.working
	idle := r.dial(get("/"))
	r.wantAnswer(idle)
	stopped := make(chan struct{})
	go func() {
		r.stop()
		close(stopped)
	}()
	r.wantClosed(idle)
	_, _ = io.WriteString(halfSent, get("/")[5:])
	r.wantAnswer(halfSent)
	r.wantClosed(silent)
	close(r.finish)
	r.wantAnswer(working)
	<-stopped
}

func TestStoppingWaitsNoLongerThanTheGrace(t *testing.T) {
	r := newRig(t, 8, 20*time.Millisecond)
	stuck := r.dial(get("/work"))
	<-r.working
	r.stop()
	r.wantClosed(stuck)
}

// remoteConn comes from any address, and notes when it is closed.
type remoteConn struct {
	net.Conn
	ip     string
	closed *[]string
}

func (c remoteConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(c.ip), 9))
}

func (c remoteConn) Close() error {
	*c.closed = append(*c.closed, c.ip)
	return nil
}

func TestTheSourceWithTheMostConnectionsLosesItsOldest(t *testing.T) {
	for name, c := range map[string]struct{ arrivals, closed []string }{
		"a NAT or proxy may use every free place": {
			[]string{"192.0.2.1", "192.0.2.1", "192.0.2.1"}, nil},
		"a slow player outlasts a flood": {
			[]string{"192.0.2.1", "192.0.2.2", "::ffff:192.0.2.2", "192.0.2.2", "192.0.2.3"}, []string{"192.0.2.2", "::ffff:192.0.2.2"}},
		"a /48 is one source": {
			[]string{"2001:db8:1::1", "2001:db8:2:a::1", "2001:db8:2:b::1", "2001:db8:2:c::1"}, []string{"2001:db8:2:a::1"}},
		"among equals the oldest goes": {
			[]string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.5"}, []string{"192.0.2.1", "192.0.2.2"}},
	} {
		p := newPlaces(3, func(netip.Prefix) {})
		var closed []string
		var all []*connection
		for _, ip := range c.arrivals {
			all = append(all, p.admit(remoteConn{ip: ip, closed: &closed}))
		}
		if !slices.Equal(closed, c.closed) {
			t.Errorf("%s: closed %v, want %v", name, closed, c.closed)
		}
		for _, conn := range all {
			_ = conn.Close()
		}
		if p.open != 0 || len(p.sources) != 0 || len(p.ranking) != 0 {
			t.Errorf("%s: %d connections and %d sources are left", name, p.open, len(p.sources))
		}
	}
}

// fullListener has no descriptor to spare until a connection has been closed.
type fullListener struct {
	net.Listener
	closed *[]string
}

func (l fullListener) Accept() (net.Conn, error) {
	if len(*l.closed) == 0 {
		return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept", syscall.EMFILE)}
	}
	return remoteConn{ip: "192.0.2.2", closed: l.closed}, nil
}

func TestRunningOutOfDescriptorsMakesRoomToo(t *testing.T) {
	var closed []string
	listener := placedListener{fullListener{closed: &closed}, newPlaces(100, func(netip.Prefix) {})}
	if _, err := listener.Accept(); !errors.Is(err, syscall.EMFILE) {
		t.Fatalf("with nothing to close, got %v", err)
	}
	listener.places.admit(remoteConn{ip: "192.0.2.1", closed: &closed})
	if _, err := listener.Accept(); err != nil || !slices.Equal(closed, []string{"192.0.2.1"}) {
		t.Fatalf("got %v, and closed %v", err, closed)
	}
}
