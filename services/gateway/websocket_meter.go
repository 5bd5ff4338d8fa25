package gateway

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const (
	// readRate is the bytes a second at which any WebSocket is read. It is far above a client's limit, so that
	// the hub sees the excess and throws the client out. It holds even where violations end no connection.
	readRate = 1 << 20
	// leastPause keeps a client that is held to readRate from waking its goroutine for each frame.
	leastPause = 20 * time.Millisecond
	// After its farewell, a client is read only this far, in search of its close frame. That covers what an
	// honest one has on the way. Closing at once would reset the connection, and could destroy the farewell.
	lastFrames = 128
	lastBytes  = 2 * wire.MaxClientFrame
)

// The opcodes of RFC 6455 that begin no message and do not end the connection.
const (
	opContinuation = 0x0
	opPing         = 0x9
	opPong         = 0xA
)

// meteredConn lies under the WebSocket library. That handles pings, pongs and fragments by itself, and reads
// whatever comes while it closes, so only from here can all that a client sends be counted and bounded.
// The library never reads from two goroutines at once.
type meteredConn struct {
	net.Conn
	reader *bufio.Reader
	// extraFrame hears of each frame that begins no message, before it is read, until the connection is ending.
	// size is 0 for a fragment, whose bytes count with its message. An error leaves the frame unread.
	extraFrame func(size int) error

	// unread is what is left of the present frame, its header included.
	unread uint64
	began  time.Time
	pace   link.Bucket

	ending atomic.Bool
	// framesLeft and bytesLeft count down once the connection is ending.
	framesLeft, bytesLeft int
	closed                chan struct{}
	closing               sync.Once
}

func newMeteredConn(conn net.Conn, reader *bufio.Reader, extraFrame func(size int) error) *meteredConn {
	return &meteredConn{
		Conn: conn, reader: reader, extraFrame: extraFrame, began: time.Now(), pace: link.NewBucket(readRate),
		framesLeft: lastFrames, bytesLeft: lastBytes, closed: make(chan struct{}),
	}
}

// Read never goes past the end of a frame, so that each is counted when the library comes to it.
func (c *meteredConn) Read(p []byte) (int, error) {
	if c.ending.Load() && (c.bytesLeft <= 0 || c.framesLeft <= 0 && c.unread == 0) {
		<-c.closed
		return 0, net.ErrClosed
	}
	if c.unread == 0 {
		if err := c.beginFrame(); err != nil {
			return 0, err
		}
	}
	n, err := c.reader.Read(p[:min(uint64(len(p)), c.unread)])
	c.unread -= uint64(n)
	if c.ending.Load() {
		c.bytesLeft -= n
	}
	c.keepPace(n)
	return n, err
}

func (c *meteredConn) beginFrame() error {
	frame, err := peekHeader(c.reader)
	if err != nil {
		return err
	}
	switch {
	case c.ending.Load():
		c.framesLeft--
	case frame.opcode == opContinuation:
		err = c.extraFrame(0)
	case frame.opcode == opPing || frame.opcode == opPong:
		// The library refuses a longer one.
		err = c.extraFrame(int(min(frame.payloadBytes, 125)))
	}
	if err == nil {
		c.unread = frame.headerBytes + frame.payloadBytes
	}
	return err
}

func (c *meteredConn) keepPace(bytesRead int) {
	c.pace.Spend(float64(bytesRead))
	debt := -c.pace.Refill(time.Since(c.began), readRate, readRate)
	if debt > 0 {
		time.Sleep(max(leastPause, time.Duration(debt/readRate*float64(time.Second))))
	}
}

// beginEnding may be called from any goroutine.
func (c *meteredConn) beginEnding() { c.ending.Store(true) }

func (c *meteredConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// frameHeader is what the meter needs of a frame. Judging the rest is left to the library.
type frameHeader struct {
	opcode                    byte
	headerBytes, payloadBytes uint64
}

func peekHeader(reader *bufio.Reader) (frameHeader, error) {
	start, err := reader.Peek(2)
	if err != nil {
		return frameHeader{}, err
	}
	h := frameHeader{opcode: start[0] & 0x0F, headerBytes: 2, payloadBytes: uint64(start[1] & 0x7F)}
	if masked := start[1]&0x80 != 0; masked {
		h.headerBytes += 4
	}
	// The two highest lengths say that the real one follows, in 2 or 8 bytes.
	var lengthBytes int
	switch h.payloadBytes {
	case 126:
		lengthBytes = 2
	case 127:
		lengthBytes = 8
	default:
		return h, nil
	}
	start, err = reader.Peek(2 + lengthBytes)
	if err != nil {
		return frameHeader{}, err
	}
	var length [8]byte
	copy(length[8-lengthBytes:], start[2:])
	h.headerBytes += uint64(lengthBytes)
	// No frame is ever read that far, and the sum with the header must not overflow.
	h.payloadBytes = min(binary.BigEndian.Uint64(length[:]), 1<<62)
	return h, nil
}

// meteredUpgrade gives the library a meteredConn when it takes the connection over.
type meteredUpgrade struct {
	http.ResponseWriter
	extraFrame func(size int) error
	conn       *meteredConn
}

// Hijack implements http.Hijacker.
func (u *meteredUpgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	// Frames may have come with the request. After those, the reader should bypass the HTTP server.
	early, _ := buffers.Peek(buffers.Reader.Buffered())
	buffers.Reader.Reset(io.MultiReader(bytes.NewReader(bytes.Clone(early)), conn))
	u.conn = newMeteredConn(conn, buffers.Reader, u.extraFrame)
	// The library's own buffer only has to hold a usual frame.
	return u.conn, bufio.NewReadWriter(bufio.NewReaderSize(u.conn, 512), buffers.Writer), nil
}
