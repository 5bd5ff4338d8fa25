package area

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/shard"
	"github.com/areamesh/areamesh/schemas"
)

// Event is something that happens to an area. The functions below make them, without allocating.
// A recording keeps these fields of every event, whatever its kind, so a new kind needs nothing more to be recorded.
type Event struct {
	Kind    pb.TapeStep_Kind
	Number  uint64
	Message proto.Message
	// Err is the outcome of what the area asked for.
	Err     error
	Setting *Setting

	// None of these is recorded. replyTo only comes back with the answer, index can be made from the map, and hook is for tests.
	replyTo string
	index   *geo.Index
	hook    entity.Hook
}

// Tick runs one step and sets the clock to tick. Ticks that were skipped are not made up for.
func Tick(tick uint64) Event { return Event{Kind: pb.TapeStep_TICK, Number: tick} }

// Inputs queues a gateway's inputs and requests for the coming ticks. The batch may be reused afterwards.
func Inputs(batch *schemas.InputBatch) Event { return Event{Kind: pb.TapeStep_RECEIVE, Message: batch} }

// Call is a question from a router, session or another area. Even a refusal is answered only after
// the next append, so that a host that has been replaced answers nothing.
func Call(call *pb.HolderCall, replyTo string) Event {
	return Event{Kind: pb.TapeStep_CALL, Message: call, replyTo: replyTo}
}

// Appended says that the journal has acknowledged the entry in flight.
func Appended() Event { return Event{Kind: pb.TapeStep_APPENDED} }

// Probe asks for an entry, whose acknowledgement shows that the area is still this host's.
func Probe() Event { return Event{Kind: pb.TapeStep_PROBE} }

// StorageFull says that the journal has no room, until the entry in flight is acknowledged.
func StorageFull() Event { return Event{Kind: pb.TapeStep_SET_STORAGE_FULL} }

// RefuseRequests says why storage takes no changes, or with nil that it does again.
func RefuseRequests(why error) Event { return Event{Kind: pb.TapeStep_REFUSE_REQUESTS, Err: why} }

// Suspend makes the next entry the area's last on this host: a checkpoint, with the letters that
// are still on their way. The host then ticks it no more.
func Suspend() Event { return Event{Kind: pb.TapeStep_SUSPEND} }

// SetMap says how the area's room is cut now.
func SetMap(room *pb.RoomMap) Event { return Event{Kind: pb.TapeStep_SET_MAP, Message: room} }

// SetIndexedMap is SetMap for a host that has many areas of the room, which then share the index.
func SetIndexedMap(index *geo.Index) Event {
	return Event{Kind: pb.TapeStep_SET_MAP, Message: index.Map(), index: index}
}

// Sleep tells an idle area that it gets no tick until WakeAt, unless something reaches it. It also misses the
// frames of the room's cell feed.Everywhere, so the host gives it that cell's keyframes before the next tick.
func Sleep() Event { return Event{Kind: pb.TapeStep_SLEEP} }

// Change puts a new world file or new scripts in force.
func Change(setting Setting) Event { return Event{Kind: pb.TapeStep_CHANGE, Setting: &setting} }

// Ban says which hooks are quarantined from now on. With nil, none is.
func Ban(bans *pb.Bans) Event { return Event{Kind: pb.TapeStep_BAN, Message: bans} }

// MoveDone is the outcome of one of Effects.Moves. err is nil if the migration was committed.
func MoveDone(move *pb.Migration, err error) Event {
	return Event{Kind: pb.TapeStep_MOVE_DONE, Message: move, Err: err}
}

// Settle brings a decided migration. It does nothing where the area holds no ticket of it.
// Step fails if the migration is still open, or its entities cannot be read.
func Settle(m *pb.Migration) Event { return Event{Kind: pb.TapeStep_SETTLE, Message: m} }

// Checked is a neighbour's answer to one of Effects.Checks. The answer is nil if none came.
func Checked(check Check, answer *pb.HolderAnswer) Event {
	return Event{Kind: pb.TapeStep_CHECKED, Message: &pb.CheckOutcome{Area: check.Area, Call: check.Call, Answer: answer}}
}

// JourneyDone is scene-room's answer to one of Effects.Journeys.
func JourneyDone(call *pb.JourneyCall, err error) Event {
	return Event{Kind: pb.TapeStep_JOURNEY_DONE, Message: call, Err: err}
}

// Searched is the result of Effects.Search. It is empty if the search failed.
func Searched(result *pb.SearchResult) Event {
	return Event{Kind: pb.TapeStep_SEARCHED, Message: result}
}

