// Package clientcore is a client without its socket: one connection's copy of the world, with
// prediction of the player and interpolation of everyone else. Time is passed in.
package clientcore

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// sendRate is how many packets a second a client sends, at most.
const sendRate = 30

// Snapshot describes a snapshot that has been applied.
type Snapshot struct {
	Tick uint64
	// LastInput is the sequence of the last input that the server has applied.
	LastInput uint64
	// Motion is the player's exact state after that input.
	Motion motion.State
	// Handoff is set on the first snapshot from a new area, and Gap is the time since the one before.
	Handoff bool
	Gap     time.Duration
	// Corrected is set if the server contradicted the prediction.
	Corrected bool
	// InputDelays has, for each input that is acknowledged now, the time since its first sending.
	InputDelays []time.Duration
}

// Replica is one connection's state.
type Replica struct {
	// OnMessage and OnSnapshot are called once the replica has applied their argument.
	OnMessage  func(*schemas.ServerMessage)
	OnSnapshot func(Snapshot)
	// OnReady is called once for each scene, when the player's surroundings are there.
	OnReady func()
	// Step replaces motion.Step.
	Step motion.StepFunc
	// Blind acknowledges entities and events without decoding them, for a bot that must be cheap.
	Blind bool

	Link     *link.Endpoint
	Welcome  *schemas.Welcome
	Manifest *schemas.Manifest
	Scene    *schemas.SceneChanged
	Map      *schemas.AreaMap
	Area     *schemas.AreaChanged
	Geometry *motion.Geometry

	Entities map[uint64]*Entity
	slots    map[uint32]*Entity
	tracks   wire.Tracks
	solids   solids

	predictor
	timeline
	loading
	moving
	// heir gets the messages of the link that this replica made. That is itself, unless another has switched to the link.
	heir     *Replica
	now      time.Duration
	failure  error
	arrivals uint8
	// header is the newest snapshot's.
	header     wire.Header
	snapshotAt time.Duration
	sendAt     time.Duration
	packet     []byte
	// hurry is set while a new message waits for its first packet.
	hurry bool
}

// New returns a replica that fetches no files, and so cannot enter a scene with a level.
func New() *Replica { return NewWithFiles(nil) }

// NewWithFiles returns a replica whose first packet says hello. With files, that says too that the client can move
// to another gateway, so the owner must follow Move.
func NewWithFiles(files Files) *Replica {
	if files == nil {
		return newReplica(nil, &schemas.Hello{LowestVersion: wire.FirstVersion, HighestVersion: wire.FilesVersion - 1, KeepWatched: true})
	}
	return newReplica(files, fullHello())
}

func fullHello() *schemas.Hello {
	return &schemas.Hello{LowestVersion: wire.FirstVersion, HighestVersion: wire.Version, KeepWatched: true, CanMove: true}
}

func newReplica(files Files, hello *schemas.Hello) *Replica {
	r := &Replica{Entities: map[uint64]*Entity{}, slots: map[uint32]*Entity{}}
	r.files = files
	r.heir = r
	r.Link = link.New(link.Config{MaxMessage: wire.MaxServerMessage, MaxBacklog: 4 << 20, Message: func(data []byte) { r.heir.receiveMessage(data) }})
	r.next = 1
	_ = r.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Hello{Hello: hello}})
	return r
}

// Send queues a reliable message, which the next Advance sends.
func (r *Replica) Send(message *schemas.ClientMessage) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	r.hurry = true
	return r.Link.Queue(data)
}

// Receive takes a packet from the server. After an error the replica cannot be trusted.
func (r *Replica) Receive(now time.Duration, packet []byte) error {
	r.now = now
	sequence, body, err := r.Link.Receive(now, packet)
	if err == nil && len(body) > 0 {
		err = r.takeSnapshot(sequence, body)
	}
	r.predictWithNewSolids()
	return errors.Join(err, r.failure)
}

// aboutOthers has a bit for the number of each field of ServerMessage that a blind replica skips.
var aboutOthers = func() (bits uint64) {
	for _, name := range []protoreflect.Name{"enter", "leave", "trait", "record", "event"} {
		bits |= 1 << packedpb.Number(&schemas.ServerMessage{}, name)
	}
	return bits
}()

func (r *Replica) receiveMessage(data []byte) {
	if field, _, _ := protowire.ConsumeTag(data); r.Blind && field > 0 && aboutOthers>>field&1 != 0 {
		return
	}
	message := &schemas.ServerMessage{}
	if err := proto.Unmarshal(data, message); err != nil {
		r.failure = fmt.Errorf("a message from the server: %w", err)
		return
	}
	r.takeMessage(message)
}

func (r *Replica) deliver(message *schemas.ServerMessage) {
	if r.takeMoveMessage(message) {
		return
	}
	if err := r.apply(message); err != nil {
		r.failure = fmt.Errorf("a message from the server: %w", err)
	} else if r.OnMessage != nil {
		r.OnMessage(message)
	}
}

