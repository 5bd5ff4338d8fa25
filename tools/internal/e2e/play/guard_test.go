package play

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// tap keeps what a client has sent.
type tap struct {
	net.Conn
	lock sync.Mutex
	sent [][]byte
}

func (c *tap) Write(datagram []byte) (int, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.sent = append(c.sent, slices.Clone(datagram))
	return c.Conn.Write(datagram)
}

// spoiled returns noise, or something that the client sent: cut short, extended or with a bit flipped.
func (c *tap) spoiled(random *rand.Rand) []byte {
	noise := make([]byte, random.IntN(1<<random.IntN(12)))
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	// The handshake comes first, and gets a good share.
	datagram := slices.Clone(c.sent[random.IntN(1+random.IntN(len(c.sent)))])
	switch at := random.IntN(len(datagram)); random.IntN(4) {
	case 0:
		return noise
	case 1:
		return datagram[:at]
	case 2:
		return append(datagram, noise...)
	default:
		datagram[at] ^= 1 << random.IntN(8)
		return datagram
	}
}

func TestAGatewayServesItsPlayerThroughGarbage(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, playground())
	dial := func() net.Conn {
		socket, err := net.Dial("udp", w.Gateway)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.Close() })
		return socket
	}
	own, stranger := &tap{Conn: dial()}, dial()
	ada := w.JoinWith(client.Options{
		Name: "Ada", Dial: func(netip.AddrPort) (net.Conn, error) { return own, nil }, Reconnect: client.Reconnect{Off: true, Silence: time.Minute},
	})
	// Garbage that is properly sealed gets past the encryption, to the link's own decoders.
	broken := w.ConnectBare(post(t, w, "login", `{"name": "Broken"}`).Token, 0)
	broken.Enter()
	random := rand.New(rand.NewPCG(1, 2))
	// Rounds are small enough for the socket's buffer, so that the garbage does arrive.
	for round := range 40 {
		for range 50 {
			for _, socket := range []net.Conn{own.Conn, stranger} {
				if _, err := socket.Write(own.spoiled(random)); err != nil {
					t.Fatal(err)
				}
			}
		}
		for range 10 {
			broken.SendPacket(own.spoiled(random))
		}
		fixture.Earn(ada, 1, round+1)
	}
	ada.WantPlaying(motion.Vec{X: -2, Z: 2})
	w.Join("Bob").AwaitSight(ada)
}
