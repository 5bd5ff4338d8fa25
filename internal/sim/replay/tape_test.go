package replay

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestEveryMethodOfAnAreaIsNotedOrOnlyReads(t *testing.T) {
	known := strings.Fields(`Clients Digest Entities Evacuated Idle Median Now Population Report Resident Residents Room Ticks Traffic Writing`)
	// Only tests and pkg/gametest call these.
	known = append(known, "Do", "DoAtDesk", "SaveAll")
	file, err := parser.ParseFile(token.NewFileSet(), "area.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, declared := range file.Decls {
		if f, ok := declared.(*ast.FuncDecl); ok {
			known = append(known, f.Name.Name)
		}
	}
	for method := range reflect.TypeFor[*area.Area]().Methods() {
		if !slices.Contains(known, method.Name) {
			t.Errorf("note Area.%s in area.go and play it in player.go, or list it here if it changes nothing", method.Name)
		}
	}
}

type studio struct {
	*Deck
	now    time.Duration
	pieces map[string][]*pb.TapePiece
}

func newStudio() *studio {
	s := &studio{pieces: map[string][]*pb.TapePiece{}}
	s.Deck = NewDeck(func() time.Duration { return s.now }, func(to string, piece *pb.TapePiece) { s.pieces[to] = append(s.pieces[to], piece) })
	return s
}

func (s *studio) start(t testing.TB, rocks int) *Area {
	var seeded []*entity.Entity
	for id := range uint64(rocks) {
		seeded = append(seeded, &entity.Entity{ID: id + 1, Type: "rock"})
	}
	return s.startWith(t, entity.NewRules(), seeded)
}

func (s *studio) startWith(t testing.TB, game *entity.Rules, seeded []*entity.Entity) *Area {
	file, err := worldfile.Parse("w.yaml", []byte("name: w\nstart: field\ntypes: {rock: {}}\nscenes: {field: {kind: normal, areas: {all: {min: [-9, -9, -9], max: [9, 9, 9]}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := content.Rules(game, file)
	if err != nil {
		t.Fatal(err)
	}
	scene, corner := file.Scenes["field"], motion.Vec{X: 9, Y: 9, Z: 9}
	a, err := s.Restore(area.Config{
		ID: "a", Epoch: 1, NewID: func() uint64 { return 0 },
		Map:     &pb.RoomMap{Room: "field", Scene: "field", Areas: []*pb.MapArea{{Id: "a", Box: geo.BoxMessage(motion.Box{Min: corner.Scale(-1), Max: corner})}}},
		Setting: area.Setting{Scene: scene, Rules: rules, Geometry: geo.Geometry(scene.Geometry()), SceneFile: file, RulesFile: file},
	}, [][]byte{area.Genesis(seeded)}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func run(a *Area, ticks int) {
	for range ticks {
		a.Tick(a.Now() + 1)
		a.TakeEffects()
	}
}

func TestALargeStartComesInPieces(t *testing.T) {
	s := newStudio()
	s.Renew(&pb.TapeLease{Recorder: "r", Room: "field"})
	a := s.start(t, 20_000)
	run(a, 3)
	a.EndTape()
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
	s := newStudio()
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
	if sent < 3 || len(s.pieces["r"]) != sent || len(s.pieces) != 1 || a.reel != nil {
		t.Errorf("%d pieces, then %d, for %d recorders", sent, len(s.pieces["r"]), len(s.pieces))
	}
	if !s.Renew(lease) {
		t.Error("a lease that lapsed needs new starts")
	}
}

func TestAnUnrecordedAreaAllocatesNothingMore(t *testing.T) {
	a := newStudio().start(t, 1)
	mail := &pb.Mail{}
	if n := testing.AllocsPerRun(10, func() { a.ReceiveMail(mail); a.TakeEffects() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
