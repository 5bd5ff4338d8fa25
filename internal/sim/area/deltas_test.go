package area_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

// chunkHeaderBytes is what package journal puts before an entry.
const chunkHeaderBytes = 34

// age gives the player many traits and rows.
func age(t *entity.Turn) error {
	e := t.Edit(entity.ChangedDurable)
	for i := range 2000 {
		e.SetTrait(entity.Field{Name: fmt.Sprint("trait", i%200)}, []byte(`"`+strings.Repeat("x", 50)+`"`))
		e.SetRow(entity.Field{Name: fmt.Sprint("record", i%4)}, fmt.Sprint(i), []byte("12345"))
	}
	return nil
}

func TestASmallWriteByAnOldCharacterAddsUnder200Bytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, newID := range map[string]func(uint64) string{
		"counter": func(number uint64) string { return fmt.Sprint(number) },
		"UUID": func(uint64) string {
			return fmt.Sprintf("%016x-%016x-%02x", random.Uint64(), random.Uint64(), random.IntN(256))
		},
	} {
		room := &pb.RoomState{Owner: "ann", Members: []string{"ann"}}
		for i := range 100 {
			room.Invited = append(room.Invited, fmt.Sprint("player", i))
		}
		r := newRoomRig(t, 0, room)
		if err := r.Step(area.Do(playerID, age)); err != nil {
			t.Fatal(err)
		}
		largest := 0
		for round := range wire.RequestWindow + 40 {
			if round == wire.RequestWindow+20 {
				r.restore(2, r.Now())
			}
			r.requests++
			call := &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "note", Data: fmt.Append(nil, random.Uint32())}}
			r.Step(area.Inputs(&schemas.InputBatch{Requests: []*schemas.NumberedRequest{{
				Entity: playerID, Session: 1, Number: r.requests, Oldest: r.requests, Request: &schemas.Request{Id: newID(r.requests), Kind: call},
			}}}))
			before := len(r.journal)
			r.step(east)
			if round >= wire.RequestWindow && len(r.journal) == before+1 {
				largest = max(largest, chunkHeaderBytes+len(r.journal[before]))
			}
		}
		stored := r.stored()
		player := stored.Entities[playerID]
		t.Logf("with a %s as its id, a write to a character of %d bytes adds at most %d", name, len(player.Encode()), largest)
		if largest == 0 || largest >= 200 {
			t.Errorf("%s: the largest entry has %d bytes", name, largest)
		}
		if len(player.Player.Answers) != wire.RequestWindow || player.Record("record0").Rows.Len() != 500 || len(stored.Last.Room.GetInvited()) != 100 {
			t.Errorf("%s: the journal has %d answers and the room %v", name, len(player.Player.Answers), stored.Last.Room)
		}
	}
}
