package area_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// BenchmarkPlayers times what one area of the stock game spends on each input of 2,000 roaming players: queueing and
// applying it, and its share of the feed, the updates and the journal. Between two ticks of a real host, other work
// takes over the processor's caches. Reading some other memory stands in for that.
func BenchmarkPlayers(b *testing.B) {
	for _, megabytes := range []int{0, 64} {
		b.Run(fmt.Sprintf("between-ticks=%dMB", megabytes), func(b *testing.B) {
			r := newRoamers(b, 2000)
			other := make([]byte, megabytes<<20)
			var rounds []time.Duration
			for b.Loop() {
				var took time.Duration
				for range inputsPerPacket {
					batch := r.nextBatch()
					for i := 0; i < len(other); i += 64 {
						other[i]++
					}
					began := proc.CPUTime()
					r.tick(batch)
					took += proc.CPUTime() - began
				}
				rounds = append(rounds, took)
			}
			slices.Sort(rounds)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(rounds[len(rounds)/2])/inputsPerPacket/float64(len(r.headings)), "median-ns/input")
		})
	}
}

const inputsPerPacket = 3

// roamers is an area whose players have ids from 1.
type roamers struct {
	*area.Area
	random *rand.Rand
	// These are by id, less 1. order is that in which their gateway lists them.
	headings []float64
	sent     []uint64
	order    []int
	encoded  []byte
}

func newRoamers(b *testing.B, count int) *roamers {
	r := &roamers{random: rand.New(rand.NewPCG(1, 2)), headings: make([]float64, count), sent: make([]uint64, count)}
	r.order = r.random.Perm(count)
	config, field := newConfig(1), motion.Box{}.Grow(2000)
	config.Rules = entity.RulesOf(arena.New())
	config.Geometry = &motion.Geometry{Bounds: field}
	config.Map.Areas = []*pb.MapArea{{Id: config.ID, Box: geo.BoxMessage(field), MaxPlayers: uint32(count)}}
	config.Watch = &area.HookWatch{}
	var err error
	r.Area, err = area.Restore(config, [][]byte{saved.RoomGenesis(nil, nil)}, 1000)
	if err != nil {
		b.Fatal(err)
	}
	// They arrive in no order, as after some time of play.
	for _, i := range r.random.Perm(count) {
		e := entity.NewPlayer(uint64(i+1), fmt.Sprint("player", i), "ann")
		e.Player.Connection = &pb.Connection{Session: 1, Gateway: "gateway"}
		e.Motion.Position = motion.Vec{X: float64(r.random.IntN(1800) - 900), Z: float64(r.random.IntN(1800) - 900)}
		r.admit(b, e)
		r.headings[i] = r.anyHeading()
	}
	for range 60 {
		r.tick(r.nextBatch())
	}
	if r.Resident(1).Player.LastInput < 50 {
		b.Fatal("the inputs are not applied")
	}
	return r
}

func (r *roamers) admit(b *testing.B, e *entity.Entity) {
	source := &pb.Source{Holder: &pb.Holder{Area: "east", Room: "room"}, Entities: []uint64{e.ID}, Players: 1}
	m := &pb.Migration{Id: e.Owner, Target: &pb.Holder{Area: r.ID, Room: "room"}, Sources: []*pb.Source{source}}
	r.Step(area.Call(&pb.HolderCall{Kind: &pb.HolderCall_Seat{Seat: m}}, "router"))
	r.Ready(area.WantEntry)
	r.Step(area.Appended())
	m.Seat = r.Ready(area.WantEffects).Answers[0].Answer.Seat
	source.Release = &pb.Release{State: [][]byte{e.Encode()}}
	m.Status = pb.Migration_COMMITTED
	if err := r.Step(area.Settle(m)); err != nil || r.Resident(e.ID) == nil {
		b.Fatalf("player %d has not arrived: %v", e.ID, err)
	}
}

func (r *roamers) anyHeading() float64 {
	return motion.UnpackAngle(uint16(r.random.IntN(math.MaxUint16)))
}

// nextBatch has the packets of those whose turn it is.
func (r *roamers) nextBatch() *schemas.InputBatch {
	batch := &schemas.InputBatch{}
	for _, i := range r.order {
		if (r.Now()+uint64(i))%inputsPerPacket != 0 {
			continue
		}
		if r.random.IntN(40) == 0 {
			r.headings[i] = r.anyHeading()
		}
		inputs := slices.Repeat([]motion.Input{{Forward: 1, Yaw: r.headings[i]}}, inputsPerPacket)
		batch.Entities = append(batch.Entities, uint64(i+1))
		batch.Sessions = append(batch.Sessions, 1)
		batch.FromOldest = append(batch.FromOldest, true)
		batch.Runs = wire.AppendRun(batch.Runs, wire.Run{First: r.sent[i] + 1, Inputs: inputs})
		r.sent[i] += inputsPerPacket
	}
	return batch
}

func (r *roamers) tick(batch *schemas.InputBatch) {
	r.Step(area.Inputs(batch))
	r.Step(area.Tick(r.Now() + 1))
	r.takeReady()
}

func (r *roamers) takeReady() {
	ready := r.Ready(area.All)
	for _, frame := range ready.Frames {
		r.encoded, _ = proto.MarshalOptions{}.MarshalAppend(r.encoded[:0], frame.Frame)
	}
	for _, update := range ready.Updates {
		r.encoded, _ = proto.MarshalOptions{}.MarshalAppend(r.encoded[:0], update.Updates)
	}
	if ready.Entry != nil {
		r.Step(area.Appended())
	}
}
