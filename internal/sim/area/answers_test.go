package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/schemas"
)

// Version 1 of the stored format remembers an answer under the client's id alone.
func TestAnAnswerStoredWithoutItsContentLastsAsLongAsItsLogin(t *testing.T) {
	for name, test := range map[string]struct {
		login     uint64
		performed bool
	}{"a resume": {login: 1}, "a new login": {login: 2, performed: true}} {
		t.Run(name, func(t *testing.T) {
			player := &entity.Entity{ID: playerID, Type: entity.PlayerType, Owner: "ann", Player: &pb.Player{
				Connection: &pb.Connection{Login: 1, Gateway: "gateway"}, JoinedLogin: 1, Answers: []*schemas.Response{{Id: "1"}},
			}}
			r := &rig{T: t, journal: [][]byte{saved.Genesis([]*entity.Entity{player})}}
			r.restore(1, 1000)
			attach := &pb.Attach{Entity: playerID, Connection: &pb.Connection{Session: 1, Login: test.login, Gateway: "gateway"}}
			r.ask(&pb.HolderCall{Kind: &pb.HolderCall_Attach{Attach: attach}})
			r.sendNote("true")
			r.repeat(6)
			performed := r.Resident(playerID).Trait("note") != nil
			if codes := r.codesOfFirstRequest(); len(codes) != 1 || codes[0] != "" || performed != test.performed {
				t.Errorf("answered with %q; performed: %v", codes, performed)
			}
		})
	}
}
