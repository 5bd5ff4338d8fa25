package formattest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/entities"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const (
	source     samples = "testdata/source"
	schemasDir samples = "../../../../schemas"
)

func (s samples) save(name string, data []byte) { try(os.WriteFile(s.path(name), data, 0o600)) }

func (s samples) saveJSON(name string, value any) {
	s.save(name, append(must(json.MarshalIndent(value, "", " ")), '\n'))
}

func (s samples) write(t *testing.T) {
	try(os.CopyFS(string(s), os.DirFS(string(source))))
	for _, name := range []string{"netcode-handshake.json", "session.json", "inputs.json"} {
		s.save(name, schemasDir.read("vectors/"+name))
	}
	s.save("world.json", must(worldfile.Load(s.path("world.yaml"))).JSON())
	s.writeRequests(t)
	s.writeWorld(t)
	size := 0
	for _, file := range must(os.ReadDir(string(s))) {
		size += len(s.read(file.Name()))
	}
	if size > maxSampleBytes {
		t.Fatalf("the samples take %d bytes", size)
	}
}

// writeRequests sends the frames' requests over a link, in packets so small that most are split.
func (s samples) writeRequests(t *testing.T) {
	var packets []packet
	sender := link.New(link.Config{Message: func([]byte) {}})
	for _, f := range cases[frame](t, s, "websocket.json") {
		if f.Request == nil {
			continue
		}
		request := &schemas.Request{}
		try(protojson.Unmarshal(f.Request, request))
		message := &schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: request}}
		try(sender.Queue(must(proto.Marshal(message))))
		for sender.Unsent() > 0 {
			data, sequence := sender.Begin(0, nil, 40)
			packets = append(packets, packet{From: "client", Sequence: sequence, Hex: data})
		}
		packets[len(packets)-1].Messages = []json.RawMessage{must(protojson.Marshal(message))}
	}
	s.saveJSON("requests.json", map[string]any{"cases": packets})
}

func (s samples) writeWorld(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	server := must(natsd.Start(natsd.Options{DataDir: folder}))
	t.Cleanup(server.Close)
	var k known
	var committed store.Entry
	// Only the end of a test stops the gated router, which would go on writing.
	if !t.Run("play", func(t *testing.T) { k, committed = s.play(t, server.URL()) }) || k.World == "" {
		t.Fatal("the world was not played to the end")
	}
	nc := natstest.Connect(t, server.URL())
	stored := must(natsstore.Open(ctx, nc, k.World))
	// On a slow machine a sweep may have removed it before the hosts were gone.
	must(store.Update(ctx, stored.Migrations, committed.Key, func(store.Entry) ([]byte, error) { return committed.Value, nil }))

	image, report, err := backup.Take(ctx, nc, k.World)
	try(err)
	draft := must(backup.NewDraft(s.path("world.backup"), false))
	defer draft.Discard()
	must(draft.Save(image))
	k.Entities, k.Stored, k.Recording = report.Entities, describe(t, &stored.Store), sumUp(t, s.path("play.rec"))
	k.Keyed = report.Keyed
	k.LevelFiles = len(must(worldfile.Load(s.path("world.yaml"))).LevelFiles)
	k.Placements = len(must(outbox.Read(ctx, stored.Outbox, "placements", "")).Items)
	if k.Placements == 0 {
		t.Fatal("the outbox has no item for the tree")
	}
	s.saveJSON("known.json", k)

	// Heartbeats name the machine. They expire within seconds, so no later start would find them.
	try(must(must(jetstream.New(nc)).Stream(ctx, "KV_"+k.World+"_heartbeats")).Purge(ctx))
	nc.Close()
	server.Close()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	try(archive.AddFS(os.DirFS(folder)))
	try(archive.Close())
	s.save("data.zip", packed.Bytes())
}

// play also returns the record of the migration that it leaves unfinished.
func (s samples) play(t *testing.T, url string) (known, store.Entry) {
	ctx := t.Context()
	w := worldtest.Start(t, worldtest.Options{File: string(s.read("world.json")), Folder: os.DirFS(string(s)), Game: sampleGame(), NatsURL: url, Gated: true, Tweak: func(c *dev.Configs) {
		c.SceneRoom.Shards = 1
		c.SceneRoom.KeyedIdle = 100 * time.Millisecond
	}})
	stored := must(natsstore.Open(ctx, w.Console.Conn, w.Name))
	endRecording := s.record(t, w)
	ada, bo, cy := w.Join("Ada"), w.Join("Bo"), w.Join("Cy")
	cy.HeadFor(motion.Vec{X: 3})
	k := known{World: w.Name, ProtocolID: wire.ProtocolID, Players: map[string]knownPlayer{
		"Ada": {ada.ID, ada.EntityID}, "Bo": {bo.ID, bo.EntityID}, "Cy": {cy.ID, cy.EntityID},
	}}
	try(ada.Call(ctx, "entity_place", map[string]any{"entityType": "spruce-tree", "x": -8, "z": 3}, nil))
	w.Await(func() error {
		ids := map[string]uint64{}
		for _, e := range ada.Entities() {
			ids[e.Type] = e.ID
		}
		k.Tree = ids["spruce-tree"]
		k.Chest = ids["chest"]
		return worldtest.Unless(k.Tree != 0 && k.Chest != 0, "Ada sees %v", ids)
	})
	try(ada.SetTrait(ctx, k.Tree, "label", label))
	bo.AwaitRoom(must(bo.EnterRoom(ctx, client.Destination{Scene: "den", ByInvitation: true})))
	try(bo.Invite(ctx, ada.ID))
	ada.MustCall("sample_found", nil)
	w.Await(func() error {
		found, err := entities.Finder{Console: w.Console, Store: w.Store}.ByAddress(ctx, &pb.Address{Type: guildType, Key: guildKey})
		return worldtest.Unless(found.State == entities.Resting, "the guild is %v: %v", found, err)
	})
	ada.WalkTo(motion.Vec{X: -3, Z: -1})
	ada.LogOut()
	endRecording()
	w.Await(func() error {
		pending := must(stored.Migrations.List(ctx, ""))
		return worldtest.Unless(len(pending) == 0, "%d migrations are pending", len(pending))
	})

	try(w.Services("balancer")[0].Stop())
	held := w.Hold(cy.EntityID, migration.CauseBorder, gate.Committed)
	cy.HeadFor(motion.Vec{X: 8})
	w.AwaitGate(held)
	committed := must(stored.Migrations.List(ctx, ""))[0]
	// Given a second, the areas would settle it by themselves.
	hosts := w.Services("area-sim")
	try(worldtest.Together(len(hosts), func(i int) error { return hosts[i].Stop() }))
	return k, committed
}

