package levelfetch

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const downloadTime = 10 * time.Millisecond

// server serves files from memory, and notes what is asked for.
type server struct {
	files level.Files
	// tiles says which tile a file is.
	tiles map[level.Digest]motion.TileID

	lock                sync.Mutex
	asked               []level.Digest
	running, mostAtOnce int
	// spoil, if set, replaces the answer.
	spoil func(*http.Request, *http.Response)
}

func newServer() *server {
	return &server{files: level.Files{}, tiles: map[level.Digest]motion.TileID{}}
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	digest := must(level.ParseDigest(path.Base(r.URL.Path)))
	s.lock.Lock()
	s.asked = append(s.asked, digest)
	s.running++
	s.mostAtOnce = max(s.mostAtOnce, s.running)
	spoil := s.spoil
	s.lock.Unlock()
	time.Sleep(downloadTime)
	s.lock.Lock()
	s.running--
	s.lock.Unlock()
	response := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(s.files[digest]))}
	if spoil != nil {
		spoil(r, response)
	}
	return response, r.Context().Err()
}

func (s *server) setSpoil(spoil func(*http.Request, *http.Response)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.spoil = spoil
}

// takeAsked returns the requests since its last call.
func (s *server) takeAsked() []level.Digest {
	s.lock.Lock()
	defer s.lock.Unlock()
	asked := s.asked
	s.asked = nil
	return asked
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// field has one triangle in the middle of each of 20 by 20 tiles around the origin. That of tile (0, 0) is at some height.
func (s *server) field(height float64) *schemas.SceneChanged {
	var triangles []motion.Triangle
	for i := range 400 {
		at := motion.Vec{X: float64(i%20-10)*motion.TileSize + 16, Z: float64(i/20-10)*motion.TileSize + 16}
		if motion.TileAt(at) == (motion.TileID{}) {
			at.Y = height
		}
		triangles = append(triangles, motion.Triangle{at, at.Add(motion.Vec{X: 1}), at.Add(motion.Vec{Z: 1})})
	}
	tiles := must(motion.EncodeTiles(slices.Values(triangles)))
	index := &schemas.LevelIndex{Format: level.Format}
	for _, id := range slices.SortedFunc(maps.Keys(tiles), func(a, b motion.TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) }) {
		digest := s.files.Add(tiles[id])
		s.tiles[digest] = id
		index.Tiles = append(index.Tiles, &schemas.LevelIndex_Tile{X: id.X, Z: id.Z, Digest: digest[:], Size: uint32(len(tiles[id]))})
	}
	return s.sceneOf(index)
}

func (s *server) sceneOf(index *schemas.LevelIndex) *schemas.SceneChanged {
	digest := s.files.Add(must(proto.Marshal(index)))
	return &schemas.SceneChanged{ViewDistance: 100, Geometry: &schemas.Geometry{Bounds: geo.BoxMessage(motion.Box{}.Grow(2000)), Level: digest[:]}}
}

func (s *server) loader(t *testing.T, cache *Cache) *Loader {
	l := NewLoader(t.Context(), cache, Source{URL: "http://login/", HTTP: &http.Client{Transport: s}}, 0)
	t.Cleanup(func() {
		l.Leave()
		// Downloads that are under way end with the test's time.
		time.Sleep(downloadTime)
	})
	return l
}

// settle follows a player until everything around them is loaded.
func settle(t *testing.T, l *Loader, player motion.State) *motion.Geometry {
	t.Helper()
	for range 1000 {
		near := l.Follow(player)
		if loaded, wanted := l.Progress(); near && loaded == wanted {
			_, geometry := l.Geometry()
			return geometry
		}
		time.Sleep(downloadTime)
	}
	_, err := l.Err()
	t.Fatalf("the level is not loaded after 10 s: %v", err)
	return nil
}

func at(x, z float64) motion.State { return motion.State{Position: motion.Vec{X: x, Z: z}} }

