package replay

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// flushesPerSecond trades the number of messages against what a dying host takes with it.
	flushesPerSecond = 10
	// maxPendingSteps matters to an area that is held still, and yet receives.
	maxPendingSteps = 4096
)

// Area is an area that notes each call that changes it, while it is recorded.
// Arguments are noted before the call, which may change them.
type Area struct {
	*area.Area
	// reel is nil unless the area is recorded.
	reel *reel
}

func (r *reel) add(step *pb.TapeStep) { r.pending.Steps = append(r.pending.Steps, step) }

func (a *Area) note(kind pb.TapeStep_Kind, m proto.Message) {
	if a.reel != nil {
		a.addCall(kind, m, nil)
	}
}

func (a *Area) noteOutcome(kind pb.TapeStep_Kind, m proto.Message, err error) {
	if a.reel != nil {
		a.addCall(kind, m, err)
	}
}

func (a *Area) noteNumber(kind pb.TapeStep_Kind, number uint64) {
	if a.reel != nil {
		a.reel.add(&pb.TapeStep{Kind: kind, Number: number})
	}
}

func (a *Area) addCall(kind pb.TapeStep_Kind, m proto.Message, err error) {
	step := &pb.TapeStep{Kind: kind}
	if len(loginIn(m).GetClaims()) > 0 {
		m, step.WithheldClaims = withoutPrivateClaims(m, a.Rules)
	}
	step.Message = marshal(m)
	if err != nil {
		refused := refusal.From(err)
		step.ErrorCode = refused.Code
		step.ErrorMessage = refused.Message
	}
	a.reel.add(step)
}

// EndTape sends the rest of the tape of an area that has stopped. The area may be nil.
func (a *Area) EndTape() {
	if a != nil {
		a.note(pb.TapeStep_END, nil)
		a.flush()
		a.reel = nil
	}
}

// Tick also notes the state that the tick leaves.
func (a *Area) Tick(tick uint64) {
	if a.reel == nil || tick <= a.Now() {
		a.Area.Tick(tick)
		return
	}
	a.noteNumber(pb.TapeStep_TICK, tick)
	a.Area.Tick(tick)
	a.note(pb.TapeStep_STATE, a.reel.census.take(a.Area))
}

// TakeEffects ends each of a host's dealings with an area, so the tape is sent from here.
func (a *Area) TakeEffects() area.Effects {
	if a.reel != nil {
		a.note(pb.TapeStep_TAKE_EFFECTS, nil)
		if (a.Now()-a.reel.flushedAt)*flushesPerSecond >= uint64(a.Scene.TickRate) || len(a.reel.pending.Steps) > maxPendingSteps {
			a.flush()
		}
	}
	return a.Area.TakeEffects()
}

// Change is noted only if the setting is another.
func (a *Area) Change(setting area.Setting) {
	if a.reel != nil && setting != a.Setting {
		a.note(pb.TapeStep_CHANGE, a.reel.describe(setting))
	}
	a.Area.Change(setting)
}

// Checked is noted.
func (a *Area) Checked(check area.Check, answer *pb.HolderAnswer) {
	if a.reel != nil {
		noted := &pb.TapeCheck{Area: check.Area, Call: marshal(check.Call)}
		if answer != nil {
			noted.Answer = append([]byte{}, marshal(answer)...)
		}
		a.note(pb.TapeStep_CHECKED, noted)
	}
	a.Area.Checked(check, answer)
}

// Call is noted without the caller's address, which changes nothing.
func (a *Area) Call(call *pb.HolderCall, replyTo string) {
	a.note(pb.TapeStep_CALL, call)
	a.Area.Call(call, replyTo)
}

// Receive is noted.
func (a *Area) Receive(batch *schemas.InputBatch) {
	a.note(pb.TapeStep_RECEIVE, batch)
	a.Area.Receive(batch)
}

// ReceiveFrame is noted.
func (a *Area) ReceiveFrame(frame *schemas.Frame) {
	a.note(pb.TapeStep_RECEIVE_FRAME, frame)
	a.Area.ReceiveFrame(frame)
}

// ReceiveBeacon is noted.
func (a *Area) ReceiveBeacon(beacon *schemas.Beacon) {
	a.note(pb.TapeStep_RECEIVE_BEACON, beacon)
	a.Area.ReceiveBeacon(beacon)
}

// ReceiveMail is noted.
func (a *Area) ReceiveMail(mail *pb.Mail) {
	a.note(pb.TapeStep_RECEIVE_MAIL, mail)
	a.Area.ReceiveMail(mail)
}

// RequestKeyframes is noted.
func (a *Area) RequestKeyframes(request *schemas.KeyframeRequest) {
	a.note(pb.TapeStep_REQUEST_KEYFRAMES, request)
	a.Area.RequestKeyframes(request)
}

// SetMap is noted.
func (a *Area) SetMap(room *pb.RoomMap) {
	a.note(pb.TapeStep_SET_MAP, room)
	a.Area.SetMap(room)
}

// Settle is noted.
func (a *Area) Settle(m *pb.Migration) error {
	a.note(pb.TapeStep_SETTLE, m)
	return a.Area.Settle(m)
}

// MoveDone is noted.
func (a *Area) MoveDone(move *pb.Migration, err error) {
	a.noteOutcome(pb.TapeStep_MOVE_DONE, move, err)
	a.Area.MoveDone(move, err)
}

// JourneyDone is noted.
func (a *Area) JourneyDone(call *pb.JourneyCall, err error) {
	a.noteOutcome(pb.TapeStep_JOURNEY_DONE, call, err)
	a.Area.JourneyDone(call, err)
}

// Searched is noted.
func (a *Area) Searched(result *pb.SearchResult) {
	a.note(pb.TapeStep_SEARCHED, result)
	a.Area.Searched(result)
}

// NextEntry is noted.
func (a *Area) NextEntry() (payload []byte, checkpoint bool) {
	a.note(pb.TapeStep_NEXT_ENTRY, nil)
	return a.Area.NextEntry()
}

// Appended is noted.
func (a *Area) Appended() {
	a.note(pb.TapeStep_APPENDED, nil)
	a.Area.Appended()
}

// PublishFeed is noted.
func (a *Area) PublishFeed(send func(feed.Cell, *schemas.Frame)) {
	a.note(pb.TapeStep_PUBLISH_FEED, nil)
	a.Area.PublishFeed(send)
}

// Beacon is noted.
func (a *Area) Beacon() *schemas.Beacon {
	a.note(pb.TapeStep_BEACON, nil)
	return a.Area.Beacon()
}

// PublishUpdates is noted.
func (a *Area) PublishUpdates(send func(gateway string, updates *pb.PlayerUpdates)) {
	a.note(pb.TapeStep_PUBLISH_UPDATES, nil)
	a.Area.PublishUpdates(send)
}

// Probe is noted.
func (a *Area) Probe() {
	a.note(pb.TapeStep_PROBE, nil)
	a.Area.Probe()
}

// SetStorageFull is noted.
func (a *Area) SetStorageFull() {
	a.note(pb.TapeStep_SET_STORAGE_FULL, nil)
	a.Area.SetStorageFull()
}

// Suspend is noted.
func (a *Area) Suspend() {
	a.note(pb.TapeStep_SUSPEND, nil)
	a.Area.Suspend()
}
