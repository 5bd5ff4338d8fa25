package wsproto

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Batch is what the gateway sends at one time: encoded ServerMessages, then perhaps a snapshot's body.
type Batch struct {
	Messages [][]byte
	Snapshot []byte
	// Known is a manifest that the client has from its last gateway. It is not sent.
	Known *schemas.Manifest
}

// Encoder turns one connection's batches into frames.
type Encoder struct {
	// Binary passes snapshots on as they are.
	Binary bool

	// A welcome and its manifest wait for the first scene, which the welcome describes.
	welcome  *schemas.Welcome
	manifest []byte
	follower
}

type object map[string]any

// encode cannot fail: numbers are finite, and value vouches for raw JSON.
func encode(o object) []byte {
	text, _ := json.Marshal(o)
	return text
}

func value(data []byte) json.RawMessage {
	if !json.Valid(data) {
		return nil
	}
	return data
}

// storedValue is value for what may have been stored before clients could see it, or by an earlier
// release. Only such a value can hold an integer that JavaScript would round.
func storedValue(data []byte) json.RawMessage { return value(jsonvalue.QuoteInexact(data)) }

func id(entity uint64) string { return strconv.FormatUint(entity, 10) }

// Farewell is the frame that ends a connection.
func Farewell(why *refusal.Error) []byte {
	return encode(object{"type": "disconnect", "reason": why.Code, "message": why.Message})
}

// Encode calls write for each frame of a batch. A frame is valid only during the call.
func (e *Encoder) Encode(batch Batch, write func(binary bool, frame []byte)) error {
	var header wire.Header
	var own motion.State
	var entries []byte
	if batch.Snapshot != nil {
		var err error
		entries, err = wire.ReadHeader(batch.Snapshot, &header, &own)
		if err != nil {
			return err
		}
		e.tick = header.Tick
	}
	if batch.Known != nil {
		e.noteSolidTypes(batch.Known)
	}
	for _, data := range batch.Messages {
		message := &schemas.ServerMessage{}
		if err := proto.Unmarshal(data, message); err != nil {
			return err
		}
		if frame := e.message(message); frame != nil {
			write(false, encode(frame))
		}
		if e.manifest != nil && e.welcome == nil {
			write(false, e.manifest)
			e.manifest = nil
		}
	}
	switch {
	case batch.Snapshot == nil:
	case e.Binary:
		write(true, batch.Snapshot)
	default:
		frame, err := e.snapshot(header, own, entries)
		if err != nil {
			return err
		}
		write(false, frame)
	}
	return nil
}

// message returns nil for one that has no frame of its own.
func (e *Encoder) message(message *schemas.ServerMessage) object {
	switch m := message.Kind.(type) {
	case *schemas.ServerMessage_Welcome:
		e.welcome = m.Welcome
		e.self = m.Welcome.Entity
	case *schemas.ServerMessage_Manifest:
		frame := fieldsOf(protoJSON(m.Manifest))
		frame["type"] = "manifest"
		e.manifest = encode(frame)
		e.noteSolidTypes(m.Manifest)
	case *schemas.ServerMessage_Scene:
		return e.scene(m.Scene)
	case *schemas.ServerMessage_Enter:
		return e.enter(m.Enter)
	case *schemas.ServerMessage_Leave:
		e.forget(m.Leave.Entity)
		return object{"type": "entity_leave", "entityId": id(m.Leave.Entity)}
	case *schemas.ServerMessage_Trait:
		return object{"type": "entity_trait_sync", "entityId": id(m.Trait.Entity), "traitName": m.Trait.Name, "traitData": storedValue(m.Trait.Value)}
	case *schemas.ServerMessage_Record:
		return record(m.Record)
	case *schemas.ServerMessage_Response:
		return response(m.Response)
	case *schemas.ServerMessage_Event:
		return event(m.Event)
	case *schemas.ServerMessage_AreaMap:
		return areaMap(m.AreaMap)
	case *schemas.ServerMessage_AreaChanged:
		return object{"type": "area_changed", "area": m.AreaChanged.Name, "areaId": m.AreaChanged.Area, "physics": !m.AreaChanged.NoPhysics}
	case *schemas.ServerMessage_AreaOffline:
		return object{"type": "area_offline", "area": m.AreaOffline.Name, "areaId": m.AreaOffline.Area}
	case *schemas.ServerMessage_Held:
		return object{"type": "held", "area": m.Held.Name, "areaId": m.Held.Area, "reason": m.Held.Reason, "message": m.Held.Message}
	case *schemas.ServerMessage_Withheld:
		why := m.Withheld
		return object{"type": "withheld", "entityType": why.Type, "key": why.Key, "reason": why.Reason, "message": why.Message}
	case *schemas.ServerMessage_MoveOffer:
		return object{"type": "move_offer", "token": m.MoveOffer.Token, "websocketUrl": m.MoveOffer.WebsocketUrl}
	case *schemas.ServerMessage_MoveCancelled:
		return object{"type": "move_cancelled"}
	case *schemas.ServerMessage_HandedOver:
		return object{"type": "handed_over"}
	case *schemas.ServerMessage_TakenOver:
		return object{"type": "taken_over"}
	case *schemas.ServerMessage_Disconnect:
		return fieldsOf(Farewell(&refusal.Error{Code: m.Disconnect.Reason, Message: m.Disconnect.Message}))
	}
	return nil
}

