package holder

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/testkit/pbtest"
	"github.com/areamesh/areamesh/schemas"
)

// mutator changes the residents of two holders at random.
type mutator struct {
	*rand.Rand
	hosts [2]*testHost
}

func (m mutator) field() *entity.Declaration {
	name := fmt.Sprint(entity.ReservedPrefix, m.IntN(3))
	return &entity.Declaration{Field: entity.Field{Name: name, Priority: schemas.Priority(m.IntN(8) / 7)}, Volatile: m.IntN(4) == 0}
}

func (m mutator) value() []byte {
	return fmt.Appendf(nil, `"%s%d"`, strings.Repeat("x", m.IntN(3)*m.IntN(100)), m.IntN(3))
}

// hook makes a few changes, and fails one time in four.
func (m mutator) hook(t *entity.Turn) error {
	for range 1 + m.IntN(4) {
		switch key := fmt.Sprint(m.IntN(30)); m.IntN(20) {
		case 0:
			t.RemoveTrait(m.field().Name)
		case 1:
			t.RemoveRecord(m.field().Name)
		case 2, 3:
			t.Edit(entity.ChangedMotion).Motion.Position.X = float64(m.IntN(3))
		case 4:
			t.EditHeader().Audience = []*schemas.Audience{nil, {Players: []string{key}}}[m.IntN(2)]
		case 5, 6, 7:
			t.SetTrait(m.field(), m.value())
		case 8, 9, 10, 11:
			t.SetRow(m.field(), key, nil)
		default:
			t.SetRow(m.field(), key, m.value())
		}
	}
	if m.IntN(4) == 0 {
		return errors.New("undo it")
	}
	return nil
}

// scramble changes any one field of a message, so that those which are added later are tried too.
func (m mutator) scramble(message protoreflect.Message) {
	fields := message.Descriptor().Fields()
	if fields.Len() == 0 {
		return
	}
	field := fields.Get(m.IntN(fields.Len()))
	switch {
	case m.IntN(8) == 0 || field.IsMap():
		message.Clear(field)
	case field.IsList():
		list := message.Mutable(field).List()
		list.Append(m.scrambled(field, list.NewElement()))
		i := m.IntN(list.Len())
		list.Set(i, m.scrambled(field, list.Get(i)))
	case field.Message() != nil:
		m.scramble(message.Mutable(field).Message())
	default:
		message.Set(field, m.scrambled(field, message.Get(field)))
	}
}

