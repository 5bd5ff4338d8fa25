package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/chat"
)

func TestEachChannelHasItsHearers(t *testing.T) {
	atEachCut(t, func(_ *testing.T, r *rig) {
		ada, near, far, away := r.join("Ada", 5), r.join("Near", -5), r.join("Far", -300), r.join("Away", 0)
		r.want("", away.EnterRoom(game.Destination{Scene: "hall"}))
		r.enrol("oaks", ada, away)
		r.enrol("elms", near)
		for _, channel := range []string{"say", "room", "world", "club", "@ＦＡＲ", "@ada"} {
			r.want("", ada.say(channel, " hi\n\u202ethere"))
			r.Step(6)
		}
		const say, room, world, club = "say Ada: hi there", "room Ada: hi there", "world Ada: hi there", "club Ada: hi there"
		ada.wantHeard(say, room, world, club, "@Far Ada: hi there", "@Ada Ada: hi there")
		near.wantHeard(say, room, world)
		far.wantHeard(room, world, "@Far Ada: hi there")
		away.wantHeard(world, club)

		r.Crash()
		far.wantHistory("room", room)
		far.wantHistory("world", world)
		away.wantHistory("club", club)
		away.wantHistory("room")
		near.wantHistory("club")
	})
}

func TestALineRightAfterTheFirstLoginHasTheRealName(t *testing.T) {
	r := newRig(t, 2, chat.Options{})
	ada := player{r.Join("Ada"), r}
	r.want("", ada.say("say", "first"))
	ada.wantHeard("say Ada: first")

	var line chat.Line
	r.want("", player{r.Join("ADA"), r}.start("room", "second").Wait(&line))
	if line.From == "ADA" || strings.TrimRight(line.From, "0123456789") != "ADA" {
		t.Errorf("a namesake spoke as %q", line.From)
	}
}

func TestWhatCannotBeSaidIsRefused(t *testing.T) {
	r := newRig(t, 1, chat.Options{})
	ada, bob := r.join("Ada", 0), r.join("Bob", 0)
	bob.Leave()
	for channel, code := range map[string]string{"shout": "invalid", "": "invalid", "club": "not_member", "@Cy": "not_found", "@": "not_found", "@Bob": "offline"} {
		r.want(code, ada.say(channel, "hi"))
	}
	r.want("invalid", ada.say("say", "\u200b "))
	r.want("invalid", ada.say("say", strings.Repeat("é", chat.MaxLength+1)))
	for channel, code := range map[string]string{"say": "invalid", "@Bob": "invalid", "club": "not_member"} {
		_, err := ada.history(channel)
		r.want(code, err)
	}

	// Ada has yet to hear that she was expelled.
	r.enrol("oaks", ada)
	r.DoKeyed(r.clubs.entities.Key("oaks"), func(c *game.Context) { r.clubs.members.Remove(c, "Ada") })
	r.want("not_member", ada.say("club", "hi"))
	_, err := ada.history("club")
	r.want("not_member", err)
	ada.wantHeard()
}

func TestAPlayersRateOutlastsBordersRoomsLoginsAndCrashes(t *testing.T) {
	r := newRig(t, 2, chat.Options{Burst: 2, Every: 10 * time.Second})
	ada := r.join("Ada", -10)
	r.want("", ada.say("say", "one"))
	r.want("", ada.say("world", "two"))
	for _, escape := range []func(){
		func() { ada.Teleport(motion.Vec{X: 50}) },
		func() { r.want("", ada.EnterRoom(game.Destination{Scene: "hall"})) },
		func() { ada.Leave(); ada = r.join("Ada", 0) },
		r.Crash,
	} {
		escape()
		r.Step(10)
		r.want("too_fast", ada.say("room", "more"))
	}
	r.Run(10 * time.Second)
	r.want("", ada.say("say", "three"))
	r.want("too_fast", ada.say("say", "four"))
}

func TestAFloodIsRefusedRatherThanDropped(t *testing.T) {
	r := newRig(t, 2, chat.Options{})
	var crowd []player
	for i := range 100 {
		crowd = append(crowd, player{r.Join(fmt.Sprint("p", i)), r})
	}
	ada := r.join("Ada", 0)
	for _, channel := range []string{"world", "room", "@Ada"} {
		var sent []*gametest.Pending
		for _, p := range crowd {
			sent = append(sent, p.start(channel, "me too"))
		}
		taken := 0
		for _, line := range sent {
			if err := line.Wait(nil); err != nil {
				r.want("channel_busy", err)
				continue
			}
			taken++
		}
		if heard := len(ada.heard()); heard != taken || taken < 20 || taken > 30 {
			t.Errorf("%s took %d lines, and Ada heard %d", channel, taken, heard)
		}
	}
}

func TestALineIsTakenOnceThroughACrash(t *testing.T) {
	for ticks := range 6 {
		r := newRig(t, 2, chat.Options{})
		ada := r.join("Ada", 10)
		r.enrol("oaks", ada)
		for _, channel := range []string{"world", "club", "room"} {
			line := ada.start(channel, "once")
			r.Step(ticks)
			r.Crash()
			r.Step(10)
			err := line.Wait(nil)
			if channel == "room" && gametest.Code(err) == "unavailable" {
				// The area had yet to see its neighbour's scene entity again.
				err = ada.say(channel, "once")
			}
			r.want("", err)
		}
		r.wantStored("world Ada: once", "club Ada: once", "room Ada: once")
	}
}

