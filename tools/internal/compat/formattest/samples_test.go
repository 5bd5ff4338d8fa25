package formattest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/testload"
)

var freeze = flag.String("freeze", "", "keep today's samples in this new folder of testdata, such as v2")

const maxSampleBytes = 400_000

// samples is a folder of samples.
type samples string

// known is what the samples held when they were written.
type known struct {
	World      string
	ProtocolID uint64 `json:",string"`
	// Players are by name. Ada is in the vault, Bo in a clone, and Cy halfway across a border.
	Players  map[string]knownPlayer
	Tree     uint64 `json:",string"`
	Chest    uint64 `json:",string"`
	Entities int
	// Keyed counts the keyed entities, which release 0.1 did not have. If there are any, the guild Oaks rests.
	Keyed int
	// Placements counts the items of that outbox in the data folder. Release 0.1 had no outboxes.
	Placements int
	// LevelFiles counts the files of all levels. Release 0.1 had none.
	LevelFiles int
	Stored     storedWorld
	Recording  recorded
}

type knownPlayer struct {
	ID     string
	Entity uint64 `json:",string"`
}

func (s samples) path(name string) string { return filepath.Join(string(s), name) }

func (s samples) read(name string) []byte { return must(os.ReadFile(s.path(name))) }

func (s samples) known() known { return parse[known](s.read("known.json")) }

func (s samples) check(t *testing.T) {
	for name, check := range map[string]func(*testing.T, samples){
		"data folder": checkDataFolder, "backup": checkBackup, "recording": checkRecording, "world file": checkWorldFile,
		"handshake": checkHandshake, "packets": checkPackets, "inputs": checkInputs, "frames": checkFrames,
		"versions": checkNewerVersionsAreRefused,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, s)
		})
	}
}

func TestFrozenSamples(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	folders := must(filepath.Glob("testdata/v*"))
	if len(folders) == 0 {
		t.Fatal("testdata holds no samples")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), samples(folder).check)
	}
}

// Fresh samples are made on every run, so that the writer still works when a release needs it.
func TestTodaysSamples(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	s, folder := samples(t.TempDir()), filepath.Join("testdata", *freeze)
	if _, err := os.Stat(folder); *freeze != "" && err == nil {
		t.Fatalf("%s exists, and samples are written only once", folder)
	}
	s.write(t)
	t.Run("read", s.check)
	if *freeze == "" || t.Failed() {
		return
	}
	s.wantNothingOfThisMachine(t)
	if areas := fmt.Sprint(s.known().Stored.Areas); !strings.Contains(areas, "1 seats") || !strings.Contains(areas, "1 escrows") {
		t.Fatal("the areas settled their migration before they stopped, so the samples lack a seat or an escrow; run this again")
	}
	try(os.CopyFS(folder, os.DirFS(string(s))))
}

func try(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	try(err)
	return value
}

func parse[T any](data []byte) (value T) {
	try(json.Unmarshal(data, &value))
	return value
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// holdsEntities names the fields of bytes that hold encoded entities.
var holdsEntities = map[protoreflect.FullName]bool{
	"areamesh.internal.v1.Entry.entities": true, "areamesh.internal.v1.Entry.desk": true,
	"areamesh.internal.v1.Release.state": true, "areamesh.internal.v1.Character.resting": true,
}

// decodeWhole fails on a field that today's schema has lost, which decoding alone passes over.
func decodeWhole[M proto.Message](t *testing.T, data []byte, into M) M {
	t.Helper()
	err := proto.Unmarshal(data, into)
	if err == nil {
		err = protorange.Range(into.ProtoReflect(), func(at protopath.Values) error {
			last := at.Index(-1)
			if last.Step.Kind() == protopath.UnknownAccessStep {
				return fmt.Errorf("a field is no longer known: %v", at.Path)
			}
			if nested, ok := last.Value.Interface().([]byte); ok {
				field := last.Step.FieldDescriptor()
				if field == nil {
					field = at.Index(-2).Step.FieldDescriptor()
				}
				if holdsEntities[field.FullName()] {
					decodeWhole(t, nested, &pb.Entity{})
				}
			}
			return nil
		})
	}
	if err != nil {
		t.Fatalf("%T: %v", into, err)
	}
	return into
}
