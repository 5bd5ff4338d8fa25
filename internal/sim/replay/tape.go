package replay

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// flushesPerSecond trades the number of messages against what a dying host takes with it.
	flushesPerSecond = 10
	// maxPendingSteps matters to an area that is held still, and yet receives.
	maxPendingSteps = 4096
)

// Tape is the list of events of one epoch of an area, while it is written. It implements area.Recorder.
type Tape struct {
	recorders *Recorders
	// listeners is empty once the taping has ended.
	listeners []*lease
	area      string
	epoch     uint64
	// pieces counts the messages sent, and pending holds the steps since the last, which was on tick flushedAt.
	pieces    uint64
	pending   pb.TapeSteps
	flushedAt uint64
	census    census
	// ticking is set while the area runs a tick.
	ticking bool
	// fellAsleep is set until the steps so far are sent, which no later tick would see to.
	fellAsleep bool
}

func (t *Tape) ended() bool { return len(t.listeners) == 0 }

func (t *Tape) add(step *pb.TapeStep) {
	if !t.ended() {
		t.pending.Steps = append(t.pending.Steps, step)
	}
}

// Stepping notes an event, unless it is a tick or a setting that the area has had already.
func (t *Tape) Stepping(a *area.Area, e area.Event) {
	if t.ended() || e.Kind == pb.TapeStep_TICK && e.Number <= a.Now() || e.Setting != nil && *e.Setting == a.Setting {
		return
	}
	t.ticking = e.Kind == pb.TapeStep_TICK
	step := &pb.TapeStep{Kind: e.Kind, Number: e.Number}
	if e.Setting != nil {
		e.Message = t.describe(*e.Setting)
	}
	if len(loginIn(e.Message).GetClaims()) > 0 {
		e.Message, step.WithheldClaims = withoutPrivateClaims(e.Message, a.Rules)
	}
	if e.Kind == pb.TapeStep_SET_MAP {
		step.Message, step.Number = t.shareMap(e.Message.(*pb.RoomMap))
	} else {
		step.Message = marshal(e.Message)
	}
	t.fellAsleep = t.fellAsleep || e.Kind == pb.TapeStep_SLEEP
	if e.Err != nil {
		refused := refusal.From(e.Err)
		step.ErrorCode = refused.Code
		step.ErrorMessage = refused.Message
	}
	t.add(step)
}

// Stepped notes the state that a tick has left.
func (t *Tape) Stepped(a *area.Area) {
	if t.ticking {
		t.ticking = false
		t.add(&pb.TapeStep{Kind: pb.TapeStep_STATE, Message: marshal(t.census.take(a))})
	}
}

// Took also sends the steps so far, now and then.
func (t *Tape) Took(a *area.Area, parts area.Parts) {
	if t.ended() {
		return
	}
	t.add(&pb.TapeStep{Kind: pb.TapeStep_READY, Number: uint64(parts)})
	if (a.Now()-t.flushedAt)*flushesPerSecond >= uint64(a.Scene.TickRate) || len(t.pending.Steps) > maxPendingSteps || t.fellAsleep {
		t.fellAsleep = false
		t.flushedAt = a.Now()
		t.flush()
	}
}

// DrewID notes the id, for a replay to draw the same.
func (t *Tape) DrewID(id uint64) { t.add(&pb.TapeStep{Kind: pb.TapeStep_NEW_ID, Number: id}) }

// End sends the rest of the tape of an area that has stopped. The tape may be nil.
func (t *Tape) End() {
	if t != nil {
		t.add(&pb.TapeStep{Kind: pb.TapeStep_END})
		t.flush()
		t.listeners = nil
	}
}

// flush sends the steps so far to those whose leases still run.
func (t *Tape) flush() {
	t.listeners = slices.DeleteFunc(t.listeners, t.recorders.lapsed)
	data, first := marshal(&t.pending), t.pieces
	for _, l := range t.listeners {
		t.pieces = t.recorders.send(l, &pb.TapePiece{Area: t.area, Epoch: t.epoch, Number: first}, data)
	}
	t.pending.Steps = nil
}

// describe first sends a setting's world files to those who lack them, and names its level.
func (t *Tape) describe(setting area.Setting) *pb.TapeSetting {
	t.nameLevel(setting.Scene.LevelDigest())
	return &pb.TapeSetting{SceneFile: t.share(setting.SceneFile), RulesFile: t.share(setting.RulesFile)}
}

func (t *Tape) share(file *worldfile.World) (digest uint64) {
	for _, l := range t.listeners {
		if _, sent := l.files[file]; !sent {
			text := file.JSON()
			l.files[file] = xxhash.Sum64(text)
			t.recorders.send(l, &pb.TapePiece{Epoch: l.files[file]}, text)
		}
		digest = l.files[file]
	}
	return digest
}

// nameLevel leaves it to each recorder to read the level's files, which would hold the host's loop up.
func (t *Tape) nameLevel(digest level.Digest) {
	for _, l := range t.listeners {
		if !digest.IsZero() && l.level != digest {
			l.level = digest
			t.recorders.publish(l.recorder, &pb.TapePiece{Version: Version, Level: digest[:]})
		}
	}
}