func (r *Replica) apply(message *schemas.ServerMessage) error {
	switch m := message.Kind.(type) {
	case *schemas.ServerMessage_Welcome:
		r.Welcome = m.Welcome
	case *schemas.ServerMessage_Manifest:
		r.Manifest = m.Manifest
		r.adoptSolidTypes()
	case *schemas.ServerMessage_Scene:
		if m.Scene.TickRate == 0 || m.Scene.TickRate > 1000 || m.Scene.SendRate == 0 {
			return errors.New("the scene's rates are impossible")
		}
		r.Scene = m.Scene
		r.Map = nil
		r.Area = nil
		r.predictor = predictor{next: r.next, ticksUntilSend: r.ticksUntilSend}
		r.timeline = timeline{}
	case *schemas.ServerMessage_AreaMap:
		r.Map = m.AreaMap
	case *schemas.ServerMessage_AreaChanged:
		r.Area = m.AreaChanged
	case *schemas.ServerMessage_Enter:
		return r.enter(m.Enter)
	case *schemas.ServerMessage_Leave:
		return r.leave(m.Leave.Entity)
	case *schemas.ServerMessage_Trait:
		return r.edit(m.Trait.Entity, func(e *Entity) { e.Traits[m.Trait.Name] = m.Trait.Value })
	case *schemas.ServerMessage_Record:
		return r.edit(m.Record.Entity, func(e *Entity) { e.applyRecord(m.Record.Record) })
	}
	return nil
}

func (r *Replica) receiveSnapshot(sequence uint64, body []byte) error {
	var header wire.Header
	var own motion.State
	entries, err := wire.ReadHeader(body, &header, &own)
	if err != nil {
		return err
	}
	// A snapshot can overtake the news of its scene. It then has no entries.
	if r.Scene == nil || header.Visit != uint8(r.Scene.Visit) {
		return nil
	}
	r.header = header
	// The old gateway has sent this tick already. Its entries count all the same, since later ones build on them.
	r.catchingUp = r.catchingUp && header.Tick <= r.Tick
	if !r.catchingUp {
		r.observe(r.now, header.Tick, r.Scene)
	}
	if r.Blind {
		entries = nil
	}
	err = r.tracks.Read(entries, sequence, header.Tick, int(r.Scene.TickRate), func(slot uint32, track wire.Track) {
		if e := r.slots[slot]; e != nil {
			r.follow(e, track)
		}
	})
	if err != nil || r.catchingUp {
		return err
	}
	r.applyHeader(header, own)
	return nil
}

func (r *Replica) applyHeader(header wire.Header, own motion.State) {
	snapshot := Snapshot{Tick: header.Tick, LastInput: header.LastInput, Motion: own}
	if r.snapshotAt != 0 {
		snapshot.Handoff = header.Arrivals != r.arrivals
		snapshot.Gap = r.now - r.snapshotAt
	}
	r.arrivals = header.Arrivals
	r.snapshotAt = r.now
	r.reconcile(header, own, &snapshot)
	if r.OnSnapshot != nil {
		r.OnSnapshot(snapshot)
	}
}

// Playing reports whether the player's state in the present scene is known, and their surroundings have come.
func (r *Replica) Playing() bool { return r.started && r.Ready() }

// Advance runs the ticks that are due, asking for each one's input, and sends a packet if one is due.
// The packet is valid only during the call. It returns when to call it next.
func (r *Replica) Advance(now time.Duration, input func() motion.Input, send func([]byte)) (next time.Duration) {
	r.now = now
	if r.arrival != nil || r.hasLevel {
		r.followFiles()
	}
	if !r.started {
		r.sendIfDue(send)
		return r.sendAt
	}
	r.runTicks(input)
	if r.ticksUntilSend <= 0 {
		r.ticksUntilSend = (int(r.Scene.TickRate) + sendRate - 1) / sendRate
		r.sendPacket(send)
	} else if r.hurry {
		r.sendPacket(send)
	}
	return r.tickAt
}

// SendAt returns when Advance will next send, for a caller that need not be woken for every tick.
func (r *Replica) SendAt() time.Duration {
	if !r.started {
		return r.sendAt
	}
	return r.tickAt + time.Duration(r.ticksUntilSend-1)*r.pace()
}

// sendIfDue paces the packets of a connection that has no inputs.
func (r *Replica) sendIfDue(send func([]byte)) {
	if r.now >= r.sendAt || r.hurry {
		r.sendAt = r.now + time.Second/sendRate
		r.sendPacket(send)
	}
}

func (r *Replica) sendPacket(send func([]byte)) {
	r.hurry = false
	var body []byte
	if r.started && len(r.pending) > 0 {
		body = r.encodeInputs()
	}
	r.packet, _ = r.Link.Begin(r.now, r.packet[:0], netcode.MaxPayload-link.MaxHeader-len(body))
	r.packet = append(r.packet, body...)
	send(r.packet)
}
