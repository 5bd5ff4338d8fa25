// Package wsproto translates between the WebSocket's JSON and the messages that the gateway uses
// for every client. docs/websocket.md lists the frames. It does no I/O.
package wsproto

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// unaskedPrefix starts the ids given to requests that came without one. Their answers are dropped.
const unaskedPrefix = "\x00"

// Frame is what a client sent. At most one of Refusal, Hello, Pong, Switched, Request and Sequence is set.
type Frame struct {
	Size      int
	RequestID string
	Refusal   *refusal.Error
	Hello     *Hello
	// Pong is the frame that answers a ping.
	Pong     []byte
	Switched bool
	Request  *schemas.Request
	// Sequence, Visit and Input make an input.
	Sequence uint64
	Visit    *uint8
	Input    motion.Input
}

// Hello opens a connection.
type Hello struct {
	Token  []byte
	Binary bool
	// Message is the part that a UDP client sends too.
	Message *schemas.Hello
}

// fields is the union of the fields of all that a client may send.
type fields struct {
	// The two ids may be strings or numbers.
	RequestID, EntityID json.RawMessage

	Type                 string
	Token, Snapshots     string
	KeepWatched, CanMove bool
	Data, TraitData      json.RawMessage

	LowestVersion, HighestVersion uint32

	Sequence                             uint64
	Visit                                *uint8
	Forward, Right, Yaw, Pitch, ViewTick float64
	Jump, Sprint, Crouch, Fire           bool
	Buttons                              uint32

	Name, TraitName string

	Scene, Room, Action, PlayerID string
	Key                           string
	AnyRoom, ByInvitation         bool
}

func invalid(format string, args ...any) *refusal.Error {
	return refusal.New(refusal.Invalid, format, args...)
}

// Decode reads a text frame.
func Decode(text []byte) Frame {
	frame := Frame{Size: len(text)}
	text = jsonvalue.TrimMark(text)
	var f fields
	frame.Refusal = f.read(text)
	if frame.Refusal != nil {
		// A refusal names its request whenever that much can be read.
		var named struct{ RequestID json.RawMessage }
		_ = json.Unmarshal(text, &named)
		f.RequestID = named.RequestID
	}
	var refused *refusal.Error
	frame.RequestID, refused = requestID(f.RequestID)
	frame.Refusal = cmp.Or(frame.Refusal, refused)
	if frame.Refusal == nil {
		frame.Refusal = f.fill(&frame, text)
	}
	return frame
}

