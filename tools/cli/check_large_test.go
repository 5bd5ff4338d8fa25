package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/arena"
)

const (
	smallWorld = "name: w\nstart: s\nscenes:\n  s:\n"
	stopped    = "check it with --large"
)

// fill repeats a part between a head and a tail, up to the largest size of a file.
func fill(head, part, tail string) string {
	return head + strings.Repeat(part, (worldfile.MaxFileBytes-len(head)-len(tail))/len(part)) + tail
}

// numbered repeats a format, in which %[1]d counts from 0.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func terrain(side int, height string) string {
	row := "[" + strings.Repeat(height+",", side-1) + height + "]"
	return `{"spacing": 1, "heights": [` + strings.Repeat(row+",", side-1) + row + "]}"
}

func areaGrid() string {
	var text strings.Builder
	for i := range 4096 {
		fmt.Fprintf(&text, "a%d: {min: [%d, 0, 0], max: [%d, 1, 1]},", i, i, i+1)
	}
	return "{" + text.String() + "}"
}

func scripted(types int, source string) string {
	return "x-s: &s {source: \"" + source + "\"}\n" + smallWorld + "    {}\ntypes:\n" +
		numbered(types, "  t%d: {script: *s}\n") + "  z: {script: {source: '('}}\n"
}

// badFiles are within the size limit, and each is costly to refuse in another way.
var badFiles = map[string]struct {
	text func() string
	want string
}{
	"list":       {func() string { return fill(smallWorld+"    obstacles: [", "1,", "1]") }, "the limit is 4096"},
	"JSON list":  {func() string { return fill(`{"name": "w", "scenes": {"s": {"obstacles": [`, "1,\n", "1]}}}") }, "the limit is 4096"},
	"heightmap":  {func() string { return smallWorld + "    terrain: " + terrain(2000, "0") }, "has 2000 entries; the limit is 257"},
	"block list": {func() string { return fill("", "- 1\n", "") }, stopped},
	"odd lines":  {func() string { return fill("", "-\u0085-\u2028", "") }, stopped},
	"odd prefix": {func() string {
		return "\u0085%TAG ! " + strings.Repeat("x", 100_000) + "\n---\n" + strings.Repeat("- !a b\n", 10_000)
	}, stopped},
	"words":      {func() string { return fill("[", "a,", "a]") }, stopped},
	"JSON lists": {func() string { return fill(`{"a": [`, "[],", "[]]}") }, stopped},
	"keys":       {func() string { return "{" + numbered(390_000, "k%d,") + "}" }, stopped},
	"bad keys":   {func() string { return numbered(190_000, "k%d: 1\n") }, "more mistakes are not listed"},
	"comments":   {func() string { return fill("", "#\n\n", "a: [") }, stopped},
	"documents":  {func() string { return fill("", "---\n", "") }, stopped},
	"lines":      {func() string { return fill("a: b\n", "\n", "\t\n[") }, "invalid YAML"},
	"nesting":    {func() string { return strings.Repeat("[", 390_000) }, "invalid YAML"},
	"number":     {func() string { return fill(smallWorld+"    tick_rate: ", "1", "") }, "tick_rate"},
	"text":       {func() string { return fill(smallWorld+"    title: ", "| é ", "\t") }, "invalid YAML"},
	"title":      {func() string { return fill(smallWorld+"    title: ", "a\n     ", "") }, "title"},
	"late error": {func() string { return numbered(390_000, "- "+strings.Repeat("x", 30)+"%d\n") + "]" }, "390001: invalid YAML"},
	"tag prefix": {func() string { return fill("%TAG ! ", "x", "\n---\n"+strings.Repeat("- !a b\n", 100_000)) }, stopped},
	"terrains": {func() string {
		return "name: w\nstart: s0\nscenes:\n" + numbered(124, "  s%d: {terrain: "+terrain(257, "1")+"}\n") + "  z: {spawns: {a: {type: no-such, at: [0, 0, 0]}}}"
	}, "no-such"},
	"bad heights": {func() string {
		return "name: w\nscenes:\n" + numbered(30, "  s%d: {terrain: "+terrain(257, "9999999")+"}\n")
	}, stopped},
	"aliases": {func() string {
		return "x-t: &t {traits: {" + numbered(200, "k%d: [a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t],") + "}}\ntypes:\n" + numbered(1024, "  t%d: *t\n")
	}, stopped},
	"traits": {func() string {
		return "x-t: &t {traits: {" + numbered(90, "k%d: 1,") + "}}\n" + smallWorld + "    spawns: {a: {type: no-such, at: [0, 0, 0]}}\ntypes:\n" + numbered(1000, "  t%d: *t\n")
	}, "no-such"},
	"areas": {func() string {
		return "x-s: &s {areas: " + areaGrid() + ", spawn_points: [" + strings.Repeat("[-1, 0, 0],", 4096) + "]}\nscenes:\n" + numbered(50, "  s%d: *s\n")
	}, stopped},
	"portals": {func() string {
		long := strings.Repeat("x", 40)
		return "x-s: &s {portals: {p: {at: [0, 0, 0], to: " + long + "}}}\nscenes:\n" + numbered(4096, "  "+long+"%d: *s\n")
	}, stopped},
	"some of each": {func() string {
		return scripted(10, "a = [{} for i in range(6000)]") + numbered(500, "  u%d: {traits: {"+numbered(100, "k%d: 1,")+"}}\n") +
			"x-a: [" + strings.Repeat(terrain(257, "1")+",", 50) + "]\nx-b: {" + numbered(200_000, "k%d,") + "}"
	}, "got end of file"},
	"long paths": {func() string {
		deep := strings.Repeat("{"+strings.Repeat("k", 64)+": ", 30) + "{" + numbered(150_000, "k%d,") + strings.Repeat("}", 31)
		return smallWorld + "    {}\ntypes: {t: {traits: {a: " + deep + "}}}"
	}, stopped},
	"long sums": {func() string { return scripted(6, `def f(a):\n return a`+strings.Repeat("+a", 125_000)) }, stopped},
	"many sums": {func() string {
		return scripted(6, `def f(a):\n return [`+strings.Repeat("a"+strings.Repeat("+a", 2000)+",", 62)+"]")
	}, stopped},
	"closures": {func() string {
		return scripted(6, `def f():\n `+numbered(14_000, "v%d=1;")+`\n return `+strings.Repeat("lambda:", 400)+"["+numbered(14_000, "v%d,")+"]")
	}, stopped},
	"undefined names": {func() string { return scripted(1, numbered(15_000, `v%d=1\n`)+numbered(15_000, `w%d\n`)) }, "undefined: w0"},
	"undefined long name": {func() string {
		return scripted(1, strings.Repeat("ab", 60_000)+" = "+strings.Repeat("ba", 60_000))
	}, "undefined: a name that starts with baba"},
	"long scripts": {func() string { return scripted(50, `def f(a):\n`+strings.Repeat(` a=a+a\n`, 36_000)) }, stopped},
	"busy scripts": {func() string { return scripted(1000, "a = [{} for i in range(9000)]") }, stopped},
}

