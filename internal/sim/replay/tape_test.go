package replay

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAnAreaChangesOnlyByStepAndReady(t *testing.T) {
	queries := strings.Fields(`Addressees BeaconAt Cells CellsVersion IsClone WakeAt
		CanBeStowed CountKeyed DescribeKeyed IsShard JournalMayHold ResidentIDs WantsStowing
		Clients Digest Entities Evacuated Idle Median Now Population Report Resident Residents Room Ticks Traffic UnfinishedJobs Writing`)
	for method := range reflect.TypeFor[*area.Area]().Methods() {
		if method.Name != "Step" && method.Name != "Ready" && !slices.Contains(queries, method.Name) {
			t.Errorf("make Area.%s an event, or list it here if it changes nothing", method.Name)
		}
	}
}

type testHost struct {
	*Recorders
	// tape is that of the latest area.
	tape   *Tape
	now    time.Duration
	pieces map[string][]*pb.TapePiece
	// bans is what the next area starts with.
	bans *pb.Bans
}

func newTestHost() *testHost {
	s := &testHost{pieces: map[string][]*pb.TapePiece{}}
	s.Recorders = NewRecorders(func() time.Duration { return s.now }, func(to string, piece *pb.TapePiece) { s.pieces[to] = append(s.pieces[to], piece) })
	return s
}

func (s *testHost) start(t testing.TB, rocks int) *area.Area {
	var seeded []*entity.Entity
	for id := range uint64(rocks) {
		seeded = append(seeded, &entity.Entity{ID: id + 1, Type: "rock"})
	}
	return s.startWith(t, entity.NewRules(), seeded)
}

func (s *testHost) startWith(t testing.TB, game *entity.Rules, seeded []*entity.Entity) *area.Area {
	file, err := worldfile.Parse("w.yaml", []byte("name: w\nstart: field\ntypes: {rock: {}}\nscenes: {field: {kind: normal, areas: {all: {min: [-9, -9, -9], max: [9, 9, 9]}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := content.Rules(game, file)
	if err != nil {
		t.Fatal(err)
	}
	scene, corner := file.Scenes["field"], motion.Vec{X: 9, Y: 9, Z: 9}
	loaded, err := area.Load(area.Config{
		ID: "a", Epoch: 1, NewID: func() uint64 { return 0 },
		Map:     &pb.RoomMap{Room: "field", Scene: "field", Areas: []*pb.MapArea{{Id: "a", Box: geo.BoxMessage(motion.Box{Min: corner.Scale(-1), Max: corner})}}},
		Setting: area.Setting{Scene: scene, Rules: rules, Geometry: geo.Geometry(scene.Geometry()), SceneFile: file, RulesFile: file},
	}, [][]byte{saved.Genesis(seeded)}, 1)
	if err != nil {
		t.Fatal(err)
	}
	loaded.Bans = s.bans
	a, tape := s.Start(loaded)
	s.tape = tape
	return a
}

func run(a *area.Area, ticks int) {
	for range ticks {
		a.Step(area.Tick(a.Now() + 1))
		a.Ready(area.WantEffects)
	}
}

func TestALargeStartComesInPieces(t *testing.T) {
	s := newTestHost()
	s.Renew(&pb.TapeLease{Recorder: "r", Room: "field"})
	a := s.start(t, 20_000)
	run(a, 3)
	s.tape.End()
	v := NewVerifier(entity.NewRules())
	for _, piece := range s.pieces["r"] {
		if err := v.Take(piece); err != nil || len(piece.Data) > pieceBytes {
			t.Fatalf("a piece of %d bytes: %v", len(piece.Data), err)
		}
	}
	if !s.pieces["r"][1].More || v.Ticks != 3 || v.Mismatch != nil || v.Gaps != nil {
		t.Errorf("%d pieces: %d ticks, %+v, %v", len(s.pieces["r"]), v.Ticks, v.Mismatch, v.Gaps)
	}
}

func TestTapingEndsWithTheLease(t *testing.T) {
	s := newTestHost()
	lease := &pb.TapeLease{Recorder: "r", Room: "field"}
	if !s.Renew(lease) || s.Renew(lease) || s.Renew(&pb.TapeLease{Recorder: "a.>", Room: "field"}) {
		t.Fatal("only the first lease of a well-named recorder is new")
	}
	s.Renew(&pb.TapeLease{Recorder: "elsewhere", Room: "cave"})
	a := s.start(t, 1)
	run(a, 60)
	sent := len(s.pieces["r"])
	s.now += leaseLife
	run(a, 60)
	if sent < 3 || len(s.pieces["r"]) != sent || len(s.pieces) != 1 || !s.tape.ended() {
		t.Errorf("%d pieces, then %d, for %d recorders", sent, len(s.pieces["r"]), len(s.pieces))
	}
	if !s.Renew(lease) {
		t.Error("a lease that lapsed needs new starts")
	}
}

func TestAnUnrecordedAreaAllocatesNothingMore(t *testing.T) {
	a := newTestHost().start(t, 1)
	mail := &pb.Mail{}
	if n := testing.AllocsPerRun(10, func() { a.Step(area.ReceiveMail(mail)); a.Ready(area.WantEffects) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
