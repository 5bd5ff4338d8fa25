package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	const good = "q7Lm2Zx9Rt4Vb8Nc1Kd6"
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, c := range []struct{ value, file, want, cause string }{
		{},
		{value: good + "\n", want: good},
		{file: file("\ufeff" + good + "\r\n\r\n"), want: good},
		{file: file("\xff\xfe" + strings.Join(strings.Split(good+"\r\n", ""), "\x00") + "\x00"), want: good},
		{value: good, file: file(good), cause: "not both"},
		{value: "q7Lm2", cause: "shorter"},
		{value: "   ", cause: "shorter"},
		{value: "Change-Me-before-going-live", cause: "placeholder"},
		{value: "a-string-secret-at-least-256-bits-long", cause: "placeholder"},
		{value: strings.Repeat("ab", 20), cause: "easy to guess"},
		{file: file("\n"), cause: "empty"},
		{file: file(good + "\nq7Lm2"), cause: "line 2"},
		{file: file(good + "\n" + good), cause: "one secret"},
		{file: file("q\x007\x00"), cause: "UTF-8"},
		{file: file(strings.Repeat(good, maxFileBytes)), cause: "larger"},
		{file: good, cause: "cannot read"},
	} {
		got, err := Read("KEY", c.value, c.file)
		if got != c.want || (err != nil) != (c.cause != "") {
			t.Errorf("%+v gave %q and %v", c, got, err)
		} else if err != nil && (!strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "KEY") || strings.Contains(err.Error(), "q7Lm2")) {
			t.Errorf("%+v gave the error %q", c, err)
		}
	}
}
