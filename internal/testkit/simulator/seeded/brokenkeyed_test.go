package seeded

import (
	"bytes"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// onShelfWrite hands each write of the shelf to touch if it stores again what its host has just read, and otherwise to put.
// Either may be nil, to leave such writes alone.
func (r *run) onShelfWrite(touch, put func(write *simulator.Request, serve func())) {
	lastRead := map[string]simulator.Request{}
	r.Storage.Intercept(func(request *simulator.Request, serve func()) {
		if request.Stream != simulator.Shelf {
			serve()
			return
		}
		reader := request.By.ID + " " + request.Key
		if request.Operation != simulator.Write {
			serve()
			lastRead[reader] = *request
			return
		}
		handle := put
		if read, found := lastRead[reader]; found && read.Revision == request.Expected && bytes.Equal(read.Value, request.Value) {
			handle = touch
		}
		if handle == nil {
			serve()
		} else {
			handle(request, serve)
		}
	})
}

// acknowledgeOnly answers a write as if it had landed. The sequence is one over which the next write succeeds.
func (r *run) acknowledgeOnly(write *simulator.Request, _ func()) {
	current, _ := r.Storage.Direct.Shelf.Get(direct, write.Key)
	write.Revision = current.Sequence
	write.Err = nil
}

func (r *run) wakeWithoutWriting() { r.onShelfWrite(r.acknowledgeOnly, nil) }

// dropBeforeThePut acknowledges a put at once, and lets it land a moment later.
func (r *run) dropBeforeThePut() {
	r.onShelfWrite(nil, func(write *simulator.Request, serve func()) {
		late := *write
		r.acknowledgeOnly(write, serve)
		r.After(100*time.Millisecond, func() { _, _ = r.Storage.Direct.Shelf.Swap(direct, late.Key, late.Value, late.Expected) })
	})
}

func (r *run) putBlindly() {
	r.onShelfWrite(nil, func(write *simulator.Request, serve func()) {
		current, _ := r.Storage.Direct.Shelf.Get(direct, write.Key)
		write.Expected = current.Sequence
		serve()
	})
}

// trustOldAlarms has an entity remember an alarm that has rung, so that it rests without filing another.
func (r *run) trustOldAlarms() {
	r.onShelfWrite(nil, func(write *simulator.Request, serve func()) {
		if encoded := must(shelf.Unwrap(write.Value)); encoded != nil {
			e := must(entity.Decode(encoded))
			e.Keyed.AlarmUnixMs = 1
			write.Value = shelf.Wrap(e.Encode())
		}
		serve()
	})
}

func (r *run) replyTwice() { r.copyReplies(tradeCall) }

// copyReplies gives the target of a migration a second copy of each reply to a call, under another id.
func (r *run) copyReplies(name string) {
	r.onAreaCall(func(_ *simulator.Delivery, call *pb.HolderCall) {
		m := call.GetSettle()
		if m.GetStatus() != pb.Migration_COMMITTED || !proto.Equal(m.Target, call.Holder) {
			return
		}
		release := m.Sources[0].Release
		for _, e := range must(entity.DecodeAll(release.State)) {
			if e.Parcel.GetKind() == pb.Parcel_REPLY && e.Parcel.Name == name {
				e.ID += 1 << 40
				release.State = append(release.State, e.Encode())
			}
		}
	})
}
