package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/chat"
)

func TestAHistoryIsBoundedInLinesBytesAndTime(t *testing.T) {
	r := newRig(t, 1, chat.Options{Burst: 100, Keep: 15 * time.Second})
	ada := r.join("Ada", 0)
	var said []string
	for i := range 55 {
		r.want("", ada.say("world", fmt.Sprint(i)))
		said = append(said, fmt.Sprint("world Ada: ", i))
		r.Run(100 * time.Millisecond)
	}
	ada.wantHistory("world", said[5:]...)

	long := strings.Repeat("😀", chat.MaxLength)
	for range 10 {
		r.want("", ada.say("world", long))
	}
	if lines, err := ada.history("world"); err != nil || len(lines) != 6 {
		t.Errorf("got %d long lines, %v", len(lines), err)
	}
	r.want("", ada.say("room", "soon gone"))
	r.Rest()
	r.Run(16 * time.Second)
	r.wantStored()
}

func TestAHistoryEndsWithItsRoomOrGroup(t *testing.T) {
	r := newRig(t, 1, chat.Options{})
	ada, bob := r.join("Ada", 0), r.join("Bob", 0)
	r.enrol("oaks", ada)
	r.want("", ada.EnterRoom(game.Destination{Scene: "hall", ByInvitation: true}))
	r.want("", ada.say("room", "secret"))
	r.want("", ada.say("club", "secret"))
	bob.wantHistory("room")
	r.wantStored("club Ada: secret", "room Ada: secret")

	r.want("", ada.LeaveRoom())
	r.DoKeyed(r.clubs.entities.Key("oaks"), (*game.Context).Remove)
	r.Until(func() bool { return len(r.Rooms("hall")) == 0 })
	r.wantStored()

	ada.EraseAccount()
	r.Run(3 * time.Second)
	if len(r.KeyedEntities("club.house")) > 0 {
		t.Error("erasing a former member has made the club anew")
	}
	r.enrol("oaks", bob)
	bob.wantHistory("club")
}

func TestErasureTakesAPlayersLinesFromEveryHistory(t *testing.T) {
	atEachCut(t, func(t *testing.T, r *rig) {
		ada, bob := r.join("Ada", 20), r.join("Bob", -20)
		r.want("", ada.Call("name_set", map[string]string{"name": "Eve"}, nil))
		r.want("", bob.Call("chat_block", map[string]string{"name": "Eve"}, nil))
		r.want("", bob.say("world", "stays"))
		r.enrol("oaks", ada)
		for _, channel := range []string{"world", "room", "club"} {
			r.want("", ada.say(channel, "goes"))
		}
		r.enrol("elms", ada)
		r.want("", ada.say("club", "goes"))
		r.want("", bob.EnterRoom(game.Destination{Scene: "hall"}))
		r.want("", ada.EnterRoom(game.Destination{Scene: "hall", Room: bob.Room()}))
		r.want("", ada.say("room", "goes"))
		if lines := r.stored(); len(lines) != 6 {
			t.Fatalf("the histories hold %q", lines)
		}
		r.Rest()
		ada.EraseAccount()
		r.Crash()
		r.Run(3 * time.Second)
		r.wantStored("world Bob: stays")
		r.want("not_found", bob.Call("name_of", map[string]string{"player": "Ada"}, nil))
	})
}

func TestErasureTakesALineThatIsOnItsWay(t *testing.T) {
	for ticks := range 6 {
		r := newRig(t, 2, chat.Options{})
		ada := r.join("Ada", 10)
		ada.start("world", "last words")
		r.Step(ticks)
		ada.EraseAccount()
		r.Run(3 * time.Second)
		r.wantStored()
	}
}

func TestAPlayerHasLinesOnlyInTheHistoriesThatTheyRemember(t *testing.T) {
	r := newRig(t, 1, chat.Options{Burst: 100})
	ada := r.join("Ada", 0)
	for i := range 34 {
		r.enrol(fmt.Sprintf("%02d", i), ada)
		r.want("", ada.say("club", fmt.Sprint(i)))
	}
	r.Step(10)
	if lines := r.stored(); len(lines) != 32 || lines[0] != "club Ada: 2" {
		t.Errorf("the histories hold %q", lines)
	}
	ada.EraseAccount()
	r.Run(time.Second)
	r.wantStored()
}

func TestErasureReachesAStowedRoomWhoseLinesAreOverdue(t *testing.T) {
	r := newRig(t, 1, chat.Options{Keep: 12 * time.Second})
	ada, bob := r.join("Ada", 0), r.join("Bob", 0)
	r.want("", bob.EnterRoom(game.Destination{Scene: "vault", Key: "oaks"}))
	r.want("", ada.EnterRoom(game.Destination{Scene: "vault", Key: "oaks"}))
	r.want("", ada.say("room", "goes"))
	r.want("", ada.LeaveRoom())
	r.want("", bob.LeaveRoom())
	r.Run(15 * time.Second)
	r.wantStored("room Ada: goes")
	ada.EraseAccount()
	r.Until(func() bool { return len(r.stored()) == 0 })
}