// LookedUp is the result of Effects.Lookup. It is empty if the lookup failed.
func LookedUp(result *pb.LookupResult) Event {
	return Event{Kind: pb.TapeStep_LOOKED_UP, Message: result}
}

// Published says that Effects.Items are all in their outboxes.
func Published() Event { return Event{Kind: pb.TapeStep_PUBLISHED} }

// JobDone gives back one of Effects.Jobs, with its outcome.
func JobDone(run *pb.JobRun) Event { return Event{Kind: pb.TapeStep_JOB_DONE, Message: run} }

// ReceiveFrame brings a frame of a watched cell.
func ReceiveFrame(frame *schemas.Frame) Event {
	return Event{Kind: pb.TapeStep_RECEIVE_FRAME, Message: frame}
}

// ReceiveBeacon brings a beacon of the room.
func ReceiveBeacon(beacon *schemas.Beacon) Event {
	return Event{Kind: pb.TapeStep_RECEIVE_BEACON, Message: beacon}
}

// ReceiveMail brings another area's letters and receipts, for the next tick.
func ReceiveMail(mail *pb.Mail) Event { return Event{Kind: pb.TapeStep_RECEIVE_MAIL, Message: mail} }

// RequestKeyframes makes the next frames of some cells whole.
func RequestKeyframes(request *schemas.KeyframeRequest) Event {
	return Event{Kind: pb.TapeStep_REQUEST_KEYFRAMES, Message: request}
}

// SaveAll makes the next entry hold the volatile state too, for tests that read the world from its journals.
func SaveAll() Event { return Event{Kind: pb.TapeStep_SAVE_ALL} }

// Do runs a test's hook on a resident. Step fails if that is not here, or is migrating. A failure of
// the hook is in the effects, like any hook's.
func Do(id uint64, hook entity.Hook) Event {
	return Event{Kind: pb.TapeStep_DO, Number: id, hook: hook}
}

// DoAtArea is Do for a hook of no entity, whose randomness comes from the seed.
func DoAtArea(seed uint64, hook entity.Hook) Event {
	return Event{Kind: pb.TapeStep_DO_AT_AREA, Number: seed, hook: hook}
}

// Recorder is told of all that decides an area's state.
type Recorder interface {
	// Stepping comes before an event is handled, since that may change its message. Stepped comes after.
	Stepping(a *Area, e Event)
	Stepped(a *Area)
	// Took comes before the parts of a Ready are taken.
	Took(a *Area, parts Parts)
	// DrewID gives a result of Config.NewID.
	DrewID(id uint64)
}

// Step is the one way into an area. Only Settle and Do can fail.
func (a *Area) Step(e Event) error {
	h, err := handlerOf(e.Kind)
	if err != nil {
		return err
	}
	if a.recorder == nil {
		return h.handle(a, e)
	}
	a.recorder.Stepping(a, e)
	err = h.handle(a, e)
	a.recorder.Stepped(a)
	return err
}

// DecodeMessage reads the Message of a recorded event. It returns nil for a kind that has none.
func DecodeMessage(kind pb.TapeStep_Kind, data []byte) (proto.Message, error) {
	h, err := handlerOf(kind)
	if err != nil || h.messageType == nil {
		return nil, err
	}
	m := h.messageType.ProtoReflect().New().Interface()
	return m, proto.Unmarshal(data, m)
}

// handler handles one kind of event.
type handler struct {
	handle func(*Area, Event) error
	// messageType is a nil pointer of the type of the event's Message, if it has one.
	messageType proto.Message
}

