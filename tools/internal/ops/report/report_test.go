package report

import (
	"encoding/json"
	"strings"
	"testing"
)

const unruly = "a\x1b[2J\t\n\u009b\u202e\U000e0001é"

func TestTableKeepsTextInItsCell(t *testing.T) {
	var table Table
	table.Row("ID", "NAME")
	table.Row(1234, unruly)
	table.Row("", "Zoë\xff")
	var out strings.Builder
	if err := table.Print(&out); err != nil {
		t.Fatal(err)
	}
	want := "ID    NAME\n1234  " + `a\x1b[2J\t\n\u009b\u202e\U000e0001é` + "\n-     Zoë\ufffd\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestJSONEscapesControlsAndKeepsTheValue(t *testing.T) {
	var out strings.Builder
	if err := JSON(&out, []string{unruly}); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\t\u009b\u202e\U000e0001") {
		t.Errorf("%q holds a control character", out.String())
	}
	var back []string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back[0] != unruly {
		t.Errorf("read back %q, %v", back, err)
	}
}

func TestTextSpellsOutWhatPassesForNothing(t *testing.T) {
	if got, want := Text("\u3164\u2800\u200b\u2028 ❤\ufe0f"), `\u3164\u2800\u200b\u2028`+" ❤\ufe0f"; got != want {
		t.Errorf("got %+q, want %+q", got, want)
	}
}