func writeWorld(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "w.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustRefuse(t testing.TB, path, want string) {
	t.Helper()
	if _, err := (app{game: arena.New()}).check(path, false); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %.300v, want %q", err, want)
	}
}

// Benchmarks run all the bad files. These are the ones that are quick to make.
func TestCheckRefusesHugeFilesWithoutParsingThem(t *testing.T) {
	for _, name := range []string{
		"list", "heightmap", "words", "odd lines", "odd prefix", "aliases", "long paths",
		"long sums", "closures", "undefined names", "undefined long name", "busy scripts",
	} {
		mustRefuse(t, writeWorld(t, badFiles[name].text()), badFiles[name].want)
	}
}

func TestCheckTakesManyTerrainsAndAnyValidFileThatIsSaidToBeLarge(t *testing.T) {
	checker := app{game: arena.New()}
	terrains := "name: w\nstart: s0\nscenes:\n" + numbered(10, "  s%d: {terrain: "+terrain(257, "1.5")+"}\n")
	if w, err := checker.check(writeWorld(t, terrains), false); err != nil || w.Scenes["s9"].Terrain.Heights[256][100] != 1.5 {
		t.Fatalf("ten whole terrains: %v", err)
	}
	manyMarks := writeWorld(t, smallWorld+"    {} # "+strings.Repeat(",", 500_000))
	mustRefuse(t, manyMarks, stopped)
	if _, err := checker.check(manyMarks, true); err != nil {
		t.Fatal(err)
	}
}

func TestCheckTakesAScriptThatManyTypesShare(t *testing.T) {
	path := writeWorld(t, smallWorld+"    {}\ntypes:\n"+numbered(200, "  t%d: {script: monster.star}\n"))
	source := "loot = [i for i in range(2000)]\n" + numbered(500, "def f%d(a):\n    while a:\n        a -= 1\n")
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "monster.star"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := (app{game: arena.New()}).check(path, false); err != nil {
		t.Fatal(err)
	}
}