func protoJSON(m proto.Message) json.RawMessage {
	text, _ := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m)
	return text
}

// fieldsOf is empty unless data is a JSON object.
func fieldsOf(data []byte) object {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal(data, &raw)
	fields := object{}
	for name, field := range raw {
		fields[name] = field
	}
	return fields
}

func (e *Encoder) scene(s *schemas.SceneChanged) object {
	e.tickRate = int(s.TickRate)
	frame := object{
		"type": "scene_changed", "scene": s.Scene, "room": s.Room, "visit": s.Visit,
		"tickRate": s.TickRate, "sendRate": s.SendRate, "viewDistance": s.ViewDistance,
	}
	// A client that is moving from another gateway has it already.
	if s.Geometry != nil {
		frame["geometry"] = geometry(s.Geometry)
	}
	if w := e.welcome; w != nil {
		maps.Copy(frame, object{
			"type": "welcome", "version": w.Version, "playerId": w.Player, "entityId": id(w.Entity),
			"requestRate": w.RequestRate, "requestBurst": w.RequestBurst,
		})
		e.welcome = nil
	}
	return frame
}

// geometry spells digests in hex, as the addresses of their files do.
func geometry(g *schemas.Geometry) object {
	fields := fieldsOf(protoJSON(g))
	fields["level"] = hex.EncodeToString(g.GetLevel())
	fields["digest"] = hex.EncodeToString(g.GetDigest())
	return fields
}

func (e *Encoder) enter(m *schemas.EntityEnter) object {
	frame := object{"type": "entity_enter", "entityId": id(m.Entity), "entityType": m.Type, "player": m.Player}
	if m.Owner != "" {
		frame["ownerId"] = m.Owner
	}
	if m.Key != "" {
		frame["key"] = m.Key
	}
	if e.Binary {
		frame["slot"] = m.Slot
	}
	track, err := wire.ReadTrack(m.Track)
	if len(m.Track) == 0 || err != nil {
		return frame
	}
	at := track.State(float64(e.tick), e.tickRate)
	frame["x"] = rounded(at.Position.X)
	frame["y"] = rounded(at.Position.Y)
	frame["z"] = rounded(at.Position.Z)
	frame["yaw"] = rounded(at.Yaw)
	if e.solidTypes[m.Type] {
		frame["open"] = isOpen(at)
	}
	if e.Binary {
		frame["track"] = m.Track
	} else {
		e.follow(m, track)
	}
	return frame
}

func record(m *schemas.RecordSync) object {
	rows := object{}
	for _, row := range m.Record.GetRows() {
		rows[row.Key] = storedValue(row.Value)
	}
	return object{
		"type": "entity_record_sync", "entityId": id(m.Entity), "recordName": m.Record.GetName(),
		"whole": m.Record.GetWhole(), "rows": rows, "removed": append([]string{}, m.Record.GetRemoved()...),
	}
}

func response(m *schemas.Response) object {
	frame := object{"type": "response", "requestId": m.Id, "success": m.Error == ""}
	if digits, isNumber := strings.CutPrefix(m.Id, wire.NumericIDPrefix); isNumber {
		frame["requestId"] = value([]byte(digits))
	} else if strings.HasPrefix(m.Id, unaskedPrefix) {
		return nil
	}
	if m.Error != "" {
		frame["error"] = m.Error
		frame["message"] = m.Message
	}
	if m.Room != "" {
		frame["room"] = m.Room
	}
	if len(m.Data) > 0 {
		frame["data"] = storedValue(m.Data)
	}
	if entity, named := fieldsOf(m.Data)["entityId"]; named {
		frame["entityId"] = entity
	}
	return frame
}

func event(m *schemas.GameEvent) object {
	if hasOwnFrame(m.Name) {
		if frame := fieldsOf(m.Data); len(frame) > 0 {
			frame["type"] = m.Name
			return frame
		}
	}
	frame := object{"type": "event", "name": m.Name, "data": value(m.Data)}
	if m.Entity != 0 {
		frame["entityId"] = id(m.Entity)
	}
	if m.EntityKey != "" {
		frame["entityType"] = m.EntityType
		frame["key"] = m.EntityKey
	}
	return frame
}

func areaMap(m *schemas.AreaMap) object {
	areas := []object{}
	for _, a := range m.Areas {
		areas = append(areas, object{"id": a.Id, "name": a.Name, "host": a.Host, "min": protoJSON(a.Box.GetMin()), "max": protoJSON(a.Box.GetMax())})
	}
	return object{"type": "area_map", "areas": areas}
}
