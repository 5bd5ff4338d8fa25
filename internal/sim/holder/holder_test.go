package holder

import (
	"errors"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	tickRate = 10
	giverID  = 1
	guildID  = 2
)

// testHost runs one holder with no space, whose guilds note the gifts that they get.
type testHost struct {
	*testing.T
	Spaceless
	id      string
	journal [][]byte
	gifts   []string
}

func newTestHost(t *testing.T, id string, entities ...*entity.Entity) *testHost {
	h := &testHost{T: t, id: id, journal: [][]byte{saved.Genesis(entities)}}
	h.restore(1, 1)
	return h
}

func guild(id uint64) *entity.Entity { return &entity.Entity{ID: id, Type: "guild"} }

func (h *testHost) rules() *entity.Rules {
	kind := entity.NewType("guild")
	kind.Timers["give"] = func(t *entity.Turn) error {
		id, err := t.World().NewID()
		gift := &pb.Parcel{From: t.Self().AsSender(), To: guildID, Name: "gift", Data: []byte("gold")}
		t.Later(func() { t.World().Spawn(&entity.Entity{ID: id, Type: entity.ParcelType, Parcel: gift}) })
		return err
	}
	kind.Messages["gift"] = func(_ *entity.Turn, _ *pb.Sender, data []byte) error {
		h.gifts = append(h.gifts, string(data))
		return nil
	}
	kind.Requests["echo"] = func(_ *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) { return data, nil }
	rules := entity.NewRules()
	rules.Types["guild"] = kind
	return rules
}

// restore loses all that the journal does not have.
func (h *testHost) restore(epoch, tick uint64) {
	lastID := epoch << 20
	config := Config{ID: h.id, Epoch: epoch, NewID: func() uint64 {
		lastID++
		return lastID
	}}
	nothing := &NoExtension{}
	extend := Extensions{World: nothing, Entities: nothing, Messages: nothing, Migrations: nothing}
	nothing.Holder = New(config, Setting{Name: h.id, Rules: h.rules(), TickRate: tickRate}, extend, tick)
	h.Spaceless = Spaceless{nothing.Holder}
	if _, err := h.Load(h.journal); err != nil {
		h.Fatal(err)
	}
	h.Start()
}

// write appends the entry that is due, if any, and returns the effects.
func (h *testHost) write() Effects {
	if payload, _ := h.Journal.NextEntry(); payload != nil {
		h.journal = append(h.journal, payload)
		h.Journal.Appended()
	}
	return h.TakeEffects()
}

func (h *testHost) ask(call *pb.HolderCall) *pb.HolderAnswer {
	h.Tickets.Call(call, "router")
	answer := h.write().Answers[0].Answer
	if answer.Refusal != "" {
		h.Fatalf("%s refused: %s", h.id, answer.Message)
	}
	return answer
}

// migrate does a router's work. The source fails over between its release and the decision.
func migrate(m *pb.Migration, from, to *testHost) {
	m.Id = "m"
	m.Seat = to.ask(&pb.HolderCall{Kind: &pb.HolderCall_Seat{Seat: m}}).Seat
	release := &pb.ReleaseCall{Migration: m.Id, Source: m.Sources[0], MaxBytes: 1 << 16}
	m.Sources[0].Release = from.ask(&pb.HolderCall{Kind: &pb.HolderCall_Release{Release: release}}).Release
	from.restore(from.Epoch+1, from.Clock.Tick)
	m.Status = pb.Migration_COMMITTED
	for _, h := range []*testHost{to, from, to} {
		h.ask(&pb.HolderCall{Kind: &pb.HolderCall_Settle{Settle: m}})
	}
}

func TestATimerSendsADurableMessageToAnotherHolderOnce(t *testing.T) {
	giver := guild(giverID)
	giver.Timers = []*pb.Timer{{Name: "give", DueUnixMs: 500}}
	from, to := newTestHost(t, "from", giver), newTestHost(t, "to", guild(guildID))
	for tick := uint64(2); tick < 3*tickRate; tick++ {
		for _, pair := range [][2]*testHost{{from, to}, {to, from}} {
			h, other := pair[0], pair[1]
			h.Tick(tick)
			effects := h.write()
			for _, failure := range effects.Failures {
				t.Error(failure)
			}
			for _, mail := range effects.Mail {
				other.Mail.Receive(mail.Mail)
			}
			for _, move := range effects.Moves {
				migrate(move, h, other)
			}
		}
	}
	if !slices.Equal(to.gifts, []string{"gold"}) {
		t.Errorf("the guild got %q", to.gifts)
	}
	for _, h := range []*testHost{from, to} {
		h.restore(h.Epoch+1, h.Clock.Tick)
		if len(h.Residents()) != 1 || !h.Idle() {
			t.Errorf("%s is restored with %d entities; idle: %t", h.id, len(h.Residents()), h.Idle())
		}
	}
	if sum := from.Balance + to.Balance; sum != 2 {
		t.Errorf("the balances of two guilds sum to %d", sum)
	}
}

func TestARequestIsAnsweredOnlyOnceItIsSaved(t *testing.T) {
	h := newTestHost(t, "shard", entity.NewPlayer(giverID, "ann", "Ann"), guild(guildID))
	call := &schemas.Request_Call{Entity: guildID, Name: "echo", Data: []byte("1")}
	player := h.Find(giverID)
	h.Requests.Queue(player, &schemas.NumberedRequest{Number: 1, Request: &schemas.Request{Id: "a", Kind: &schemas.Request_Call_{Call: call}}})
	h.Requests.Apply(player)
	if early := h.Notifier.TakeNotices(); len(early) > 0 {
		t.Fatalf("before the append the player was told %v", early)
	}
	h.write()
	want := forClient(&schemas.Response{Id: "a", Data: call.Data})
	if told := h.Notifier.TakeNotices(); len(told) != 1 || !slices.Equal(told[0].Message, want) {
		t.Errorf("the player was told %v", told)
	}
}

func TestAHookThatLooksAroundFailsWhereThereIsNoSpace(t *testing.T) {
	h := newTestHost(t, "shard", guild(guildID))
	err := h.Hooks.Do(guildID, func(t *entity.Turn) error {
		t.Edit(entity.ChangedDurable).Owner = "ann"
		t.World().Nearby(motion.Vec{}, 1)
		return nil
	})
	if failures, owner := h.write().Failures, h.Find(guildID).Owner; err != nil || len(failures) != 1 || owner != "" {
		t.Errorf("got %v, the failures %v and the owner %q", err, failures, owner)
	}
}

func TestAReliableEventPastTheLimitIsReported(t *testing.T) {
	h, bell := newTestHost(t, "shard"), &entity.Entity{ID: 7, Type: "bell"}
	for range maxWorldEvents {
		h.Notifier.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "ring"})
	}
	h.Notifier.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "hum", Droppable: true})
	if len(h.effects.Failures) > 0 {
		t.Fatalf("too early: %v", h.effects.Failures)
	}
	h.Notifier.emit(bell, entity.ToWorld, &schemas.GameEvent{Name: "ring"})
	if failed := h.effects.Failures; len(failed) != 1 || failed[0].Hook != "event ring" || !errors.Is(failed[0].Err, errTooManyEvents) {
		t.Errorf("failures: %v", failed)
	}
	if sent := len(h.effects.WorldEvents); sent != maxWorldEvents {
		t.Errorf("%d events went out", sent)
	}
}
