package wsproto

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

func TestAnInputIsReadAsOtherLanguagesWriteIt(t *testing.T) {
	for _, text := range []string{
		`{"type": "input", "sequence": 1000.0, "visit": 1.0, "buttons": 4.0}`,
		`{"type": "input", "sequence": 1e3, "visit": 1, "buttons": 4}`,
		"\ufeff" + `{"Type": "input", "Sequence": 1000, "Visit": 1, "Buttons": 4, "Data": null, "EntityId": null, "RequestId": null}`,
	} {
		if f := Decode([]byte(text)); f.Refusal != nil || f.Sequence != 1000 || *f.Visit != 1 || f.Input.Buttons != 4 {
			t.Errorf("%s: got %+v", text, f)
		}
	}
}

func TestAFramesRefusalNamesItsFieldAndRequest(t *testing.T) {
	for fields, want := range map[string]string{
		`"type": "input", "sequence": 1, "visit": 256`:          "visit must be a whole number from 0 to 255",
		`"type": "input", "sequence": 1.5`:                      "sequence must be a whole number",
		`"type": "entity_place", "x": 1e999`:                    "a number in the frame is too large",
		`"type": "room_enter", "anyRoom": 1`:                    "anyRoom must be true or false",
		`"type": "entity_remove", "entityId": 1.5`:              "entityId must be an entity's id",
		`"type": "entity_remove", "entityId": 0`:                "entityId must be an entity's id",
		`"type": "rpc", "entityId": 12345678901234568`:          "entityId must be an entity's id",
		`"type": "entity_trait_update", "entityId": "7", "x":1`: "entity_trait_update needs traitData",
	} {
		f := Decode([]byte(`{` + fields + `, "requestId": "r"}`))
		if f.Refusal == nil || !strings.HasPrefix(f.Refusal.Message, want) || f.RequestID != "r" {
			t.Errorf("%s: got %v for request %q, want %s", fields, f.Refusal, f.RequestID, want)
		}
	}
}

func TestAShorthandFramePassesItsFieldsToTheGame(t *testing.T) {
	f := Decode([]byte(`{"Type": "entity_place", "requestId": "r", "x": 1.0, "y": null, "colour": "red"}`))
	if call := f.Request.GetCall(); call.GetName() != "entity_place" || string(call.GetData()) != `{"colour":"red","x":1}` {
		t.Errorf("got %+v", f)
	}
}

func encodeMessage(t *testing.T, message *schemas.ServerMessage) (frames string) {
	data, err := proto.Marshal(message)
	if err == nil {
		err = new(Encoder).Encode(Batch{Messages: [][]byte{data}}, func(_ bool, frame []byte) { frames += string(frame) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return frames
}

func TestIdsMayBeNumbers(t *testing.T) {
	f := Decode([]byte(`{"type": "rpc", "name": "open", "requestId": 3.0, "entityId": 7.0}`))
	if f.Request.GetCall().GetEntity() != 7 {
		t.Fatalf("got %+v", f)
	}
	answer := encodeMessage(t, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: &schemas.Response{Id: f.Request.Id}}})
	if answer != `{"requestId":3,"success":true,"type":"response"}` {
		t.Errorf("the answer is %s", answer)
	}
}

func TestAStoredIntegerThatJavaScriptWouldRoundIsSentAsAString(t *testing.T) {
	sync := &schemas.TraitSync{Entity: 7, Name: "seed", Value: []byte(`[1,12345678901234567]`)}
	if frame := encodeMessage(t, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: sync}}); !strings.Contains(frame, `[1,"12345678901234567"]`) {
		t.Errorf("got %s", frame)
	}
}
