package jsonvalue_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
)

// agree checks that a codec writes what Encode does, and that each read then gives what DecodeWhole does.
// spoil changes all that it can of a value, which must reach no later read.
func agree[T any](t *testing.T, value T, spoil func(T)) {
	t.Helper()
	codec := jsonvalue.NewCodec[T]()
	want, wantErr := jsonvalue.Encode(value)
	data, written, err := codec.Write(value)
	if string(data) != string(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("%#v is written as %s, %v; want %s, %v", value, data, err, want, wantErr)
	}
	if err != nil {
		return
	}
	spoil(value)
	var decoded T
	wantErr = jsonvalue.DecodeWhole(data, &decoded)
	for _, memo := range []any{written, nil} {
		for read := range 4 {
			got, err := codec.Read(data, &memo)
			// DeepEqual takes −0 for 0.
			same := reflect.DeepEqual(got, decoded) && strings.Count(fmt.Sprint(got), "-0") == strings.Count(fmt.Sprint(decoded), "-0")
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !same {
				t.Fatalf("read %d of %s gives %#v, %v; want %#v, %v", read, data, got, err, decoded, wantErr)
			}
			if err == nil {
				spoil(got)
			}
		}
	}
}

func agreeOnAll[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, value := range values {
		agree(t, value, func(T) {})
	}
}

type shouted string

func (s shouted) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }

// byPointer is written as a plain number, unless encoding/json is given its address.
type byPointer int

func (*byPointer) MarshalJSON() ([]byte, error) { return []byte("7"), nil }

func TestCodecAgreesOnScalars(t *testing.T) {
	minusZero := math.Copysign(0, -1)
	agreeOnAll(t, true, false)
	agreeOnAll[int64](t, 0, -1, math.MinInt64, math.MaxInt64)
	agreeOnAll[uint64](t, 0, math.MaxUint64)
	agreeOnAll(t, time.Second)
	agreeOnAll(t, 0, minusZero, 1e-7, 1e-6, 1e-5, -1.2345678901234567e-5, 1e20, 1e21, math.NaN(), math.Inf(1))
	agreeOnAll(t, "", "<&>", "é\u2028", "a\xffb", "\ufffd", `"\`, "\n\x7f", strings.Repeat("x", 22), strings.Repeat("x", 110), strings.Repeat("x", 111))
	agreeOnAll[shouted](t, "quiet")
	agreeOnAll[byPointer](t, 1)
	agreeOnAll[json.Number](t, "1.0", "x")
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		x := (random.Float64() - 0.5) * math.Pow(10, float64(random.IntN(34)-9))
		agreeOnAll(t, x)
		agreeOnAll(t, float32(x))
		agreeOnAll(t, string(rune(random.IntN(0x2100))))
	}
}

func TestCodecReturnsOnlyWhatJSONCarries(t *testing.T) {
	type inner struct{ A, B int }
	type plain struct {
		Name  string   `json:"name,omitempty"`
		Count int64    `json:",string"`
		At    [2]inner `json:"at"`
	}
	agreeOnAll(t, plain{}, plain{"ann", math.MaxInt64, [2]inner{{1, 2}}}, plain{Name: "\xff"})
	agreeOnAll(t, struct{ Kept, hidden int }{1, 2})
	agreeOnAll(t, struct {
		Skipped int `json:"-"`
	}{1})
	agreeOnAll(t, struct {
		X float64 `json:",omitempty"`
	}{math.Copysign(0, -1)})
	agreeOnAll(t, struct {
		A int
		B int `json:"A"`
	}{1, 2})
	agreeOnAll(t, struct {
		inner
		A int
	}{inner{1, 2}, 3})
	agreeOnAll(t, struct{ Word shouted }{"quiet"})
	agreeOnAll(t, struct{ N byPointer }{1})
	agreeOnAll(t, struct{ When time.Time }{time.Now()})
	agreeOnAll[any](t, nil, 1, uint64(math.MaxUint64))
}

type tree struct {
	Counts   map[string][]int
	Children []*tree
}

// secret reads itself into a field that reflection cannot copy.
type secret struct{ list []int }

func (s secret) MarshalJSON() ([]byte, error)     { return json.Marshal(s.list) }
func (s *secret) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.list) }

func TestCodecSharesNothingChangeable(t *testing.T) {
	agree(t, []byte{1}, func(b []byte) { b[0]++ })
	agree(t, new(1), func(n *int) { *n++ })
	agree(t, map[int]int{1: 1}, func(m map[int]int) { m[1]++ })
	agree(t, secret{[]int{1}}, func(s secret) { s.list[0]++ })
	agree(t, json.RawMessage("1"), func(m json.RawMessage) { m[0]++ })
	agree(t, [1]struct{ tree }{{tree{Children: []*tree{{Counts: map[string][]int{"a": {1}}}}}}}, func(trees [1]struct{ tree }) {
		trees[0].Children[0].Counts["a"][0]++
	})
	agree[any](t, map[string]any{"a": []any{1.0}}, func(v any) { v.(map[string]any)["a"].([]any)[0] = "spoilt" })
	agreeOnAll(t, tree{}, tree{Counts: map[string][]int{"a": {}, "b": nil}, Children: []*tree{nil}})
}

func TestCodecRefusesAMisfitEachTime(t *testing.T) {
	codec, data := jsonvalue.NewCodec[int8](), []byte("300")
	want := jsonvalue.DecodeWhole(data, new(int8))
	// The memo is that of a type which the value fits.
	var memo any = new(300)
	for range 2 {
		_, err := codec.Read(data, &memo)
		if err == nil || err.Error() != want.Error() || codec.Check(data, &memo) == nil {
			t.Errorf("the error is %v; want %v", err, want)
		}
	}
}
