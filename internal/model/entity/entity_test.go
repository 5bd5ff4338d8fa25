package entity_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

var (
	gold = &entity.Declaration{Field: entity.Field{Name: "gold", Visibility: schemas.Visibility_VISIBILITY_SERVER}}
	bag  = &entity.Declaration{Field: entity.Field{Name: "bag"}}
)

func sample() *entity.Entity {
	e := &entity.Entity{
		ID: math.MaxUint64, Generation: 3, Type: "player", Owner: "ann", Everywhere: true, Placeless: true, Unborn: true,
		Player: &pb.Player{Name: "Änn", LastInput: 9}, Audience: &schemas.Audience{Only: true, Players: []string{"bob"}},
		Motion: motion.State{Position: motion.Vec{X: -999_999.99, Y: 2}, Velocity: motion.Vec{Z: 8}, Yaw: 1, Teleports: 4, Predicted: [4]float64{3: 1}}.Snap(),
	}
	e.SetTrait(gold.Field, []byte("12"))
	e.SetRow(bag.Field, "sword", []byte("1"))
	return e
}

func TestStoredFormKeepsEverything(t *testing.T) {
	e := sample()
	stored := e.Encode()
	got, err := entity.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	if got.ID != e.ID || got.Generation != 3 || got.Type != e.Type || got.Owner != e.Owner || got.Motion != e.Motion ||
		!got.Everywhere || !got.Placeless || !got.Unborn || !proto.Equal(got.Player, e.Player) || !proto.Equal(got.Audience, e.Audience) ||
		string(got.Trait("gold").Value) != "12" || got.Trait("gold").Visibility != gold.Visibility || string(got.Record("bag").Row("sword")) != "1" {
		t.Fatalf("got %+v, want %+v", got, e)
	}
	entity.NewRules().Adopt(got)
	if got.Trait("gold") == nil || got.Record("bag") == nil {
		t.Fatal("a game dropped the fields that it does not know")
	}
	for _, damaged := range [][]byte{nil, {0xff}, stored[:len(stored)-1]} {
		if _, err := entity.Decode(damaged); err == nil {
			t.Errorf("decoded %x", damaged)
		}
	}
}

func TestReadersAtAnyLagCatchUp(t *testing.T) {
	for seed := range uint64(8) {
		random, e := rand.New(rand.NewPCG(seed, 0)), &entity.Entity{}
		// The slowest reader misses more removals than a record remembers.
		lags := [...]int{10, 100, 700}
		var readers [len(lags)]entity.Entity
		var versions [len(lags)]uint64
		for step := 1; step <= 1400; step++ {
			key, value := fmt.Sprint(random.IntN(80)), fmt.Append(nil, random.IntN(3))
			switch random.IntN(5) {
			case 0:
				e.SetTrait(entity.Field{Name: key[:1]}, value)
			case 1, 2:
				e.SetRow(bag.Field, key, value)
			default:
				e.SetRow(bag.Field, key, nil)
			}
			for i, lag := range lags {
				if step%lag == 0 {
					readers[i].Merge(e.FieldsSince(versions[i], nil))
					versions[i] = e.Version
					if !bytes.Equal(readers[i].Encode(), e.Encode()) {
						t.Fatalf("seed %d, step %d: the reader with lag %d differs", seed, step, lag)
					}
				}
			}
		}
	}
}

func TestOnlyRealChangesAreReported(t *testing.T) {
	e := sample()
	version := e.Version
	e.SetTrait(gold.Field, []byte("12"))
	e.SetRow(bag.Field, "absent", nil)
	e.SetRow(bag.Field, "shield", []byte("2"))
	traits, records := e.FieldsSince(version, nil)
	if len(traits) > 0 || len(records) != 1 || records[0].Whole || len(records[0].Rows) != 1 || len(records[0].Removed) > 0 {
		t.Fatalf("got %v and %v", traits, records)
	}
}

func TestFailedTurnLeavesNothing(t *testing.T) {
	for name, fail := range map[string]func(*entity.Turn) error{
		"error":       func(*entity.Turn) error { return errors.New("no") },
		"panic":       func(*entity.Turn) error { panic("no") },
		"bad motion":  func(t *entity.Turn) error { t.Edit(entity.ChangedMotion).Motion.Position.X = math.NaN(); return nil },
		"bad key":     func(t *entity.Turn) error { t.SetRow(bag, "\xff", []byte("1")); return nil },
		"large value": func(t *entity.Turn) error { t.SetTrait(gold, make([]byte, entity.MaxValueBytes+1)); return nil },
		"large entity": func(t *entity.Turn) error {
			for i := range entity.MaxEntityBytes / entity.MaxValueBytes {
				t.SetRow(bag, fmt.Sprint(i), make([]byte, entity.MaxValueBytes))
			}
			return nil
		},
	} {
		e, sent := sample(), false
		change, err := entity.NewTurn(unattached{}).Run(e, "", func(t *entity.Turn) error {
			t.SetTrait(gold, []byte("0"))
			t.SetRow(bag, "sword", nil)
			t.EditHeader().Owner = "bob"
			t.Later(func() { sent = true })
			return fail(t)
		})
		if err == nil || change != 0 || sent || !bytes.Equal(e.Encode(), sample().Encode()) {
			t.Errorf("%s: error %v, change %b, sent %t, entity %+v", name, err, change, sent, e)
		}
	}
}

type unattached struct{ entity.World }

func (unattached) AttachedBytes() int { return 0 }
