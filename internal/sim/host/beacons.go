package host

import (
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/feedbus"
	"github.com/areamesh/areamesh/schemas"
)

// publishBeacon sends a beacon to those who follow the whole room, and to those who follow the area's surroundings.
func (h *Host) publishBeacon(a *hostedArea, beacon *schemas.Beacon) {
	h.publishToFeed(h.Subjects.Beacon(a.room), beacon)
	if feedbus.Applies(a.Index.Map()) {
		// The count of the feed's bytes has this one already.
		h.publisher.Publish(feedbus.BeaconSubject(h.Subjects, a.Index, beacon), beacon)
	}
}

// requestKeyframes asks the hosts that publish the cells.
func (h *Host) requestKeyframes(room string, request *schemas.KeyframeRequest) {
	feedbus.Ask(h.Subjects, room, request, func(subject string, part *schemas.KeyframeRequest) { h.publisher.Publish(subject, part) })
}

// servedBlock is a block of cells in which a host takes keyframe requests.
type servedBlock struct {
	// uses counts each area's cells in it.
	uses   int
	cancel func()
}

// serveBlocks has the host hear the requests for some more cells.
func (f *roomFeed) serveBlocks(cells []feed.Cell) {
	for _, cell := range cells {
		block := feedbus.BlockOf(cell)
		if f.blocks[block] == nil {
			f.blocks[block] = &servedBlock{cancel: f.subscribe(f.host.Subjects.BlockKeyframe(f.room, block), f.receiveRequest)}
		}
		f.blocks[block].uses++
	}
}

// releaseBlocks undoes serveBlocks.
func (f *roomFeed) releaseBlocks(cells []feed.Cell) {
	for _, cell := range cells {
		block := feedbus.BlockOf(cell)
		served := f.blocks[block]
		served.uses--
		if served.uses == 0 {
			served.cancel()
			delete(f.blocks, block)
		}
	}
}

// subscribe is for subscriptions whose failure the caller can do nothing about.
func (f *roomFeed) subscribe(subject string, receive func(bus.Message)) (cancel func()) {
	cancel, err := f.host.inbox.Subscribe(subject, receive)
	if err != nil {
		f.host.Log.Error("cannot subscribe", "subject", subject, "error", err)
		return func() {}
	}
	return cancel
}
