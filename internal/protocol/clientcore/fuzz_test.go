package clientcore_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// FuzzReceive gives a replica that is playing a message, a snapshot and a raw packet, and draws after each.
func FuzzReceive(f *testing.F) {
	encode := func(m *schemas.ServerMessage) []byte {
		data, err := proto.Marshal(m)
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	track := wire.NewTrack(100, motion.Vec{X: 3}, motion.Vec{Z: 5}, 1<<14)
	snapshot := func(tick, lastInput uint64) []byte {
		w := wire.NewBitWriter(wire.AppendHeader(nil, wire.Header{Visit: 1, Tick: tick, LastInput: lastInput}, motioncodec.Append(nil, &motion.State{})))
		var delta wire.Delta
		delta.Encode(&wire.Track{}, &track, 60)
		wire.WriteEntry(&w, wire.Entry{}, &delta)
		return w.Bytes()
	}
	geometry := &schemas.Geometry{Bounds: geo.BoxMessage(motion.Box{}.Grow(50))}
	scene := encode(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Scene{Scene: &schemas.SceneChanged{Visit: 1, TickRate: 60, SendRate: 20, Geometry: geometry}}})
	enter := encode(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Enter{Enter: &schemas.EntityEnter{Entity: 2, Track: wire.AppendTrack(nil, &track)}}})
	for _, message := range [][]byte{
		scene, enter, {0xff},
		encode(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Leave{Leave: &schemas.EntityLeave{Entity: 2}}}),
		encode(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: &schemas.TraitSync{Entity: 2, Name: "hat"}}}),
		encode(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Record{Record: &schemas.RecordSync{Entity: 2}}}),
	} {
		f.Add(message, snapshot(106, 2), append([]byte{0, 4, 0, 0, 0}, snapshot(1, wire.MaxSequence)...))
	}
	f.Fuzz(func(t *testing.T, message, body, raw []byte) {
		r, server, now := clientcore.New(), link.New(link.Config{}), time.Second
		carry := func(message, body []byte) []byte {
			_ = server.Queue(message)
			packet, _ := server.Begin(now, nil, 2048)
			return append(packet, body...)
		}
		for i, packet := range [][]byte{carry(scene, nil), carry(enter, snapshot(103, 0)), carry(message, body), raw} {
			if err := r.Receive(now, packet); err != nil && i < 2 {
				t.Fatal(err)
			} else if err != nil {
				return
			}
			now += 50 * time.Millisecond
			if next := r.Advance(now, func() motion.Input { return motion.Input{Forward: 1, Fire: true} }, func([]byte) {}); next <= now {
				t.Fatalf("at %v the next tick is due at %v", now, next)
			}
			for _, e := range r.Entities {
				r.Motion(e, now)
			}
		}
	})
}
