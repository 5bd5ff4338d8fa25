package entity_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
)

func TestEveryTableStaysWhatItWas(t *testing.T) {
	random, e, model := rand.New(rand.NewPCG(1, 0)), &entity.Entity{}, map[string]string{}
	var tables []entity.Table
	var models []map[string]string
	for step := range 2000 {
		key := fmt.Sprint(random.IntN(100))
		if random.IntN(3) == 0 {
			e.SetRow(bag.Field, key, nil)
			delete(model, key)
		} else {
			model[key] = fmt.Sprint(step)
			e.SetRow(bag.Field, key, []byte(model[key]))
		}
		tables = append(tables, e.Record(bag.Name).Rows)
		models = append(models, maps.Clone(model))
	}
	for i, table := range tables {
		from := fmt.Sprint(random.IntN(100))
		var got, want []string
		for row := range table.From(from) {
			got = append(got, row.Key+"="+string(row.Value))
		}
		for _, key := range slices.Sorted(maps.Keys(models[i])) {
			if key >= from {
				want = append(want, key+"="+models[i][key])
			}
		}
		if !slices.Equal(got, want) || table.Len() != len(models[i]) {
			t.Fatalf("step %d: %d rows, from %s on %v, want %d and %v", i, table.Len(), from, got, len(models[i]), want)
		}
	}
	want := 16 + len(bag.Name)
	for key, value := range model {
		want += 16 + len(key) + len(value)
	}
	if e.Size() != want {
		t.Errorf("the size is %d, want %d", e.Size(), want)
	}
}
