package watch

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/schemas"
)

func encode(m proto.Message) []byte {
	data, _ := proto.Marshal(m)
	return data
}

func TestPayloadsAreDecodedWithoutSecrets(t *testing.T) {
	connection := &pb.Connection{Gateway: "g", Claims: []byte(`"s3cret"`)}
	character := encode(&pb.Entity{Id: 7, Player: &pb.Player{Connection: connection}, Traits: []*schemas.Trait{{Name: "coins", Value: []byte("5")}}})
	for _, c := range []struct {
		subject string
		data    []byte
		want    string
	}{
		{"event.session", encode(&schemas.SessionEvent{Kind: "login"}), `"type":"SessionEvent","message":{"kind":"login"}`},
		{"event.migration", encode(&schemas.MigrationEvent{FreezeMs: math.NaN()}), `"freeze_ms":"NaN"`},
		{"svc.token.g", encode(&pb.TokenRequest{Presence: &pb.Presence{Connection: connection}}), `"claims":"(hidden)"`},
		{"journal.a", []byte("s3cret"), "not a whole Entry"},
		{"svc.router.migrate", encode(&pb.Migration{Sources: []*pb.Source{{Release: &pb.Release{State: [][]byte{character}}}}}), `{"name":"coins","value":5}`},
		{"journal.keyed.Z3VpbGQ.b2Frcw", shelf.Wrap(encode(&pb.Entity{Type: "guild", Keyed: &pb.Keyed{Key: "oaks"}})), `{"keyed":{"key":"oaks"},"type":"guild"}`},
		{"journal.keyed.Z3VpbGQ.b2Frcw", nil, `{"blank":true}`},
		{"journal.keyed.Z3VpbGQ.b2Frcw", []byte("s3cret"), "not a whole Entity"},
		{"journal.keyed", []byte("s3cret"), "not a whole Entry"},
		{"svc.area.a", encode(&pb.HolderCall{Kind: &pb.HolderCall_Invoke{Invoke: &pb.Invoke{Account: &pb.AccountCall{Login: connection}}}}), `"claims":"(hidden)"`},
		{"console.apply", encode(&schemas.WorldFile{Text: []byte(`"s3cret"`)}), `"text":"(8 bytes)"`},
		{"console.status", encode(&pb.Token{Token: []byte("s3cret")}), `"unknown_fields":"(8 bytes)"`},
		{"event.session", []byte("\xffs3cret"), "not a whole SessionEvent"},
		{"other.thing", []byte("s3cret"), "no message is known"},
	} {
		text, err := json.Marshal(Decode(c.subject, c.data))
		if err != nil || !strings.Contains(string(text), c.want) || strings.Contains(string(text), "s3cret") {
			t.Errorf("%s gave %s and error %v, want %s", c.subject, text, err, c.want)
		}
	}
}

func TestEverySubjectOfTheBusHasAMessage(t *testing.T) {
	for method, call := range reflect.ValueOf(bus.Subjects("w")).Methods() {
		// These two take the rest of the subject.
		if method.Name == "Console" || method.Name == "Event" {
			continue
		}
		var args []reflect.Value
		for in := range call.Type().Ins() {
			args = append(args, reflect.Zero(in))
		}
		subject := call.Call(args)[0].String()
		// Probes and their notes are kept from tools.
		if strings.HasPrefix(subject, "_HOST.") {
			continue
		}
		if payloadOf(strings.TrimPrefix(subject, "w.v1.")) == nil {
			t.Errorf("payloads lacks %s, the subject of %s", subject, method.Name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(&schemas.GameEvent{Data: []byte(strings.Repeat("[", 10000) + strings.Repeat("]", 10000)), Priority: 9}))
	f.Add(encode(&pb.Heartbeat{Counters: map[string]uint64{"a": 1}, Cpu: math.Inf(1)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		for subject := range payloads {
			if _, err := json.Marshal(Decode(subject, data)); err != nil {
				t.Errorf("%s: %v", subject, err)
			}
		}
	})
}
