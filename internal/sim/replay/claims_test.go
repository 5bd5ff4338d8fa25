package replay

import (
	"bytes"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/game"
)

const loginClaims = `{"name": "Ada", "guest": false, "sub": "hush-subject", "email": "hush@example.com", "role": "warden"}`

// rankingGame keeps the claim "role" in a trait.
func rankingGame() *game.Game {
	g := game.New()
	warden := game.NewTrait(g, "warden", false)
	g.Player().With(warden)
	g.OnJoin(func(c *game.Context, claims map[string]any) error {
		warden.Set(c, claims["role"] == "warden" && claims["guest"] == false)
		return nil
	})
	return g
}

// recordLogin records a login by each way that it can reach an area, and verifies the tape.
func recordLogin(t *testing.T, g *game.Game) (tape []byte, v *Verifier) {
	s := newTestHost()
	s.Renew(&pb.TapeLease{Recorder: "r", Room: "field"})
	a := s.startWith(t, entity.RulesOf(g), []*entity.Entity{entity.NewPlayer(1, "ada", "Ada")})
	run(a, 1)
	connection := &pb.Connection{Session: 1, Login: 1, Claims: []byte(loginClaims)}
	a.Step(area.Call(&pb.HolderCall{Kind: &pb.HolderCall_Attach{Attach: &pb.Attach{Entity: 1, Connection: connection}}}, ""))
	a.Step(area.Call(&pb.HolderCall{Kind: &pb.HolderCall_Invoke{Invoke: &pb.Invoke{Account: &pb.AccountCall{Login: connection}}}}, ""))
	login := &pb.Migration{Id: "m", Status: pb.Migration_ABORTED, Arrival: &pb.Arrival{Connection: connection}}
	a.Step(area.Call(&pb.HolderCall{Kind: &pb.HolderCall_Seat{Seat: login}}, ""))
	a.Step(area.Call(&pb.HolderCall{Kind: &pb.HolderCall_Settle{Settle: login}}, ""))
	if err := a.Step(area.Settle(login)); err != nil || string(connection.Claims) != loginClaims {
		t.Fatalf("the area itself got %s (%v)", connection.Claims, err)
	}
	run(a, 2)
	s.tape.End()
	v = NewVerifier(entity.RulesOf(g))
	for _, piece := range s.pieces["r"] {
		tape = append(tape, piece.Data...)
		if err := v.Take(piece); err != nil {
			t.Fatal(err)
		}
	}
	if bytes.Contains(tape, []byte("hush")) {
		t.Errorf("the tape holds a private claim: %q", tape)
	}
	return tape, v
}

func TestATapeKeepsOnlyTheClaimsThatTheGameNames(t *testing.T) {
	if tape, v := recordLogin(t, game.New()); v.Ticks != 3 || bytes.Contains(tape, []byte("guest")) {
		t.Errorf("of a game with no join hook, %d ticks match, and the tape is %q", v.Ticks, tape)
	}
	_, v := recordLogin(t, rankingGame())
	if v.Mismatch == nil || !slices.Equal(v.Mismatch.WithheldClaims, []string{"email", "role", "sub"}) {
		t.Errorf("a game that reads a claim without naming it gave %+v", v.Mismatch)
	}
	named := rankingGame()
	named.RecordClaims("role")
	if _, v := recordLogin(t, named); v.Ticks != 3 {
		t.Errorf("a game that names its claim gave %+v", v.Mismatch)
	}
}