// record returns once every area is taped. The function that it returns ends the recording.
func (s samples) record(t *testing.T, w *worldtest.World) func() {
	tapes := must(w.Console.Conn.SubscribeSync(bus.Subjects(w.Name).Tape("*")))
	defer func() { _ = tapes.Unsubscribe() }()
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	var captured bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := recording.Capture(ctx, w.Console, "plains", &captured)
		done <- err
	}()
	for taped := map[string]bool{}; len(taped) < 3; {
		if piece := decodeWhole(t, must(tapes.NextMsg(time.Minute)).Data, &pb.TapePiece{}); piece.Area != "" {
			taped[piece.Area] = true
		}
	}
	return func() {
		stop()
		try(worldtest.Receive(t, "the recorder's end", done))
		s.save("play.rec", captured.Bytes())
		header, records := readRecords(s.path("play.rec"))
		var file bytes.Buffer
		out := must(recording.NewWriter(&file, header))
		for _, record := range records {
			if record.Subject == "console.hosts" {
				list := decodeWhole(t, record.Data, &schemas.HostList{})
				for _, host := range list.Hosts {
					host.Address = "host.example"
				}
				record.Data = must(proto.Marshal(list))
			}
			try(out.Write(record))
		}
		try(out.Close())
		s.save("play.rec", file.Bytes())
	}
}

func (s samples) wantNothingOfThisMachine(t *testing.T) {
	contents := map[string][]byte{}
	for _, files := range []fs.FS{os.DirFS(string(s)), s.dataFolder()} {
		try(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				contents[path], err = fs.ReadFile(files, path)
			}
			return err
		}))
	}
	delete(contents, "data.zip")
	_, packed, _ := bytes.Cut(contents["world.backup"], []byte("\n"))
	unpacked := must(gzip.NewReader(bytes.NewReader(packed[1:])))
	unpacked.Multistream(false)
	contents["world.backup"], contents["play.rec"] = must(io.ReadAll(unpacked)), nil
	_, records := readRecords(s.path("play.rec"))
	for _, record := range records {
		contents["play.rec"] = append(contents["play.rec"], record.Data...)
	}
	// A short name would turn up by chance, so it is sought as Protocol Buffers and JSON would hold it.
	host := must(os.Hostname())
	for _, trace := range []string{string(rune(len(host))) + host, `"` + host + `"`, os.TempDir(), must(filepath.Abs("../../../..")), must(os.UserHomeDir())} {
		for name, data := range contents {
			if bytes.Contains(data, []byte(trace)) {
				t.Fatalf("%s holds %q", name, trace)
			}
		}
	}
}

func TestTheSourceUsesEveryKeyOfTheWorldFile(t *testing.T) {
	type object = map[string]any
	schema := parse[object](schemasDir.read("world.schema.json"))
	definitions := schema["$defs"].(object)
	used := map[string]bool{}
	var walk func(definition string, rule, value any)
	walk = func(definition string, node, value any) {
		rule, _ := node.(object)
		if rule == nil {
			return
		}
		if ref, ok := rule["$ref"].(string); ok {
			name := strings.TrimPrefix(ref, "#/$defs/")
			walk(name, definitions[name], value)
		}
		choices, _ := rule["oneOf"].([]any)
		more, _ := rule["anyOf"].([]any)
		for _, choice := range append(slices.Concat(choices, more), rule["then"]) {
			walk(definition, choice, value)
		}
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(definition, rule["items"], item)
			}
		case object:
			properties, _ := rule["properties"].(object)
			for key, item := range value {
				if properties[key] != nil {
					used[definition+"."+key] = true
					walk(definition, properties[key], item)
				} else {
					walk(definition, rule["additionalProperties"], item)
				}
			}
		}
	}
	var file object
	try(yaml.Unmarshal(source.read("world.yaml"), &file))
	definitions["world"] = schema
	walk("world", schema, file)
	for name, definition := range definitions {
		properties, _ := definition.(object)["properties"].(object)
		for key := range properties {
			if !used[name+"."+key] {
				t.Errorf("%s lacks the key %s of a %s", source.path("world.yaml"), key, name)
			}
		}
	}
}
