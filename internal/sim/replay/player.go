package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

// unrecordedIDs is where the ids begin that a replay draws and the recording did not.
const unrecordedIDs = 1 << 62

// player makes one tape's calls on an area of its own.
type player struct {
	id       string
	epoch    uint64
	settings func(scene string, files *pb.TapeSetting) (area.Setting, error)

	area *area.Area
	// steps are those not yet played.
	steps              []*pb.TapeStep
	recorded, replayed census
	invented           uint64
	ticks              int
	mismatch           *Mismatch
	ended              bool
	// withheld names the claims that were left out of the steps since the last tick.
	withheld []string
}

// play stops at the first mismatch.
func (p *player) play(data []byte) (err error) {
	// An area trusts its host, and a file can say what no host would.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a step cannot be played: %v", cause)
		}
	}()
	err = with(data, func(batch *pb.TapeSteps) { p.steps = batch.Steps })
	for err == nil && len(p.steps) > 0 && p.mismatch == nil {
		step := p.steps[0]
		p.steps = p.steps[1:]
		err = p.step(step)
	}
	return err
}

// with decodes a message for use.
func with[T any, PT interface {
	*T
	proto.Message
}](data []byte, use func(PT)) error {
	m := PT(new(T))
	if err := proto.Unmarshal(data, m); err != nil {
		return err
	}
	use(m)
	return nil
}

func (p *player) step(step *pb.TapeStep) error {
	a, data := p.area, step.Message
	if (a == nil) != (step.Kind == pb.TapeStep_START) {
		return errors.New("the tape has no start, or two")
	}
	p.withheld = append(p.withheld, step.WithheldClaims...)
	var outcome error
	if step.ErrorCode != "" {
		outcome = &refusal.Error{Code: step.ErrorCode, Message: step.ErrorMessage}
	}
	switch step.Kind {
	case pb.TapeStep_START:
		return p.start(data)
	case pb.TapeStep_STATE:
		return p.check(data)
	case pb.TapeStep_CHANGE:
		return p.change(data)
	case pb.TapeStep_CHECKED:
		return p.checked(data)
	case pb.TapeStep_RECEIVE:
		return with(data, a.Receive)
	case pb.TapeStep_RECEIVE_FRAME:
		return with(data, a.ReceiveFrame)
	case pb.TapeStep_RECEIVE_BEACON:
		return with(data, a.ReceiveBeacon)
	case pb.TapeStep_RECEIVE_MAIL:
		return with(data, a.ReceiveMail)
	case pb.TapeStep_REQUEST_KEYFRAMES:
		return with(data, a.RequestKeyframes)
	case pb.TapeStep_SET_MAP:
		return with(data, a.SetMap)
	case pb.TapeStep_SEARCHED:
		return with(data, a.Searched)
	case pb.TapeStep_CALL:
		return with(data, func(call *pb.HolderCall) { a.Call(call, "") })
	case pb.TapeStep_SETTLE:
		return with(data, func(m *pb.Migration) { _ = a.Settle(m) })
	case pb.TapeStep_MOVE_DONE:
		return with(data, func(move *pb.Migration) { a.MoveDone(move, outcome) })
	case pb.TapeStep_JOURNEY_DONE:
		return with(data, func(call *pb.JourneyCall) { a.JourneyDone(call, outcome) })
	case pb.TapeStep_TICK:
		a.Tick(step.Number)
	case pb.TapeStep_NEXT_ENTRY:
		a.NextEntry()
	case pb.TapeStep_APPENDED:
		a.Appended()
	case pb.TapeStep_TAKE_EFFECTS:
		a.TakeEffects()
	case pb.TapeStep_PUBLISH_FEED:
		a.PublishFeed(func(feed.Cell, *schemas.Frame) {})
	case pb.TapeStep_BEACON:
		a.Beacon()
	case pb.TapeStep_PUBLISH_UPDATES:
		a.PublishUpdates(func(string, *pb.PlayerUpdates) {})
	case pb.TapeStep_PROBE:
		a.Probe()
	case pb.TapeStep_SET_STORAGE_FULL:
		a.SetStorageFull()
	case pb.TapeStep_SUSPEND:
		a.Suspend()
	case pb.TapeStep_NEW_ID:
		// The replay did not draw it. If that matters, the next state shows it.
	case pb.TapeStep_END:
		p.ended = true
	default:
		return fmt.Errorf("this program does not know step %d; use a newer one", step.Kind)
	}
	return nil
}

// newID never gives 0 of its own accord: a spawn that failed would hide that it was tried.
func (p *player) newID() uint64 {
	if len(p.steps) == 0 || p.steps[0].Kind != pb.TapeStep_NEW_ID {
		p.invented++
		return unrecordedIDs + p.invented
	}
	id := p.steps[0].Number
	p.steps = p.steps[1:]
	return id
}

func (p *player) start(data []byte) error {
	start, room := &pb.TapeStart{}, &pb.RoomMap{}
	if err := proto.Unmarshal(data, start); err != nil {
		return err
	}
	if err := proto.Unmarshal(start.Map, room); err != nil {
		return err
	}
	setting, err := p.settings(room.Scene, start.Setting)
	if err != nil {
		return err
	}
	config := area.Config{ID: p.id, Epoch: p.epoch, Map: room, Setting: setting, GraceSeconds: start.GraceSeconds, NewID: p.newID}
	p.area, err = area.Restore(config, start.Journal, start.Tick)
	return err
}

func (p *player) change(data []byte) error {
	files := &pb.TapeSetting{}
	if err := proto.Unmarshal(data, files); err != nil {
		return err
	}
	setting, err := p.settings(p.area.Map.Scene, files)
	if err == nil {
		p.area.Change(setting)
	}
	return err
}

func (p *player) checked(data []byte) error {
	noted, call := &pb.TapeCheck{}, &pb.HolderCall{}
	if err := proto.Unmarshal(data, noted); err != nil {
		return err
	}
	if err := proto.Unmarshal(noted.Call, call); err != nil {
		return err
	}
	check := area.Check{Area: noted.Area, Call: call}
	if noted.Answer == nil {
		p.area.Checked(check, nil)
		return nil
	}
	return with(noted.Answer, func(answer *pb.HolderAnswer) { p.area.Checked(check, answer) })
}

func (p *player) check(data []byte) error {
	state := &pb.TapeState{}
	if err := errors.Join(proto.Unmarshal(data, state), p.recorded.follow(state)); err != nil {
		return err
	}
	if p.replayed.take(p.area).Digest == state.Digest {
		p.ticks++
		p.withheld = nil
		return nil
	}
	m := compare(p.recorded, p.replayed)
	m.Tick, m.Area, m.AreaName = p.area.Now(), p.id, cmp.Or(geo.AreaByID(p.area.Map, p.id).GetName(), p.id)
	m.WithheldClaims = slices.Compact(slices.Sorted(slices.Values(p.withheld)))
	p.mismatch = m
	return nil
}
