//go:build !race

package natsbus

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// dialDirect returns a direct connection, and the ordinary one at its other end.
func dialDirect(t *testing.T) (direct net.Conn, other *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	direct, err = directDialer{}.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = direct.Close() })
	other, err = listener.AcceptTCP()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = other.Close() })
	return direct, other
}

// moreThanFits is larger than the buffers of both ends of a connection.
const moreThanFits = 48 << 20

func TestADirectSocketCarriesMoreThanItsBuffersHoldAndThenEnds(t *testing.T) {
	direct, other := dialDirect(t)
	sent := make([]byte, moreThanFits)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = io.CopyN(other, other, moreThanFits)
		_ = other.Close()
	}()
	written := make(chan error)
	go func() {
		_, err := io.Copy(direct, bytes.NewReader(sent))
		written <- err
	}()
	echoed, err := io.ReadAll(direct)
	if err := errors.Join(err, <-written); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(echoed, sent) {
		t.Errorf("the %d bytes that came back are not the %d that were sent", len(echoed), len(sent))
	}
}

func TestADirectSocketStopsWaitingAtItsDeadline(t *testing.T) {
	direct, _ := dialDirect(t)
	if err := direct.SetDeadline(time.Now().Add(20 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if n, err := direct.Write(make([]byte, moreThanFits)); n >= moreThanFits || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a write that nobody read gave %d, %v", n, err)
	}
	if n, err := direct.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read of nothing gave %d, %v", n, err)
	}
}

func TestClosingADirectSocketEndsARead(t *testing.T) {
	direct, _ := dialDirect(t)
	go func() { _ = direct.Close() }()
	if _, err := direct.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the read gave %v", err)
	}
}

func TestADirectSocketReportsAReset(t *testing.T) {
	direct, other := dialDirect(t)
	if err := errors.Join(other.SetLinger(0), other.Close()); err != nil {
		t.Fatal(err)
	}
	if n, err := direct.Read(make([]byte, 1)); n != 0 || !errors.Is(err, syscall.ECONNRESET) || !strings.Contains(err.Error(), direct.RemoteAddr().String()) {
		t.Errorf("the read gave %d, %v", n, err)
	}
	if n, err := direct.Write([]byte{1}); n != 0 || !errors.Is(err, syscall.EPIPE) {
		t.Errorf("the write gave %d, %v", n, err)
	}
}
