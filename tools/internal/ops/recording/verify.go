package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
)

// untapedLimit is how long an area may be heard from before its host must have begun a tape.
const untapedLimit = 3 * time.Second

// Verdict is what Verify found.
type Verdict struct {
	Header
	OK      bool    `json:"ok"`
	Seconds float64 `json:"seconds"`
	Areas   int     `json:"areas"`
	// Ticks counts the ticks that matched, over all areas.
	Ticks    int              `json:"ticks"`
	CutOff   bool             `json:"cut_off"`
	Mismatch *replay.Mismatch `json:"mismatch"`
	Gaps     []replay.Gap     `json:"gaps"`
	// Untaped lists areas that ran, but whose hosts sent no tape.
	Untaped []string `json:"untaped"`
}

// Err says why the recording does not verify, or is nil. A cut-off one verifies as far as it goes.
func (v Verdict) Err() error {
	switch m := v.Mismatch; {
	case m != nil && m.EarlierRelease:
		return fmt.Errorf("at tick %d, area %s differs from the recording, which an earlier release made: verify it with that release, or watch it without --verify",
			m.Tick, m.AreaName)
	case m != nil && len(m.WithheldClaims) > 0:
		return fmt.Errorf("at tick %d, area %s differs after a login whose claims %s are not recorded; if OnJoin reads any, name them in RecordClaims and record again",
			m.Tick, m.AreaName, strings.Join(m.WithheldClaims, ", "))
	case m != nil && m.Entity != 0:
		return fmt.Errorf("at tick %d, entity %d (%s) in area %s %s", m.Tick, m.Entity, m.Type, m.AreaName, m.How)
	case m != nil:
		return fmt.Errorf("at tick %d, area %s %s", m.Tick, m.AreaName, m.How)
	case len(v.Gaps) > 0:
		return fmt.Errorf("the recording has a gap: a message of area %s was lost, and what follows it cannot be verified", v.Gaps[0].Area)
	case len(v.Untaped) > 0:
		return fmt.Errorf("area %s ran, but its host sent nothing to verify", v.Untaped[0])
	case v.Ticks == 0:
		return errors.New("the recording holds no tick to verify")
	}
	return nil
}

// Verify simulates a recording again with a game's rules. An error means that there is no verdict.
func Verify(ctx context.Context, path string, g *game.Game) (Verdict, error) {
	file, err := Open(path)
	if err != nil {
		return Verdict{}, err
	}
	defer func() { _ = file.Close() }()
	verdict, verifier := Verdict{Header: file.Header, Untaped: []string{}}, replay.NewVerifier(entity.RulesOf(g))
	heard := beacons{}
	var joiner level.Joiner
	for err == nil {
		var record Record
		record, err = file.Next()
		if err != nil {
			break
		}
		verdict.Seconds = record.At.Seconds()
		if piece := new(pb.TapePiece); record.Subject == tapeSubject {
			err = errors.Join(ctx.Err(), proto.Unmarshal(record.Data, piece))
			if err == nil {
				err = verifier.Take(piece)
			}
		} else if record.Subject == levelSubject {
			err = addLevelPart(verifier.LevelFiles, &joiner, record.Data)
		} else if strings.HasPrefix(record.Subject, "beacon.") {
			heard.add(record)
		}
	}
	verdict.CutOff = errors.Is(err, ErrCutOff)
	if !verdict.CutOff && !errors.Is(err, io.EOF) {
		return verdict, fmt.Errorf("%s, after %.1f s: %w", path, verdict.Seconds, err)
	}
	for _, id := range slices.Sorted(maps.Keys(heard)) {
		if span := heard[id]; span.last-span.first > untapedLimit && !verifier.Areas[id] {
			verdict.Untaped = append(verdict.Untaped, id)
		}
	}
	verdict.Areas = len(verifier.Areas)
	verdict.Ticks = verifier.Ticks
	verdict.Mismatch = verifier.Mismatch
	verdict.Gaps = append([]replay.Gap{}, verifier.Gaps...)
	verdict.OK = verdict.Err() == nil
	return verdict, nil
}

// beacons holds when each area was heard from.
type beacons map[string]struct{ first, last time.Duration }

func (b beacons) add(record Record) {
	beacon := &schemas.Beacon{}
	if proto.Unmarshal(record.Data, beacon) != nil {
		return
	}
	span, known := b[beacon.Area]
	span.last = record.At
	if !known {
		span.first = record.At
	}
	b[beacon.Area] = span
}
