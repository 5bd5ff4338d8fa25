package ops

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

type responseHead struct {
	StatusCode int
	Header     http.Header
}

// download returns the answer to a request for a level's file, with its body read.
func download(t *testing.T, w *worldtest.World, name string, headers ...string) (responseHead, []byte) {
	t.Helper()
	request := worldtest.Must(http.NewRequestWithContext(worldtest.Patiently(t), http.MethodGet, w.LoginURL+"/v1/levels/"+name, nil))
	request.Close = true
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := http.DefaultClient.Do(request)
	worldtest.Check(t, err)
	defer response.Body.Close()
	return responseHead{response.StatusCode, response.Header}, worldtest.Must(io.ReadAll(response.Body))
}

// rubble is triangles in one tile that share no corner, and so take much room. They hang in the air.
func rubble(triangles int) (mesh leveltest.Mesh) {
	random := rand.New(rand.NewPCG(1, 2))
	for range triangles {
		at := leveltest.V(2+28*random.Float64(), 10+9*random.Float64(), -30+28*random.Float64())
		mesh = append(mesh, leveltest.Triangle{at, at.Add(leveltest.V(0.1+random.Float64()/9, 0, 0)), at.Add(leveltest.V(0, 0.1+random.Float64()/9, 0))})
	}
	return mesh
}

func TestALevelIsSavedRecordedBackedUpAndRestored(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	folder := t.TempDir()
	worldtest.Check(t, os.CopyFS(folder, fixture.DeckFolder(4)))
	path := filepath.Join(folder, "world.yaml")
	w := worldtest.Start(t, worldtest.Options{Game: fixture.PostGame(), Tweak: func(c *dev.Configs) { c.SceneRoom.WorldFile = path }})
	fixture.AwaitDeckAt(&w.Operator, 4)
	watching, stopWatching := context.WithCancel(t.Context())
	outcomes, ended := make(chan error, 16), make(chan error, 1)
	go func() { ended <- w.Watch(watching, func(_ string, err error) { outcomes <- err }) }()
	endRecording := captureRoom(t, w, "field", 1)

	worldtest.WriteFile(t, filepath.Join(folder, "deck.obj"), "v 0 0 0\nf 1 2 3\n")
	if err := worldtest.Receive(t, "the refusal", outcomes); err == nil || !strings.Contains(err.Error(), "deck.obj") {
		t.Fatalf("a broken level gives %v", err)
	}
	fixture.AwaitDeckAt(&w.Operator, 4)
	lower := append(leveltest.Floor(4, 4, 28, 28, 3), rubble(90_000)...)
	worldtest.WriteFile(t, filepath.Join(folder, "deck.obj"), string(lower.OBJ()))
	worldtest.Check(t, worldtest.Receive(t, "the change", outcomes))
	fixture.AwaitDeckAt(&w.Operator, 3)
	stopWatching()
	worldtest.Check(t, <-ended)
	file := worldtest.Must(worldfile.Load(path))
	var largest []byte
	for _, data := range file.LevelFiles {
		if len(data) > len(largest) {
			largest = data
		}
	}
	if len(largest) <= int(w.Console.Conn.MaxPayload()) {
		t.Fatalf("the largest file has %d bytes, which fit a message", len(largest))
	}

	// A tape that ends early would verify too, so the area must end its own, with all that it has done.
	endSecond := captureRoom(t, w, "field", 1)
	endSecond()
	recorded := saveRecording(t, endRecording())
	saved, _ := backUp(t, w)
	worldtest.Check(t, os.RemoveAll(folder))
	verdict := worldtest.Must(recording.Verify(t.Context(), recorded, fixture.PostGame()))
	worldtest.Check(t, verdict.Err())

	url := natstest.Single(t)
	image := worldtest.Must(backup.Load(saved))
	defer image.Close()
	worldtest.Must(backup.Restore(t.Context(), natstest.Connect(t, url), image, "", 0))
	// A built-in world never replaces a named one, so the level can only come from the backup.
	restored := worldtest.Start(t, worldtest.Options{Game: fixture.PostGame(), File: "name: w\nscenes: {other: {}}", NatsURL: url, Hosts: 1})
	fixture.AwaitDeckAt(&restored.Operator, 3)
	auditSound(t, restored.Console.Conn, restored.Name)
	if response, body := download(t, restored, level.DigestOf(largest).String()); !bytes.Equal(body, largest) {
		t.Errorf("the largest file comes with status %d and %d of %d bytes", response.StatusCode, len(body), len(largest))
	}
}

func TestSessionServesWhatClientsNeedOfLevels(t *testing.T) {
	testload.Parallel(t, testload.Light)
	const page = "http://localhost:5173"
	crowded := fixture.DeckFile + "    obstacles: [" + strings.Repeat("{min: [1, 0, 1], max: [2, 1, 2]}, ", 1000) + "]\n"
	folder := fixture.DeckFolder(4)
	file := worldtest.Must(worldfile.ParseIn(folder, "world.yaml", []byte(crowded)))
	w := worldtest.Start(t, worldtest.Options{Game: fixture.PostGame(), File: crowded, Folder: folder, Hosts: 1, Tweak: func(c *dev.Configs) {
		c.Session.LoginsPerAddress = 1
		c.Session.DownloadsPerAddress = 1
	}})
	digest := file.Scenes["field"].LevelDigest()
	index := worldtest.Must(level.ParseIndex(file.LevelFiles[digest]))
	geometry, _ := level.GeometryFile(file.Scenes["isle"].Geometry())
	for _, wanted := range append(level.ClientContents(index), digest, level.DigestOf(geometry)) {
		response, body := download(t, w, wanted.String(), "Origin", page)
		header := response.Header
		if level.DigestOf(body) != wanted || !strings.Contains(header.Get("Cache-Control"), "immutable") || header.Get("Access-Control-Allow-Origin") != page {
			t.Errorf("%s gives %d, with %v and %.80q", wanted, response.StatusCode, header, body)
		}
	}
	for accepted, packed := range map[string]bool{"br, gzip;q=0.5": true, "identity": false, "gzip;q=0": false} {
		response, body := download(t, w, level.DigestOf(geometry).String(), "Accept-Encoding", accepted)
		if (response.Header.Get("Content-Encoding") == "gzip") != packed || bytes.Equal(body, geometry) == packed {
			t.Errorf("accepting %q gives %d of %d bytes, with %v", accepted, len(body), len(geometry), response.Header)
		}
	}

	wantRefusal := func(status int, name string, headers ...string) {
		t.Helper()
		response, body := download(t, w, name, headers...)
		if response.StatusCode != status || response.Header.Get("Cache-Control") != "no-store" || !bytes.HasPrefix(body, []byte(`{"error":`)) {
			t.Errorf("%s gives %d %.80q with %v, want a refusal with %d", name, response.StatusCode, body, response.Header, status)
		}
	}
	wantRefusal(http.StatusBadRequest, strings.ToUpper(digest.String()))
	wantRefusal(http.StatusNotFound, level.DigestOf(nil).String())
	wantRefusal(http.StatusNotFound, level.Digest(index.Navigation[0]).String())
	wantRefusal(http.StatusForbidden, digest.String(), "Origin", "https://elsewhere.example")
	w.Await(func() error {
		for range 100 {
			if response, _ := download(t, w, digest.String()); response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "" {
				return nil
			}
		}
		return worldtest.Unless(false, "the address is not limited")
	})
}
