package natstest

import (
	"maps"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Streams describes every stream that NATS holds.
func Streams(t testing.TB, nc *nats.Conn) []jetstream.StreamConfig {
	t.Helper()
	js, err := jetstream.New(nc)
	if err != nil {
		t.Fatal(err)
	}
	var configs []jetstream.StreamConfig
	list := js.ListStreams(t.Context())
	for info := range list.Info() {
		configs = append(configs, info.Config)
	}
	if list.Err() != nil || len(configs) == 0 {
		t.Fatalf("NATS lists %d streams: %v", len(configs), list.Err())
	}
	return configs
}

// SetMetadata adds to the metadata of every stream, as another release would.
func SetMetadata(t testing.TB, nc *nats.Conn, metadata map[string]string) {
	t.Helper()
	js, err := jetstream.New(nc)
	if err != nil {
		t.Fatal(err)
	}
	for _, config := range Streams(t, nc) {
		maps.Copy(config.Metadata, metadata)
		if _, err := js.UpdateStream(t.Context(), config); err != nil {
			t.Fatal(err)
		}
	}
}
