package host

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// openQuarry gives the host a new area, whose stones have the ids from first on and do nothing.
func (r *rig) openQuarry(name string, first, stones uint64) {
	var entities []*entity.Entity
	for i := range stones {
		entities = append(entities, &entity.Entity{ID: first + i, Type: "stone"})
	}
	r.openWith(name, entities)
}

func TestALetterToAllHostsIsShownOnlyToTheSleepingRoomThatItIsFor(t *testing.T) {
	const rooms, stones, addressee = 10, 300, 3299
	r := newRig(t)
	for i := range uint64(rooms) {
		r.openQuarry(fmt.Sprint("quarry", i+1), 1000*(i+1), stones)
	}
	mail := &pb.Mail{Origin: &pb.Holder{Area: "elsewhere"}, Letters: []*pb.Letter{{To: addressee}}}
	own := func() *hostedArea { return r.rooms["quarry3"][0] }
	// The second time, the room has woken and fallen asleep again.
	for range 2 {
		r.Advance(10 * time.Second)
		for _, found := range [][]*hostedArea{r.addressBook.find(mail), r.addressBook.holders([]uint64{addressee})} {
			if !slices.Equal(found, []*hostedArea{own()}) {
				t.Fatalf("%d of %d rooms are asked", len(found), rooms)
			}
		}
		before := own().Ticks()
		bus.Publish(r.Bus, r.Subjects.Mail(""), mail)
		r.Advance(200 * time.Millisecond)
		if own().Ticks() == before {
			t.Fatal("the letter did not wake its room")
		}
	}
}
