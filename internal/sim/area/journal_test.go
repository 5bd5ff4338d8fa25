package area_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestCallIsAnsweredOnlyByAnAppendCutAfterIt(t *testing.T) {
	r := newRig(t, 0)
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, answer := range r.Ready(area.WantEffects).Answers {
			got = append(got, answer.ReplyTo)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("answered %q, want %q", got, want)
		}
	}
	r.Step(area.Call(seatCall("m"), "first"))
	r.Ready(area.WantEntry)
	r.Step(area.Call(seatCall("m"), "repeat"))
	r.Step(area.Call(&pb.HolderCall{}, "refused"))
	if r.Ready(area.WantEntry).Entry != nil {
		t.Fatal("two entries are in flight")
	}
	expect()
	r.Step(area.Appended())
	expect("first")
	r.write()
	expect("repeat", "refused")
}

func TestRequestIsAnsweredOnlyOnceJournaled(t *testing.T) {
	r := newRig(t, 0)
	r.stalled = true
	r.sendNote("1")
	r.repeat(10)
	if len(r.told) > 0 {
		t.Fatal("answered before the append")
	}
	r.stalled = false
	r.repeat(3)
	if len(r.told) != 1 || r.stored().Entities[playerID].Trait("note") == nil {
		t.Fatalf("after the append the player was told %v", r.told)
	}
}

func TestTicketsSurviveARestoreAndAreNeverReissued(t *testing.T) {
	r := newRig(t, 0)
	r.repeat(10, east)
	seat, release := r.ask(seatCall("in")), r.ask(releaseCall("out"))
	r.restore(2, r.Now()+100)
	r.repeat(10, east)
	if !proto.Equal(r.ask(seatCall("in")), seat) || !proto.Equal(r.ask(releaseCall("out")), release) {
		t.Fatal("repeated calls got other answers after the restore")
	}
	if answer := r.ask(seatCall("third")); answer.Refusal != refusal.AreaFull {
		t.Fatalf("the restored seat takes no room: %v", answer)
	}
	r.abort("in")
	if again := r.ask(seatCall("in")).Seat; again == 0 || again == seat.Seat {
		t.Fatalf("ticket %d followed %d", again, seat.Seat)
	}
}

// play runs a seeded history with restores, and checks the journal against the steps that a client would predict.
func play(t *testing.T, seed uint64) [][]byte {
	r, random := newRig(t, 0), rand.New(rand.NewPCG(seed, 0))
	var want motion.State
	for round := range 150 {
		note := fmt.Sprint(round, ".0", strings.Repeat(fmt.Sprint(round%10), random.IntN(8000)))
		r.sendNote(note)
		for range 1 + random.IntN(5) {
			in, _ := motion.Input{Forward: 1, Yaw: random.Float64() * 7, Sprint: random.IntN(2) == 0}.Normalize()
			r.step(in)
			want = motion.Step(want, in, 60, r.Geometry)
		}
		if random.IntN(10) > 0 {
			continue
		}
		r.Step(area.SaveAll())
		r.write()
		r.restore(r.Epoch+1, r.Now())
		restored, err := entity.DecodeAll(r.ask(releaseCall("look")).Release.GetState())
		if err != nil || len(restored) != 1 {
			t.Fatalf("seed %d: %d players restored, error %v", seed, len(restored), err)
		}
		r.abort("look")
		_, entities := r.Population()
		if p := restored[0]; p.Motion != want || string(p.Trait("note").Value) != note || p.Player.LastRequest != r.requests || entities != 21 {
			t.Fatalf("seed %d, round %d: restored %d entities and %+v, want %+v", seed, round, entities, p.Motion, want)
		}
	}
	if r.checkpoints == 0 {
		t.Fatal("no checkpoint was written")
	}
	return r.journal
}

func TestRestoreEqualsWhatWasJournaledAndRunsRepeatExactly(t *testing.T) {
	for seed := range uint64(4) {
		if !slices.EqualFunc(play(t, seed), play(t, seed), slices.Equal) {
			t.Fatalf("seed %d wrote two different journals", seed)
		}
	}
}

func TestMotionIsJournaledAboutOnceASecond(t *testing.T) {
	r := newRig(t, 0)
	r.repeat(300, east)
	if entries, x := len(r.journal)-1, r.stored().Entities[playerID].Motion.Position.X; entries > 6 || x < 20 {
		t.Fatalf("a walk of 25 m left %d entries, ending at x = %v", entries, x)
	}
}

func TestDamagedJournalIsAnError(t *testing.T) {
	genesis := newRig(t, 0).journal[0]
	after := func(entry *pb.Entry) [][]byte {
		payload, _ := proto.Marshal(entry)
		return [][]byte{genesis, payload}
	}
	for name, journal := range map[string][][]byte{
		"no entry":          nil,
		"cut short":         {genesis[:len(genesis)/2]},
		"not an entry":      {genesis, {0xff}},
		"not an entity":     after(&pb.Entry{Entities: [][]byte{{0xff}}}),
		"missing motion":    after(&pb.Entry{Moved: []uint64{playerID}}),
		"escrow of nothing": after(&pb.Entry{Escrows: []*pb.Escrow{{Entities: []uint64{999}}}}),
	} {
		if _, err := area.Restore(newConfig(1), journal, 1); err == nil {
			t.Errorf("%s: restored", name)
		}
	}
}