func TestABlockedPlayerIsNotHeard(t *testing.T) {
	atEachCut(t, func(t *testing.T, r *rig) {
		ada, bob := r.join("Ada", 5), r.join("Bob", -5)
		r.enrol("oaks", ada, bob)
		r.want("", bob.say("world", "before"))
		ada.wantHeard("world Bob: before")
		r.want("", ada.Call("chat_block", map[string]string{"name": "bob"}, nil))
		r.want("", bob.Call("name_set", map[string]string{"name": "Rob"}, nil))
		ada.Leave()
		ada = r.join("Ada", 5)
		r.Crash()
		r.Run(2 * time.Second)

		for _, channel := range []string{"say", "room", "world", "club", "@Ada"} {
			r.want("", bob.say(channel, "boo"))
		}
		r.want("", ada.say("world", "quiet here"))
		ada.wantHeard("world Ada: quiet here")
		ada.wantHistory("world", "world Ada: quiet here")
		if heard := bob.heard(); len(heard) != 7 {
			t.Errorf("Bob heard %q", heard)
		}

		var blocked struct{ Players []string }
		r.want("", ada.Call("chat_blocked", nil, &blocked))
		if fmt.Sprint(blocked.Players) != "[Bob]" {
			t.Errorf("Ada blocks %q", blocked.Players)
		}
		r.want("", ada.Call("chat_unblock", map[string]string{"player": "Bob"}, nil))
		r.want("", bob.say("club", "back"))
		ada.wantHeard("club Rob: back")
	})
}

func TestABlockListHasRules(t *testing.T) {
	r := newRig(t, 1, chat.Options{})
	ada := r.join("Ada", 0)
	r.join("Bob", 0).Leave()
	block := func(field, value string) error { return ada.Call("chat_block", map[string]string{field: value}, nil) }
	r.want("invalid", block("name", "ada"))
	r.want("invalid", block("name", ""))
	r.want("invalid", block("player", "no id"))
	r.want("not_found", block("name", "Cy"))
	r.Do(ada.ID(), func(c *game.Context) {
		for i := range game.MaxIgnored {
			c.Ignore(fmt.Sprint("p", i))
		}
	})
	r.want("too_large", block("name", "Bob"))
	r.want("", block("player", "p7"))
	r.want("", ada.Call("chat_unblock", map[string]string{"player": "p7"}, nil))
	r.want("", block("name", "Bob"))
}

func TestAMuteReachesAnOfflinePlayerAndEnds(t *testing.T) {
	r := newRig(t, 2, chat.Options{})
	ada, bob := r.join("Ada", 5), r.join("Bob", -5)
	bob.Leave()
	r.want("", r.Command(bob.Address(), "chat_mute", map[string]any{"seconds": 5, "reason": "spam"}, nil))
	for _, bad := range []map[string]any{{}, {"seconds": -1}, {"seconds": 1 << 50}, {"seconds": 0, "reason": strings.Repeat("x", 300)}} {
		r.want("invalid", r.Command(bob.Address(), "chat_mute", bad, nil))
	}
	bob = r.join("Bob", -5)
	if err := bob.say("@Ada", "hi"); gametest.Code(err) != "muted" || !strings.Contains(err.Error(), "spam") {
		t.Fatalf("a muted player got %v", err)
	}
	r.Run(5 * time.Second)
	r.want("", bob.say("say", "free"))

	for _, mute := range []struct {
		length time.Duration
		code   string
	}{{time.Hour, "muted"}, {0, ""}} {
		r.Do(ada.ID(), func(c *game.Context) { r.chat.Mute(c, "Bob", mute.length, "") })
		r.Step(20)
		r.want(mute.code, bob.say("say", "again"))
	}
	ada.wantHeard("say Bob: free", "say Bob: again")
}

func TestTheModeratorsWorkStandsWhenItRefuses(t *testing.T) {
	var r *rig
	r = newRig(t, 1, chat.Options{Moderate: func(c *game.Context, line chat.Line) chat.Verdict {
		if strings.Contains(line.Text, "cheap gold") {
			r.flagged.Publish(c, line)
			r.chat.Mute(c, line.Player, time.Hour, "advertising")
			return chat.Verdict{Refuse: "no advertising, please"}
		}
		return chat.Verdict{Text: strings.ReplaceAll(line.Text, "darn", "****")}
	}})
	ada := r.join("Ada", 0)
	r.want("", ada.say("world", "darn it"))
	r.want("moderated", ada.say("world", "cheap gold"))
	r.want("muted", ada.say("world", "sorry"))
	ada.wantHeard("world Ada: **** it")
	r.wantStored("world Ada: **** it")
	if items := gametest.Outbox[chat.Line](r.World, "flagged"); len(items) != 1 || items[0].Text != "cheap gold" {
		t.Errorf("the outbox has %v", items)
	}
}

func TestHistoriesCannotBeReadWithoutPause(t *testing.T) {
	r := newRig(t, 1, chat.Options{})
	ada := r.join("Ada", 0)
	var err error
	for reads := 0; err == nil && reads < 40; reads++ {
		_, err = ada.history("world")
	}
	r.want("too_fast", err)
	r.want("", ada.say("world", "still here"))
	r.Run(time.Second)
	ada.wantHistory("world", "world Ada: still here")
}
