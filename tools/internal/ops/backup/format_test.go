package backup

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// streamFormats gives the format of the values in a backup of each format. Rows are added, never edited.
var streamFormats = map[int]string{1: "1", 2: "2"}

// A file does not name the streams' format, so only its own keeps a restore from mislabelling the values.
func TestANewStreamFormatNeedsANewBackupFormat(t *testing.T) {
	t.Parallel()
	nc := natstest.Connect(t, natstest.Single(t))
	must(natsstore.Provision(t.Context(), nc, "w", 0))
	streams, seen := must(jetstream.New(nc)).ListStreams(t.Context()), 0
	for stream := range streams.Info() {
		seen++
		if got := stream.Config.Metadata["areamesh.format"]; got != streamFormats[format] {
			t.Errorf("stream %s has format %q, but a backup of format %d holds format %q; raise the backup's format, "+
				"add its row to streamFormats, and have Restore convert older files", stream.Config.Name, got, format, streamFormats[format])
		}
	}
	if streams.Err() != nil || seen == 0 {
		t.Errorf("%d streams: %v", seen, streams.Err())
	}
}
