package deploy

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// regionsAreServed covers subjects whose loss play would not show: only lost frames and resumes need them.
func (d *deployment) regionsAreServed(t *testing.T) {
	const room = "overworld"
	gateway := d.connect(t, "gateway")
	// The scoreboard is in the cell that the whole room sees, so its area's beacon goes to every reader.
	beacons, err := gateway.SubscribeSync(subjects.WideBeacon(room))
	worldtest.Check(t, err)
	frames, err := gateway.SubscribeSync(subjects.Feed(room, feed.Everywhere))
	worldtest.Check(t, err)
	request := saved.Marshal(&schemas.KeyframeRequest{Cells: []*schemas.Cell{feed.Everywhere.Message()}})
	worldtest.Eventually(t, "a keyframe comes", func() bool {
		worldtest.Check(t, gateway.Publish(subjects.BlockKeyframe(room, feed.Everywhere), request))
		frame, err := frames.NextMsg(time.Second)
		return err == nil && new(feed.Decoder).Decode(frame.Data).GetKeyframe()
	})
	_, err = beacons.NextMsgWithContext(worldtest.Patiently(t))
	worldtest.Check(t, err)

	stored, err := natsstore.Open(worldtest.Patiently(t), d.connect(t, "operator"), world)
	worldtest.Check(t, err)
	entry, err := stored.Areas.Get(worldtest.Patiently(t), room)
	worldtest.Check(t, err)
	layout, err := catalog.Decode[pb.RoomMap](entry)
	worldtest.Check(t, err)
	host := geo.AreaAt(layout, motion.Vec{X: 1, Z: 1}).GetHost()
	_, err = d.connect(t, "session").RequestWithContext(worldtest.Patiently(t), subjects.Position(host), nil)
	worldtest.Check(t, err)
	expectDenied(t, gateway, []string{subjects.GatewayPlan(), subjects.WideBeacon(room), subjects.Position(host)})
}