func (f *fields) read(text []byte) *refusal.Error {
	if len(text) > wire.MaxClientMessage {
		return wire.ErrTooLarge
	}
	if refused := wire.CheckJSON(text); refused != nil {
		return refused
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return invalid("a frame is a JSON object with a type")
	}
	if err := jsonvalue.Decode(text, f); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// readID reads an id that is a string, or a whole number that no language can have rounded.
// One that is absent or null is empty.
func readID(raw json.RawMessage) (id string, isNumber, ok bool) {
	if len(raw) == 0 || json.Unmarshal(raw, &id) == nil {
		return id, false, true
	}
	id, ok = jsonvalue.SafeInteger(raw)
	return id, true, ok
}

func requestID(raw json.RawMessage) (string, *refusal.Error) {
	id, isNumber, ok := readID(raw)
	switch {
	case !ok:
		return "", invalid("requestId must be a string, or a whole number below 2^53")
	case isNumber:
		return wire.NumericIDPrefix + id, nil
	case strings.HasPrefix(id, unaskedPrefix):
		return "", invalid("requestId starts with a NUL")
	}
	return id, nil
}

// entity returns 0 if the frame names none.
func (f *fields) entity() (entity uint64, ok bool) {
	id, _, ok := readID(f.EntityID)
	if !ok || id == "" {
		return 0, ok
	}
	entity, err := strconv.ParseUint(id, 10, 64)
	return entity, err == nil
}

func (f *fields) fill(frame *Frame, text []byte) (refused *refusal.Error) {
	switch f.Type {
	case "input":
		return f.fillInput(frame)
	case "ping":
		frame.Pong = encode(object{"type": "pong", "data": value(f.Data)})
	case "switched":
		frame.Switched = true
	case "hello":
		token, err := base64.StdEncoding.DecodeString(f.Token)
		if err != nil || len(token) == 0 {
			return refusal.New(refusal.Unauthorized, "token is not one that a login gave")
		} else if f.Snapshots != "" && f.Snapshots != "json" && f.Snapshots != "binary" {
			return invalid(`snapshots must be "json" or "binary"`)
		}
		frame.Hello = &Hello{Token: token, Binary: f.Snapshots == "binary", Message: f.hello()}
	default:
		request := &schemas.Request{Id: frame.RequestID}
		refused = f.fillRequest(request, text)
		if refused == nil {
			frame.Request = request
		}
	}
	return refused
}

// hello fills in the versions that a client leaves out. One that states none speaks the first.
func (f *fields) hello() *schemas.Hello {
	lowest := cmp.Or(f.LowestVersion, wire.FirstVersion)
	return &schemas.Hello{LowestVersion: lowest, HighestVersion: cmp.Or(f.HighestVersion, lowest), KeepWatched: f.KeepWatched, CanMove: f.CanMove}
}

func (f *fields) fillInput(frame *Frame) *refusal.Error {
	var data []byte
	if len(f.Data) > 0 && json.Unmarshal(f.Data, &data) != nil {
		return invalid("an input's data must be a string in base64")
	}
	if f.Sequence == 0 || f.Sequence >= wire.MaxSequence {
		return invalid("an input needs a sequence, from 1 and below 2^53")
	}
	input, err := motion.Input{
		Forward: f.Forward, Right: f.Right, Yaw: f.Yaw, Pitch: f.Pitch, ViewTick: f.ViewTick,
		Jump: f.Jump, Sprint: f.Sprint, Crouch: f.Crouch, Fire: f.Fire, Buttons: f.Buttons, Data: string(data),
	}.Normalize()
	if err != nil {
		return invalid("%v", err)
	}
	frame.Sequence = f.Sequence
	frame.Visit = f.Visit
	frame.Input = input
	return nil
}

func (f *fields) fillRequest(r *schemas.Request, text []byte) *refusal.Error {
	entity, ok := f.entity()
	needed := f.Type == removeFrame || f.Type == "entity_trait_update"
	if !ok || needed && entity == 0 {
		return invalid("entityId must be an entity's id, as a string or a whole number below 2^53")
	}
	call := func(name string, data []byte) {
		r.Kind = &schemas.Request_Call_{Call: &schemas.Request_Call{Name: name, Data: data, Entity: entity}}
	}
	switch f.Type {
	case "rpc":
		call(f.Name, f.Data)
	case removeFrame:
		call(f.Type, nil)
	case placeFrame:
		arguments, refused := argumentsOf(text)
		if refused != nil {
			return refused
		}
		call(f.Type, arguments)
	case "entity_trait_update":
		if len(f.TraitData) == 0 {
			return invalid("entity_trait_update needs traitData")
		}
		r.Kind = &schemas.Request_TraitUpdate_{TraitUpdate: &schemas.Request_TraitUpdate{Entity: entity, Name: f.TraitName, Value: f.TraitData}}
	default:
		return f.fillRoomRequest(r)
	}
	return nil
}

func (f *fields) fillRoomRequest(r *schemas.Request) *refusal.Error {
	switch f.Type {
	case "room_enter":
		enter := &schemas.Request_RoomEnter{Scene: f.Scene, Room: f.Room, Key: f.Key, AnyRoom: f.AnyRoom, ByInvitation: f.ByInvitation}
		r.Kind = &schemas.Request_RoomEnter_{RoomEnter: enter}
	case "room_leave":
		r.Kind = &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}
	case "room_list":
		r.Kind = &schemas.Request_RoomList_{RoomList: &schemas.Request_RoomList{Scene: f.Scene}}
	case "room_action":
		kind := schemas.Request_RoomAction_Kind_value[strings.ToUpper(f.Action)]
		if kind == 0 {
			return invalid(`action must be "invite", "expel" or "close"`)
		}
		r.Kind = &schemas.Request_RoomAction_{RoomAction: &schemas.Request_RoomAction{Kind: schemas.Request_RoomAction_Kind(kind), Player: f.PlayerID}}
	case "scene_loaded":
		if r.Id == "" {
			r.Id = unaskedPrefix + rand.Text()
		}
		r.Kind = &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: f.Room}}
	default:
		return invalid("there is no frame of type %.64q", f.Type)
	}
	return nil
}
