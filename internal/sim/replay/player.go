package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// unrecordedIDs is where the ids begin that a replay draws and the recording did not.
const unrecordedIDs = 1 << 62

// player gives one tape's events to an area of its own.
type player struct {
	id       string
	epoch    uint64
	settings func(scene string, files *pb.TapeSetting) (area.Setting, error)
	maps     *sharedMaps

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
	var batch pb.TapeSteps
	err = proto.Unmarshal(data, &batch)
	p.steps = batch.Steps
	for err == nil && len(p.steps) > 0 && p.mismatch == nil {
		step := p.steps[0]
		p.steps = p.steps[1:]
		err = p.step(step)
	}
	return err
}

// partsInVersion1 says what the host took at the steps that version 1 has in place of READY.
var partsInVersion1 = map[pb.TapeStep_Kind]area.Parts{
	pb.TapeStep_PUBLISH_FEED:    area.WantFeed,
	pb.TapeStep_BEACON:          area.WantFeed,
	pb.TapeStep_PUBLISH_UPDATES: area.WantUpdates,
	pb.TapeStep_NEXT_ENTRY:      area.WantEntry,
	pb.TapeStep_TAKE_EFFECTS:    area.WantEffects,
}

func (p *player) step(step *pb.TapeStep) error {
	a, data := p.area, step.Message
	if (a == nil) != (step.Kind == pb.TapeStep_START) {
		return errors.New("the tape has no start, or two")
	}
	p.withheld = append(p.withheld, step.WithheldClaims...)
	if parts, ok := partsInVersion1[step.Kind]; ok {
		a.Ready(parts)
		return nil
	}
	switch step.Kind {
	case pb.TapeStep_START:
		return p.start(data)
	case pb.TapeStep_STATE:
		return p.check(data)
	case pb.TapeStep_READY:
		a.Ready(area.Parts(step.Number))
	case pb.TapeStep_NEW_ID:
		// The replay did not draw it. If that matters, the next state shows it.
	case pb.TapeStep_END:
		p.ended = true
	case pb.TapeStep_DO, pb.TapeStep_DO_AT_AREA:
		return errors.New("a test ran code of its own in the area, which no tape can hold")
	default:
		event, err := p.eventOf(step)
		if err != nil {
			return err
		}
		// An event that fails here failed in the recording too, or the next state shows the difference.
		_ = a.Step(event)
	}
	return nil
}

// eventOf is the inverse of Tape.Stepping.
func (p *player) eventOf(step *pb.TapeStep) (event area.Event, err error) {
	if step.Kind == pb.TapeStep_CHANGE {
		files := &pb.TapeSetting{}
		if err := proto.Unmarshal(step.Message, files); err != nil {
			return event, err
		}
		setting, err := p.settings(p.area.Map.Scene, files)
		return area.Change(setting), err
	}
	if step.Kind == pb.TapeStep_SET_MAP {
		index, err := p.maps.find(step.Message, step.Number)
		if err != nil {
			return event, err
		}
		return area.SetIndexedMap(index), nil
	}
	event = area.Event{Kind: step.Kind, Number: step.Number}
	if step.ErrorCode != "" {
		event.Err = &refusal.Error{Code: step.ErrorCode, Message: step.ErrorMessage}
	}
	event.Message, err = area.DecodeMessage(step.Kind, step.Message)
	return event, err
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
	start := &pb.TapeStart{}
	if err := proto.Unmarshal(data, start); err != nil {
		return err
	}
	index, err := p.maps.find(start.Map, start.MapDigest)
	if err != nil {
		return err
	}
	room := index.Map()
	setting, err := p.settings(room.Scene, start.Setting)
	if err != nil {
		return err
	}
	config := area.Config{ID: p.id, Epoch: p.epoch, Map: room, Index: index, Setting: setting, GraceSeconds: start.GraceSeconds, NewID: p.newID}
	loaded, err := area.Load(config, start.Journal, start.Tick)
	if err != nil {
		return err
	}
	loaded.Bans = start.Bans
	p.area = loaded.Start(nil)
	return nil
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
	m.Tick = p.area.Now()
	m.Area = p.id
	m.AreaName = cmp.Or(geo.AreaByID(p.area.Map, p.id).GetName(), p.id)
	m.WithheldClaims = slices.Compact(slices.Sorted(slices.Values(p.withheld)))
	p.mismatch = m
	return nil
}
