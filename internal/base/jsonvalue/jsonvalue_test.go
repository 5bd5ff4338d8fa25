package jsonvalue

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type origin struct {
	Town string `json:"town"`
}

type order struct {
	origin
	Count  int             `json:"count"`
	Small  uint8           `json:"small"`
	Price  float32         `json:"price"`
	Serial int64           `json:"serial,string"`
	Tags   []string        `json:"tags"`
	Goods  map[string]int  `json:"goods"`
	Slots  map[int]bool    `json:"slots"`
	Pair   [2]int          `json:"pair"`
	Next   *order          `json:"next"`
	Parts  []order         `json:"parts"`
	Blob   []byte          `json:"blob"`
	When   time.Time       `json:"when"`
	Extra  any             `json:"extra"`
	Raw    json.RawMessage `json:"raw,omitempty"`
	Hidden int             `json:"-"`
}

func TestDecodeReadsWhatOtherLanguagesWrite(t *testing.T) {
	for text, want := range map[string]order{
		`{"count": 1.0, "small": 2e2, "town": "Ur"}`:    {Count: 1, Small: 200, origin: origin{"Ur"}},
		`{"count": -0.0, "small": -0, "price": 1.0}`:    {Price: 1},
		`{"Count": 1E+3, "tags": null, "when": null}`:   {Count: 1000},
		`{"tags": {}, "goods": [], "next": []}`:         {Tags: []string{}, Goods: map[string]int{}, Next: &order{}},
		`{"slots": {"2.0": true}, "goods": {"a": 3.0}}`: {Slots: map[int]bool{2: true}, Goods: map[string]int{"a": 3}},
		`{"serial": 7.0, "unknown": 1}`:                 {Serial: 7},
		`{"serial": "12345678901234567", "count": 1.0}`: {Serial: 12345678901234567, Count: 1},
		`{"count": 12345678901234567, "small": 1.0}`:    {Count: 12345678901234567, Small: 1},
		`{"raw": {"a": "<"}, "pair": [1.0, 2, 3]}`:      {Raw: json.RawMessage(`{"a":"<"}`), Pair: [2]int{1, 2}},
		"\ufeff" + `{"count": 1}`:                       {Count: 1},
		`[]`:                                            {},
		`null`:                                          {},
	} {
		var got order
		if err := Decode([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, err, want)
		}
	}
}

func TestARefusalNamesTheField(t *testing.T) {
	for text, want := range map[string]string{
		`{"count": 1.5}`:                     "count must be a whole number",
		`{"count": "1"}`:                     "count must be a whole number",
		`{"small": 256.0}`:                   "small must be a whole number from 0 to 255",
		`{"count": 1e999}`:                   "count must be a whole number from -9223372036854775808 to 9223372036854775807",
		`{"count": 1.2345678901234568e16}`:   "count may have been rounded; write so large a number with all its digits, and no point or exponent",
		`{"serial": 12345678901234568}`:      "serial may have been rounded; write so large a number as a string",
		`{"serial": "many"}`:                 "serial must be a whole number",
		`{"price": 1e99}`:                    "price must be a finite number",
		`{"parts": [{}, {"town": 1}]}`:       "parts[1].town must be a string",
		`{"goods": {"a\u202e\n": true}}`:     `goods."a\u202e\n" must be a whole number`,
		`{"slots": {"one": true}}`:           `slots has the key "one", which is not a whole number in range`,
		`{"slots": {"1": 1}}`:                "slots.1 must be true or false",
		`{"tags": {"1": "a"}}`:               "tags must be a list",
		`{"blob": "?"}`:                      "blob must be a string in base64",
		`{"when": 5}`:                        `when must be a time such as "2006-01-02T15:04:05Z"`,
		`{"next": {"next": "(1, 2, 3)"}}`:    "next.next must be an object",
		`[1]`:                                "the value must be an object",
		`{"price": NaN}`:                     "the text is not JSON",
		`{"count": 1.0} {"count": 2.0}`:      "the text is not JSON",
		`{"small": -1, "count": "both are"}`: "count must be a whole number",
	} {
		if got := fmt.Sprint(Decode([]byte(text), new(order))); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestDecodeWholeRefusesToLoseAnything(t *testing.T) {
	for text, want := range map[string]string{
		`{"level": 7}`:                    "level is not a known field, so its value would be lost",
		`{"Hidden": 7}`:                   "Hidden is not a known field, so its value would be lost",
		`{"parts": [{"old": {"a": 1}}]}`:  "parts[0].old is not a known field, so its value would be lost",
		`{"pair": [1, 2, 3]}`:             "pair has 3 items, and there is room for 2",
		`{"price": 16777217}`:             "price is 16777217, which would be rounded",
		`{"extra": [12345678901234567]}`:  "extra[0] is 12345678901234567, which would be rounded",
		`{"level": 0, "at": {"x": 0}}`:    "<nil>",
		`{"price": 0.1, "TOWN": "Ur"}`:    "<nil>",
		`{"serial": 12345678901234567}`:   "<nil>",
		`{"raw": [12345678901234567890]}`: "<nil>",
	} {
		if got := fmt.Sprint(DecodeWhole([]byte(text), new(order))); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestIntegersThatJavaScriptRoundsAreFound(t *testing.T) {
	for _, text := range []string{`9007199254740991`, `"12345678901234567"`, `0.12345678901234567`, `12345678901234567000`, `1e300`} {
		if err := CheckExact([]byte(text)); err != nil || string(QuoteInexact([]byte(text))) != text {
			t.Errorf("%s is exact, but got %v and %s", text, err, QuoteInexact([]byte(text)))
		}
	}
	text := []byte(`{"a":[1,-9007199254740993]}`)
	if err := CheckExact(text); !strings.HasPrefix(fmt.Sprint(err), "a[1] is -9007199254740993, which JavaScript") {
		t.Errorf("got %v", err)
	}
	if got := string(QuoteInexact(text)); got != `{"a":[1,"-9007199254740993"]}` {
		t.Errorf("got %s", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"count": 1.0, "serial": "1", "parts": [{"slots": {"1": true}, "blob": [1], "extra": 1e999}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, err := range []error{Decode(data, new(order)), DecodeWhole(data, new(order))} {
			if strings.Contains(fmt.Sprint(err), "json: ") && !strings.Contains(string(data), "json") {
				t.Errorf("%s is refused in Go's words: %v", data, err)
			}
		}
	})
}
