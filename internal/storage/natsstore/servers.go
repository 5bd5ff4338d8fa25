package natsstore

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrOldServer means that a NATS server lacks what a world needs. Such a server takes a stream's settings
// without an error, and drops those that it does not know.
var ErrOldServer = errors.New("areamesh needs NATS 2.11 or later")

const (
	// versionKey is where a stream's leader puts its version in the metadata, from 2.11 on.
	versionKey = "_nats.ver"

	greetingTimeout  = time.Second
	maxGreetingBytes = 64 << 10
)

// greeting is what a server says of itself to whoever connects.
type greeting struct {
	Name      string `json:"server_name"`
	Version   string `json:"version"`
	JetStream bool   `json:"jetstream"`
	address   string
}

func isOld(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major < 2 || major == 2 && minor < 11
}

func errOld(address, version string) error {
	return fmt.Errorf("%w, and the server at %s is %.32s; upgrade it", ErrOldServer, address, version)
}

// checkConnected fails if the server that a connection leads to is too old.
func checkConnected(nc *nats.Conn) error {
	if version := nc.ConnectedServerVersion(); isOld(version) {
		return errOld(nc.ConnectedAddr(), version)
	}
	return nil
}

// CheckServers fails if any server that could be given a stream is too old, of those that the connection
// knows and can reach. A Guard finds any other once it leads a stream.
func CheckServers(ctx context.Context, nc *nats.Conn) error {
	if err := checkConnected(nc); err != nil || nc.ConnectedClusterName() == "" {
		return err
	}
	for _, server := range greetAll(ctx, nc) {
		if server.JetStream && isOld(server.Version) {
			return errOld(server.address, server.Version)
		}
	}
	return nil
}

// greetAll returns the greetings of the servers that the connection was given or told of, less those that give none.
func greetAll(ctx context.Context, nc *nats.Conn) []greeting {
	urls := slices.Sorted(slices.Values(nc.Servers()))
	greetings := make([]greeting, len(urls))
	var asking sync.WaitGroup
	for i, server := range urls {
		asking.Go(func() { greetings[i], _ = greet(ctx, server) })
	}
	asking.Wait()
	return slices.DeleteFunc(greetings, func(g greeting) bool { return g.Version == "" })
}

// greet reads a server's first line, which comes before TLS and passwords.
func greet(ctx context.Context, serverURL string) (greeting, error) {
	parsed, err := url.Parse(serverURL)
	if err != nil {
		return greeting{}, err
	}
	dialer := net.Dialer{Timeout: greetingTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", parsed.Host)
	if err != nil {
		return greeting{}, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return greeting{}, err
	}
	line, err := bufio.NewReader(io.LimitReader(conn, maxGreetingBytes)).ReadString('\n')
	if err != nil {
		return greeting{}, err
	}
	g := greeting{address: parsed.Host}
	err = json.Unmarshal([]byte(strings.TrimPrefix(line, "INFO ")), &g)
	return g, err
}