func TestTilesComeByNearnessAndAheadOfThePlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		l := s.loader(t, NewCache(0, nil))
		l.Enter(s.field(0))
		player := at(0, 0)
		player.Velocity.X = motion.SprintSpeed
		settle(t, l, player)
		var order []motion.TileID
		for _, digest := range s.takeAsked()[1:] {
			order = append(order, s.tiles[digest])
		}
		for _, id := range order[:4] {
			if id.X < -1 || id.X > 0 || id.Z < -1 || id.Z > 0 {
				t.Errorf("tile %v is among the first four, and is not under the player", id)
			}
		}
		if ahead, behind := slices.Index(order, motion.TileID{X: 2}), slices.Index(order, motion.TileID{X: -3}); behind-ahead < maxWorkers {
			t.Errorf("the tile 64 m ahead came as number %d, and that 64 m behind as %d", ahead, behind)
		}
		if len(order) != 44 || s.mostAtOnce != maxWorkers {
			t.Errorf("%d tiles came, %d at once; want the 44 within 100 m, %d at once", len(order), s.mostAtOnce, maxWorkers)
		}
	})
}

func TestFarTilesAreDroppedAndNoFileIsFetchedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		l := s.loader(t, NewCache(0, nil))
		before, after := s.field(0), s.field(2)
		l.Enter(before)
		settle(t, l, at(0, 0))
		if g := settle(t, l, at(250, 250)); g.Loaded(motion.Vec{}) || !g.Loaded(at(250, 250).Position) {
			t.Error("after a long way, the start should be dropped and the end be loaded")
		}
		s.takeAsked()
		l.Leave()
		l.Enter(before)
		settle(t, l, at(0, 0))
		if asked := s.takeAsked(); len(asked) > 0 {
			t.Errorf("coming back took %d downloads", len(asked))
		}
		l.Enter(after)
		g := settle(t, l, at(0, 0))
		if asked, height := s.takeAsked(), g.Ground(motion.Vec{X: 16.2, Y: 3, Z: 16.2}); len(asked) != 2 || height != 2 {
			t.Errorf("a change to one tile took %d downloads, and gives the height %v; want the index and the tile, and 2", len(asked), height)
		}
	})
}

func TestLoadersOfOneCacheShareDownloadsAndGeometry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, cache := newServer(), NewCache(0, nil)
		scene := s.field(0)
		var loaders []*Loader
		for range 20 {
			loaders = append(loaders, s.loader(t, cache))
			loaders[len(loaders)-1].Enter(scene)
		}
		time.Sleep(2 * downloadTime)
		for _, l := range loaders {
			l.Follow(at(0, 0))
		}
		shared := settle(t, loaders[0], at(0, 0))
		for _, l := range loaders[1:] {
			if settle(t, l, at(0, 0)) != shared {
				t.Fatal("a loader has a geometry of its own")
			}
			l.Leave()
		}
		if asked := s.takeAsked(); len(asked) != 45 || !shared.Loaded(motion.Vec{}) {
			t.Errorf("%d downloads, want 45; the last loader has its tiles: %t", len(asked), shared.Loaded(motion.Vec{}))
		}
		loaders[0].Leave()
		if len(cache.scenes) > 0 || shared.Loaded(motion.Vec{}) {
			t.Error("a scene that nobody is in stays decoded")
		}
	})
}

