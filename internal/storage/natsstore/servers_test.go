package natsstore

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// tap sits between a client and its server. Either function may be nil.
type tap struct {
	// rewrite changes what the server sends.
	rewrite func(string) string
	// beforeWrite is called before the client sends anything.
	beforeWrite func()
}

func (p tap) connect(t *testing.T, url string) *nats.Conn {
	conn := get(nats.Connect(url, nats.SetCustomDialer(p), nats.DontRandomize()))
	t.Cleanup(conn.Close)
	return conn
}

func (p tap) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return &tappedConn{Conn: conn, tap: p}, err
}

type tappedConn struct {
	net.Conn
	tap
	unread bytes.Buffer
}

func (c *tappedConn) Read(into []byte) (int, error) {
	if c.unread.Len() == 0 {
		n, err := c.Conn.Read(into)
		if err != nil || c.rewrite == nil {
			return n, err
		}
		c.unread.WriteString(c.rewrite(string(into[:n])))
	}
	return c.unread.Read(into)
}

func (c *tappedConn) Write(data []byte) (int, error) {
	if c.beforeWrite != nil {
		c.beforeWrite()
	}
	return c.Conn.Write(data)
}

func replacing(old, with string) tap {
	return tap{rewrite: func(text string) string { return strings.ReplaceAll(text, old, with) }}
}

func wantWords(t *testing.T, text any, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), words) {
		t.Fatalf("got %q, want %q in it", fmt.Sprint(text), words)
	}
}

func TestAnOldServerIsRefusedBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), natstest.Single(t)
	for _, version := range []string{"2.9.10", "2.10.29"} {
		conn := replacing(`"version":"`+server.VERSION, `"version":"`+version).connect(t, url)
		_, provisioning := Provision(ctx, conn, "w", 0)
		_, opening := Open(ctx, conn, "w")
		_, listing := OnlyWorld(ctx, conn)
		_, restoring := BeginRestore(ctx, conn, "w", 0, 1)
		for _, err := range []error{provisioning, opening, listing, restoring} {
			want(t, err, ErrOldServer)
			wantWords(t, err, version)
		}
	}

	// The connection leads to a new node of a cluster that also has an old one.
	old := get(net.Listen("tcp", "127.0.0.1:0"))
	defer old.Close()
	go func() {
		if conn, err := old.Accept(); err == nil {
			fmt.Fprint(conn, `INFO {"version":"2.10.29","jetstream":true}`+"\r\n")
			conn.Close()
		}
	}()
	_, err := Provision(ctx, replacing(`INFO {`, `INFO {"cluster":"c",`).connect(t, url+",nats://"+old.Addr().String()), "w", 1)
	want(t, err, ErrOldServer)
	wantWords(t, err, old.Addr().String())

	js := get(jetstream.New(natstest.Connect(t, url)))
	if made := get(js.AccountInfo(ctx)).Streams; made != 0 {
		t.Errorf("%d streams were made", made)
	}
	get(Provision(ctx, replacing(`"version":"`+server.VERSION, `"version":"2.11.0`).connect(t, url), "w", 0))
}

func TestNothingIsWrittenWhileAnOldServerLeads(t *testing.T) {
	t.Parallel()
	var old atomic.Bool
	conn := tap{rewrite: func(text string) string {
		if old.Load() {
			return strings.ReplaceAll(text, versionKey, "_nats.xxx")
		}
		return text
	}}.connect(t, natstest.Single(t))
	ctx := t.Context()
	s := get(Provision(ctx, conn, "w", 0))
	guard := get(s.Guard(ctx))
	old.Store(true)
	want(t, guard.Check(ctx), ErrOldServer)
	_, err := s.Players.Swap(ctx, "key", nil, 0)
	want(t, err, store.ErrBusy)
	_, err = Open(ctx, conn, "w")
	want(t, err, ErrOldServer)
	old.Store(false)
	want(t, guard.Check(ctx), nil)
	get(s.Players.Swap(ctx, "key", nil, 0))
}

func TestSettingsThatAServerDropsAreNoticedAndPutBack(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), natstest.Single(t)
	_, err := Provision(ctx, replacing("allow_msg_ttl", "allow_msg_xxx").connect(t, url), "dropped", 0)
	want(t, err, ErrSettings)

	// These are the streams that 2.10 leaves.
	conn := natstest.Connect(t, url)
	for _, p := range get(layout(conn, "w")).specs {
		p.config.AllowMsgTTL = false
		p.config.SubjectDeleteMarkerTTL = 0
		want(t, p.create(ctx, 1), nil)
	}
	s := get(Open(ctx, conn, "w"))
	want(t, s.CheckSettings(), ErrSettings)
	revision := get(s.Players.Swap(ctx, "key", nil, 0))
	if err := s.Players.Remove(ctx, "key", revision); err == nil || errors.Is(err, store.ErrUnknown) {
		t.Fatalf("a removal from a damaged world gave %v", err)
	}
	want(t, s.RepairSettings(ctx), nil)
	want(t, get(Open(ctx, conn, "w")).CheckSettings(), nil)
	want(t, s.Players.Remove(ctx, "key", revision), nil)
}
