package feed_test

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/schemas"
)

// roll is an observer that checks the order of a mirror's calls.
type roll struct {
	*testing.T
	present map[uint64]bool
}

func (r roll) note(c *feed.Copy, was, is bool) {
	if r.present[c.ID] != was {
		r.Fatalf("entity %d: present is %t", c.ID, !was)
	}
	r.present[c.ID] = is
}

func (r roll) Entered(c *feed.Copy)              { r.note(c, false, true) }
func (r roll) Moved(c *feed.Copy)                { r.note(c, true, true) }
func (r roll) Changed(c *feed.Copy)              { r.note(c, true, true) }
func (r roll) Left(c *feed.Copy)                 { r.note(c, true, false) }
func (roll) Event(feed.Cell, *schemas.GameEvent) {}

func FuzzMirror(f *testing.F) {
	encode := func(m proto.Message) []byte {
		data, err := proto.Marshal(m)
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	publisher, e := feed.NewPublisher("west", 1, 60), &entity.Entity{ID: 1, Type: "crate"}
	listing := &feed.Listing{}
	publisher.Add(listing, e)
	var frames [][]byte
	for tick := range uint64(2) {
		e.Motion.Position.X++
		e.SetRow(entity.Field{Name: "bag"}, "key", []byte{'0' + byte(tick)})
		publisher.Touch(listing)
		publisher.Flush(tick+1, func(_ feed.Cell, frame *schemas.Frame) { frames = append(frames, encode(frame)) })
	}
	f.Add(true, frames[0], frames[1], encode(publisher.Beacon(2)))
	f.Add(false, frames[0], encode(&schemas.Frame{Area: "west", Epoch: 1, Departed: []uint64{1}}), encode(&schemas.Beacon{Area: "west", Epoch: 2}))
	f.Fuzz(func(t *testing.T, whole bool, first, second, beaconData []byte) {
		observer := roll{t, map[uint64]bool{}}
		mirror := feed.NewMirror(observer, whole)
		mirror.Watch(feed.Cell{})
		for i, data := range [][]byte{first, second, first} {
			now := time.Duration(i) * time.Second
			if frame := new(schemas.Frame); proto.Unmarshal(data, frame) == nil {
				mirror.Apply(frame, now)
			}
			if beacon := new(schemas.Beacon); i > 0 && proto.Unmarshal(beaconData, beacon) == nil {
				mirror.Beacon(beacon, now)
			}
			mirror.Request()
			mirror.Expire(now)
		}
		mirror.Expire(time.Hour)
		mirror.Expire(2 * time.Hour)
		for id, present := range observer.present {
			if present || mirror.Find(id) != nil {
				t.Fatalf("entity %d outlived its silent area", id)
			}
		}
	})
}

func FuzzDecoderAgreesWithTheLibrary(f *testing.F) {
	frame, _ := proto.Marshal(&schemas.Frame{Area: "west", Left: []uint64{4}, Moved: &schemas.Motions{Ids: []uint64{1}, Vectors: []float64{1, 2, 3, 4, 5, 6}, Poses: []uint64{7}}})
	f.Add(frame)
	f.Add(frame[:len(frame)-13])
	f.Add(slices.Concat(frame, frame))
	f.Add([]byte{9<<3 | 2, 9, 1<<3 | 1, 1, 0, 0, 0, 0, 0, 0, 0})
	f.Add([]byte{9<<3 | 2, 5, 1<<3 | 2, 3, 1, 0, 0})
	var decoder feed.Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		got, want := decoder.Decode(data), &schemas.Frame{Moved: &schemas.Motions{}}
		err := proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}.Unmarshal(data, want)
		if (got == nil) != (err != nil) || got != nil && !proto.Equal(got, want) {
			t.Fatalf("got %v, want %v, %v", got, want, err)
		}
	})
}
