package natsd

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const holdVariable = "NATSD_TEST_HOLD"

func TestMain(m *testing.M) {
	if dir := os.Getenv(holdVariable); dir != "" {
		_, err := Start(Options{DataDir: dir})
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, o Options) (*Server, jetstream.JetStream) {
	t.Helper()
	s, err := Start(o)
	must(t, err)
	t.Cleanup(s.Close)
	conn, err := nats.Connect(s.URL())
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return s, js
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func wantRefusal(t *testing.T, dir string, o Options, want string) {
	t.Helper()
	before := contents(t, dir)
	s, err := Start(o)
	if err == nil {
		s.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
	if after := contents(t, dir); !maps.Equal(before, after) {
		t.Errorf("%s: folder changed from %v to %v", want, before, after)
	}
}

func TestDataSurvivesRestart(t *testing.T) {
	o := Options{DataDir: filepath.Join(t.TempDir(), "new", "data")}
	s, js := start(t, o)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"})
	must(t, err)
	s.Close()
	_, js = start(t, o)
	_, err = js.Stream(t.Context(), "kept")
	must(t, err)
}

func TestAFolderThatIsKeptIsSyncedUnlessToldOtherwise(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		want    bool
	}{
		"kept":      {Options{DataDir: t.TempDir()}, true},
		"told":      {Options{DataDir: t.TempDir(), NoSync: true}, false},
		"temporary": {Options{}, false},
	} {
		s, _ := start(t, c.options)
		if got := s.keeper.current.Load().nats.JetStreamConfig().SyncAlways; got != c.want {
			t.Errorf("%s: every write is synced: %t, want %t", name, got, c.want)
		}
	}
}

func TestDefaultsAreLoopbackAndTemporary(t *testing.T) {
	s, _ := start(t, Options{})
	if !strings.HasPrefix(s.URL(), "nats://127.0.0.1:") {
		t.Errorf("URL is %s", s.URL())
	}
	s.Close()
	if _, err := os.Stat(s.folder.path); err == nil {
		t.Error("the temporary folder is still there")
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer busy.Close()
	for _, c := range []struct {
		want, file, text string
		options          Options
	}{
		{want: "cannot use port", options: Options{Port: busy.Addr().(*net.TCPAddr).Port}},
		{want: "not between", options: Options{Port: 70000}},
		{want: "needs a name", options: Options{ClusterName: "c"}},
		{want: "route 1", options: Options{Name: "n", ClusterName: "c", Routes: []string{"127.0.0.1"}}},
		{want: "has format 2, but this release reads up to format 1", file: formatFile, text: "2\n"},
		{want: "damaged", file: formatFile, text: "?"},
		{want: "not made by areamesh", file: "thesis.txt"},
		{want: "not writable", file: "file", options: Options{DataDir: "file/data"}},
	} {
		dir := t.TempDir()
		if c.file != "" {
			must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600))
		}
		c.options.DataDir = filepath.Join(dir, c.options.DataDir)
		wantRefusal(t, dir, c.options, c.want)
	}
}

func TestLockEndsWithItsProcess(t *testing.T) {
	dir := t.TempDir()
	holder := exec.CommandContext(t.Context(), os.Args[0])
	holder.Env = append(os.Environ(), holdVariable+"="+dir)
	_, err := holder.StdinPipe()
	must(t, err)
	out, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the first server said %q", line)
	}
	wantRefusal(t, dir, Options{DataDir: dir}, "in use")
	must(t, holder.Process.Kill())
	_ = holder.Wait()
	start(t, Options{DataDir: dir})
}