var handlers = [...]handler{
	pb.TapeStep_TICK:              plain(func(a *Area, e Event) { a.runTick(e.Number) }),
	pb.TapeStep_RECEIVE:           withMessage(func(a *Area, _ Event, m *schemas.InputBatch) { a.players.receive(m) }),
	pb.TapeStep_CALL:              withMessage(func(a *Area, e Event, m *pb.HolderCall) { a.receiveCall(m, e.replyTo) }),
	pb.TapeStep_APPENDED:          plain(func(a *Area, _ Event) { a.appended() }),
	pb.TapeStep_PROBE:             plain(func(a *Area, _ Event) { a.core.Journal.Hurry() }),
	pb.TapeStep_SET_STORAGE_FULL:  plain(func(a *Area, _ Event) { a.core.Journal.SetStorageFull() }),
	pb.TapeStep_REFUSE_REQUESTS:   plain(func(a *Area, e Event) { a.core.Requests.Refuse(e.Err) }),
	pb.TapeStep_SUSPEND:           plain(func(a *Area, _ Event) { a.suspend() }),
	pb.TapeStep_SET_MAP:           withMessage(func(a *Area, e Event, m *pb.RoomMap) { a.setMap(indexOf(m, e.index)) }),
	pb.TapeStep_SLEEP:             plain(func(a *Area, _ Event) { a.sleep() }),
	pb.TapeStep_CHANGE:            plain(func(a *Area, e Event) { a.changeSetting(*e.Setting) }),
	pb.TapeStep_BAN:               withMessage(func(a *Area, _ Event, m *pb.Bans) { a.core.Quarantine.Change(m) }),
	pb.TapeStep_MOVE_DONE:         withMessage(func(a *Area, e Event, m *pb.Migration) { a.core.MoveDone(m, e.Err) }),
	pb.TapeStep_SETTLE:            {func(a *Area, e Event) error { return a.core.Tickets.Settle(e.Message.(*pb.Migration)) }, (*pb.Migration)(nil)},
	pb.TapeStep_CHECKED:           withMessage(func(a *Area, _ Event, m *pb.CheckOutcome) { a.claims.checked(m) }),
	pb.TapeStep_JOURNEY_DONE:      withMessage(func(a *Area, e Event, m *pb.JourneyCall) { a.journeys.done(m, e.Err) }),
	pb.TapeStep_SEARCHED:          withMessage(func(a *Area, _ Event, m *pb.SearchResult) { a.core.Parcels.Searched(m) }),
	pb.TapeStep_LOOKED_UP:         withMessage(func(a *Area, _ Event, m *pb.LookupResult) { a.core.Lookups.LookedUp(m) }),
	pb.TapeStep_RECEIVE_FRAME:     withMessage(func(a *Area, _ Event, m *schemas.Frame) { a.ghosts.receiveFrame(m) }),
	pb.TapeStep_RECEIVE_BEACON:    withMessage(func(a *Area, _ Event, m *schemas.Beacon) { a.ghosts.receiveBeacon(m) }),
	pb.TapeStep_RECEIVE_MAIL:      withMessage(func(a *Area, _ Event, m *pb.Mail) { a.receiveMail(m) }),
	pb.TapeStep_REQUEST_KEYFRAMES: withMessage(func(a *Area, _ Event, m *schemas.KeyframeRequest) { a.publisher.feed.RequestKeyframes(m) }),
	pb.TapeStep_SET_SHARDS:        withMessage(func(a *Area, _ Event, m *pb.Shards) { a.core.Shards = m }),
	pb.TapeStep_TOUCHED:           forShard(func(s *shard.Shard, e Event, m *pb.Shelved) { s.Touched(m, e.Err) }),
	pb.TapeStep_SHELVED:           forShard(func(s *shard.Shard, e Event, m *pb.Shelved) { s.Shelved(m, e.Err) }),
	pb.TapeStep_WATCH:             forShard(func(s *shard.Shard, e Event, m *pb.WatchRequest) { s.Watch(m, int64(e.Number)) }),
	pb.TapeStep_ROOM_OPENED:       withMessage(func(a *Area, e Event, m *pb.OpenCall) { a.core.Parcels.RoomOpened(m, e.Err) }),
	pb.TapeStep_PUBLISHED:         plain(func(a *Area, _ Event) { a.core.Outboxes.Published() }),
	pb.TapeStep_JOB_DONE:          withMessage(func(a *Area, _ Event, m *pb.JobRun) { a.core.Jobs.Done(m) }),
	pb.TapeStep_SAVE_ALL:          plain(func(a *Area, _ Event) { a.core.Journal.SaveAll() }),
	pb.TapeStep_DO:                {handle: func(a *Area, e Event) error { return a.core.Hooks.Do(e.Number, e.hook) }},
	pb.TapeStep_DO_AT_AREA:        plain(func(a *Area, e Event) { a.core.Hooks.DoAsStandIn(e.Number, e.hook) }),
}

func handlerOf(kind pb.TapeStep_Kind) (*handler, error) {
	if kind < 0 || int(kind) >= len(handlers) || handlers[kind].handle == nil {
		return nil, fmt.Errorf("this program does not know step %d; use a newer one", kind)
	}
	return &handlers[kind], nil
}

func plain(handle func(*Area, Event)) handler {
	return handler{handle: func(a *Area, e Event) error {
		handle(a, e)
		return nil
	}}
}

func withMessage[M proto.Message](handle func(*Area, Event, M)) handler {
	var none M
	return handler{messageType: none, handle: func(a *Area, e Event) error {
		handle(a, e, e.Message.(M))
		return nil
	}}
}