func (m mutator) scrambled(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Value {
	if field.Message() != nil {
		m.scramble(value.Message())
		return value
	}
	n := m.IntN(1000)
	for _, other := range []any{n%2 == 0, string(m.value()), m.value(), int32(n), int64(n), uint32(n), uint64(n), float64(n)} {
		if fmt.Sprintf("%T", other) == fmt.Sprintf("%T", value.Interface()) {
			return protoreflect.ValueOf(other)
		}
	}
	return value
}

func (m mutator) step() {
	side := m.IntN(2)
	h, other := m.hosts[side], m.hosts[1-side]
	if len(h.Residents()) == 0 {
		return
	}
	r := h.Residents()[m.IntN(len(h.Residents()))]
	switch choice := m.IntN(40); {
	case choice == 0 && r.Keyed != nil:
		h.empty(r)
	case choice == 1 && r.Keyed == nil && r.Player == nil:
		migrate(&pb.Migration{Target: other.Address(), Sources: []*pb.Source{{Holder: h.Address(), Entities: []uint64{r.ID}}}}, h, other)
	case choice < 20 && r.Player != nil:
		m.scramble(r.Player.ProtoReflect())
		h.Changed(r, entity.ChangedDurable)
	default:
		h.Hooks.current = r
		if change, _ := h.Hooks.turn.Run(r.Entity, "", m.hook); change != 0 {
			h.Changed(r, change)
		}
	}
}

// expectJournalToMatch saves all, and compares the bytes that the journal adds up to with the residents.
func (h *testHost) expectJournalToMatch(when string) {
	h.Journal.SaveAll()
	h.write()
	state, err := saved.Replay(h.journal)
	if err != nil || len(state.Entities) != len(h.Residents()) {
		h.Fatalf("%s: %d entities of %d, and the error %v", when, len(state.Entities), len(h.Residents()), err)
	}
	for _, r := range h.Residents() {
		live := r.Encode()
		encoded, unmoved := state.Encoded[r.ID]
		if !bytes.Equal(state.Entities[r.ID].Encode(), live) || unmoved && !bytes.Equal(encoded, live) {
			h.Fatalf("%s: the journal has\n%q, but the entity is\n%q", when, state.Entities[r.ID].Encode(), live)
		}
	}
}

// fromALaterRelease gives an entity a row, and unknown fields in all its parts.
func fromALaterRelease(t *testing.T, e *entity.Entity) *entity.Entity {
	e.SetRow(entity.Field{Name: entity.ReservedPrefix + "0"}, "1", []byte(`"0"`))
	var stored pb.Entity
	err := proto.Unmarshal(e.Encode(), &stored)
	if err == nil {
		e, err = entity.Decode(saved.Marshal(pbtest.Later(&stored)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestDeltasAddUpToTheLiveEntities(t *testing.T) {
	deltas := 0
	for seed := range uint64(12) {
		keyed := entity.NewKeyed(3, &pb.Address{Type: "guild", Key: "oaks"})
		m := mutator{rand.New(rand.NewPCG(seed, 0)), [2]*testHost{
			newTestHost(t, "west", guild(1), fromALaterRelease(t, entity.NewPlayer(2, "ann", "Ann"))),
			newTestHost(t, "east", fromALaterRelease(t, keyed), fromALaterRelease(t, guild(4))),
		}}
		for round := range 200 {
			for range m.IntN(8) {
				m.step()
			}
			switch h := m.hosts[m.IntN(2)]; m.IntN(20) {
			case 0:
				h.restore(h.Epoch+1, h.Clock.Tick)
			case 1:
				h.Journal.needsCheckpoint = true
			case 2, 3, 4, 5:
				h.expectJournalToMatch(fmt.Sprintf("seed %d, round %d", seed, round))
			default:
				h.write()
			}
		}
		for _, payload := range slices.Concat(m.hosts[0].journal, m.hosts[1].journal) {
			var entry pb.Entry
			_ = proto.Unmarshal(payload, &entry)
			deltas += len(entry.Deltas)
		}
	}
	if deltas < 1000 {
		t.Errorf("only %d deltas were written", deltas)
	}
}

// BenchmarkSetRow runs a hook that sets one row, and makes the journal's entry and the feed's change.
func BenchmarkSetRow(b *testing.B) {
	table := &entity.Declaration{Field: entity.Field{Name: "table"}}
	for _, rows := range []int{10, 100, 1000, 5000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			e := guild(guildID)
			var keys []string
			for i := range rows {
				keys = append(keys, fmt.Sprint(i))
				e.SetRow(table.Field, keys[i], []byte("0"))
			}
			h := newTestHost(nil, "shard", e)
			r, written, count := h.Find(guildID), 0, 0
			b.ReportAllocs()
			for b.Loop() {
				count++
				version := r.Version
				err := h.Hooks.Run(r, "do", "", func(t *entity.Turn) error {
					t.SetRow(table, keys[count*7%rows], fmt.Append(nil, 1+count/rows%9))
					return nil
				})
				if _, changed := r.FieldsSince(version, nil); err != nil || len(changed) != 1 {
					b.Fatal(changed, err)
				}
				payload, _ := h.Journal.NextEntry()
				h.Journal.Appended()
				written += len(payload)
			}
			b.ReportMetric(float64(written)/float64(count), "journal-B/op")
		})
	}
}
