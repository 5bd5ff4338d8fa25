package vault_test

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

var ann = &pb.Holder{Vault: "ann"}

func newVault(t *testing.T) vault.Vault {
	v := vault.Vault{Players: &memstore.Bucket{}, Migrations: &memstore.Bucket{}}
	if _, err := v.Create(t.Context(), &entity.Entity{ID: 7, Owner: "ann", Player: &pb.Player{}}, nil); err != nil {
		t.Fatal(err)
	}
	return v
}

func ask(t *testing.T, v vault.Vault, call *pb.HolderCall) *pb.HolderAnswer {
	t.Helper()
	call.Holder = ann
	answer, err := v.Call(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func release(id string) *pb.HolderCall {
	return &pb.HolderCall{Kind: &pb.HolderCall_Release{Release: &pb.ReleaseCall{Migration: id}}}
}

func TestPlayerNeverGetsASecondEntity(t *testing.T) {
	v := newVault(t)
	if c, err := v.Create(t.Context(), &entity.Entity{ID: 8, Owner: "ann", Player: &pb.Player{}}, nil); err != nil || c.Entity != 7 {
		t.Fatalf("got %v, %v", c, err)
	}
	if err := v.NoteArrival(t.Context(), &pb.Traveller{Player: "bob", Generation: 1}, &pb.Holder{}); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("the arrival of a player without a character gave %v", err)
	}
}

func TestCharacterIsReleasedToOneMigrationAtATime(t *testing.T) {
	v := newVault(t)
	first := ask(t, v, release("m1")).Release.GetTicket()
	if again := ask(t, v, release("m1")).Release.GetTicket(); first == 0 || again != first {
		t.Fatalf("tickets %d and %d", first, again)
	}
	if answer := ask(t, v, release("m2")); answer.Refusal != refusal.Busy {
		t.Fatalf("a second migration got %v", answer)
	}
}

func TestCharacterLeavesAsAnySourceOfAParty(t *testing.T) {
	v := newVault(t)
	m := &pb.Migration{Id: "m", Status: pb.Migration_COMMITTED, Target: &pb.Holder{Area: "east"}, Sources: []*pb.Source{
		{Holder: &pb.Holder{Area: "west"}, Release: &pb.Release{Ticket: 1, Travellers: []*pb.Traveller{{Player: "bob", Generation: 90}}}},
		{Holder: ann, Release: ask(t, v, release("m")).Release},
	}}
	ask(t, v, &pb.HolderCall{Kind: &pb.HolderCall_Settle{Settle: m}})
	if c, _ := v.Get(t.Context(), "ann"); c.Generation != 1 || c.Area != "east" || len(c.Resting) > 0 {
		t.Fatalf("got %v", c)
	}
}

func TestVaultSeatsOnlyItsOwnCharacter(t *testing.T) {
	own, other := &pb.Source{Entities: []uint64{7}}, &pb.Source{Entities: []uint64{8}}
	for name, sources := range map[string][]*pb.Source{
		"another entity": {other}, "two sources": {own, other}, "no entity": {{}}, "no source": nil,
		"perhaps without the character": {{Entities: []uint64{7, 8}, Partial: true}},
	} {
		seat := &pb.HolderCall_Seat{Seat: &pb.Migration{Id: "m", Sources: sources}}
		if answer := ask(t, newVault(t), &pb.HolderCall{Kind: seat}); answer.Refusal != refusal.Invalid {
			t.Errorf("%s: got %v", name, answer)
		}
	}
}

func TestOlderArrivalIsIgnored(t *testing.T) {
	v := newVault(t)
	for _, generation := range []uint64{5, 4} {
		at := &pb.Holder{Area: map[uint64]string{5: "new", 4: "old"}[generation]}
		if err := v.NoteArrival(t.Context(), &pb.Traveller{Player: "ann", Generation: generation}, at); err != nil {
			t.Fatal(err)
		}
	}
	if c, _ := v.Get(t.Context(), "ann"); c.Area != "new" || c.Generation != 5 {
		t.Fatalf("got %v", c)
	}
}

func TestARefusedWakeLeavesNoEscrow(t *testing.T) {
	v := newVault(t)
	damaged, _ := proto.Marshal(&pb.Character{Entity: 7, Resting: [][]byte{{0xff}}})
	if _, err := store.Update(t.Context(), v.Players, vault.KeyPrefix+"ann", func(store.Entry) ([]byte, error) { return damaged, nil }); err != nil {
		t.Fatal(err)
	}
	wake := release("m1")
	wake.GetRelease().Source = &pb.Source{Wakes: true}
	answer := ask(t, v, wake)
	if c, err := v.Get(t.Context(), "ann"); err != nil || answer.Refusal != refusal.Internal || c.Escrow != nil {
		t.Fatalf("the answer is {%v}, and the escrow {%v} (error: %v)", answer, c.GetEscrow(), err)
	}
}
