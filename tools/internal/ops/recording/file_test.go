package recording_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "recording")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadFiles(t *testing.T) {
	var file bytes.Buffer
	w := must(recording.NewWriter(&file, recording.Header{Room: "r"}))
	header := file.Len()
	if err := errors.Join(w.Write(recording.Record{At: time.Second, Subject: "event.room", Data: []byte("some data")}), w.Close()); err != nil {
		t.Fatal(err)
	}
	good := file.Bytes()
	altered := func(at int) []byte {
		data := bytes.Clone(good)
		data[at] += 2
		return data
	}
	for want, data := range map[string][]byte{
		"not an areamesh recording": []byte("name: greenvale\nmax_players: 1000\n"),
		"has version 3":             altered(len("areamesh recording\n")),
		"no header":                 good[:header-1],
		"damaged":                   altered(header + 25),
	} {
		if _, err := recording.Verify(t.Context(), save(t, data), game.New()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for size := header; size <= len(good); size++ {
		if v := must(recording.Verify(t.Context(), save(t, good[:size]), game.New())); v.OK || v.CutOff != (size < len(good)) {
			t.Errorf("%d of %d bytes: %+v", size, len(good), v)
		}
	}
}