func TestAFailureIsNamedAndTriedAgain(t *testing.T) {
	for want, spoil := range map[string]func(*http.Request, *http.Response){
		"status 503":                func(_ *http.Request, r *http.Response) { r.StatusCode = http.StatusServiceUnavailable },
		"does not match its digest": func(_ *http.Request, r *http.Response) { r.Body = io.NopCloser(strings.NewReader("<html>")) },
		"nothing came for 10s":      func(r *http.Request, _ *http.Response) { <-r.Context().Done() },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer()
			l := s.loader(t, NewCache(0, nil))
			fail := func(what string) {
				s.setSpoil(spoil)
				l.Follow(at(250, 250))
				time.Sleep(15 * time.Second)
				if blocking, err := l.Err(); l.Follow(at(250, 250)) || !blocking || !strings.Contains(err.Error(), want) {
					t.Errorf("%s fails with %v, want %q", what, err, want)
				}
				if asked := s.takeAsked(); len(asked) > 60 {
					t.Errorf("%s was asked for %d times in 15 s", what, len(asked))
				}
				s.setSpoil(nil)
			}
			s.setSpoil(spoil)
			l.Enter(s.field(0))
			fail("the index")
			settle(t, l, at(0, 0))
			s.takeAsked()
			fail("a tile")
			settle(t, l, at(250, 250))
			if _, err := l.Err(); err != nil {
				t.Errorf("the error stays: %v", err)
			}
		})
	}
}

func TestATerrainComesInPatchesAlsoBeyondItsEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		terrain := &schemas.LevelIndex_Terrain{OriginX: -100, OriginZ: -100, Spacing: 2, Columns: 400, Rows: 300}
		for _, patch := range motion.EncodePatches(400, 300, func(column, row int) int32 { return int32(10*column + row) }) {
			digest := s.files.Add(patch)
			terrain.Patches = append(terrain.Patches, digest[:])
		}
		l := s.loader(t, NewCache(0, nil))
		l.Enter(s.sceneOf(&schemas.LevelIndex{Format: level.Format, Terrain: terrain}))
		for _, player := range []motion.State{at(0, 0), at(156, 412), at(-1500, 200), at(1900, 1900)} {
			g := settle(t, l, player)
			if _, wanted := l.Progress(); !g.Loaded(player.Position) || wanted > 6 {
				t.Errorf("at %v, %d of 12 patches are wanted; the player can move: %t", player.Position, wanted, g.Loaded(player.Position))
			}
		}
	})
}

func TestTheCacheForgetsWhatWasUsedLongestAgo(t *testing.T) {
	cache := NewCache(10, nil)
	var downloads string
	for _, text := range []string{"aaaa", "bbbb", "aaaa", "cccc", "aaaa", "bbbb"} {
		must(cache.file(level.DigestOf([]byte(text)), func() ([]byte, error) {
			downloads += text[:1]
			return []byte(text), nil
		}))
	}
	if downloads != "abcb" {
		t.Errorf("the downloads were %s", downloads)
	}
}

func TestAFolderKeepsFilesWithinItsLimit(t *testing.T) {
	dir := t.TempDir()
	foreign := filepath.Join(dir, "notes.txt")
	must(0, os.WriteFile(foreign, bytes.Repeat([]byte("x"), 100), 0o644))
	// Each call stands for a new run of a program.
	get := func(text string) (downloaded bool) {
		data := must(NewCache(0, must(OpenFolder(dir, 10))).file(level.DigestOf([]byte(text)), func() ([]byte, error) {
			downloaded = true
			return []byte(text), nil
		}))
		if string(data) != text {
			t.Errorf("%s came back as %s", text, data)
		}
		return downloaded
	}
	fileOf := func(text string) string { return filepath.Join(dir, level.DigestOf([]byte(text)).String()) }
	if !get("aaaa") || get("aaaa") {
		t.Error("a file should be downloaded once")
	}
	must(0, os.WriteFile(fileOf("aaaa"), []byte("aa"), 0o644))
	if !get("aaaa") || get("aaaa") {
		t.Error("a damaged file should be downloaded once more")
	}
	must(0, os.Chtimes(fileOf("aaaa"), time.Time{}, time.Now().Add(-time.Hour)))
	get("bbbb")
	get("cccc")
	if _, err := os.Stat(fileOf("aaaa")); err == nil || len(must(os.ReadDir(dir))) != 3 {
		t.Errorf("the folder holds %v, want the two newest files and the notes", must(os.ReadDir(dir)))
	}
	if _, err := OpenFolder(foreign, 0); err == nil {
		t.Error("a file was taken for a folder")
	}
}
