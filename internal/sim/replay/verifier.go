package replay

import (
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
)

const maxJoinedBytes = 1 << 30

var errNoFile = errors.New("its world file is missing")

// Verifier simulates every tape of a recording again, and compares the states.
// Each tape holds all that its area heard from others, so one that fails leaves the rest valid.
type Verifier struct {
	// Ticks counts the ticks that matched, over all areas.
	Ticks int
	// Mismatch is the earliest so far, or nil.
	Mismatch *Mismatch
	Gaps     []Gap
	// Areas holds the ids of the areas that have a tape.
	Areas map[string]bool
	// LevelFiles must be given the files of a level before the first step that needs it.
	LevelFiles level.Files

	game   *entity.Rules
	tapes  map[tapeID]*playing
	texts  map[uint64][]byte
	files  map[uint64]*worldfile.World
	rules  map[uint64]*entity.Rules
	maps   sharedMaps
	levels scenery.Levels
}

// Gap is where a message was lost. The rest of that epoch cannot be verified.
type Gap struct {
	Area  string `json:"area"`
	Epoch uint64 `json:"epoch"`
	// AfterTick is 0 if the start was lost.
	AfterTick uint64 `json:"after_tick"`
}

type tapeID struct {
	area  string
	epoch uint64
}

type playing struct {
	// player is nil once the tape has ended or failed.
	*player
	next   uint64
	joined []byte
}

// NewVerifier returns a verifier that runs a game's rules.
func NewVerifier(game *entity.Rules) *Verifier {
	return &Verifier{
		Areas: map[string]bool{}, game: game, tapes: map[tapeID]*playing{},
		texts: map[uint64][]byte{}, files: map[uint64]*worldfile.World{}, rules: map[uint64]*entity.Rules{},
		LevelFiles: level.Files{}, levels: scenery.Levels{},
	}
}

// Take plays the next piece. An error means that the recording cannot be judged.
func (v *Verifier) Take(piece *pb.TapePiece) error {
	if piece.Version < 1 || piece.Version > Version {
		return fmt.Errorf("a host wrote tapes of version %d, and this program plays versions 1 to %d", piece.Version, Version)
	}
	if len(piece.Level) > 0 {
		return nil
	}
	if piece.Area == "" {
		return v.takeFile(piece)
	}
	id := tapeID{piece.Area, piece.Epoch}
	t := v.tapes[id]
	if t == nil {
		t = &playing{player: &player{id: id.area, epoch: id.epoch, settings: v.setting, maps: &v.maps}}
		v.tapes[id] = t
		v.Areas[id.area] = true
	}
	switch {
	case t.player == nil:
		return nil
	case piece.Number != t.next:
		v.lose(t)
		return nil
	case len(t.joined) > maxJoinedBytes:
		return fmt.Errorf("area %s has a step of over %d bytes", id.area, maxJoinedBytes)
	}
	t.next++
	t.joined = append(t.joined, piece.Data...)
	if piece.More {
		return nil
	}
	return v.play(t, piece.Version)
}

func (v *Verifier) play(t *playing, version uint32) error {
	err := t.play(t.joined)
	v.Ticks += t.ticks
	t.ticks = 0
	t.joined = nil
	switch {
	case errors.Is(err, errNoFile) || errors.Is(err, errNoMap):
		v.lose(t)
	case err != nil:
		return fmt.Errorf("area %s: %w", t.id, err)
	case t.mismatch != nil || t.ended:
		if t.mismatch != nil && (v.Mismatch == nil || t.mismatch.Tick < v.Mismatch.Tick) {
			v.Mismatch = t.mismatch
			v.Mismatch.EarlierRelease = version < Version
		}
		t.player = nil
	}
	return nil
}

func (v *Verifier) lose(t *playing) {
	gap := Gap{Area: t.id, Epoch: t.epoch}
	if t.area != nil {
		gap.AfterTick = t.area.Now()
	}
	v.Gaps = append(v.Gaps, gap)
	t.player = nil
	t.joined = nil
}

// takeFile joins a world file or a map. Every host sends it, so their pieces may come mixed.
func (v *Verifier) takeFile(piece *pb.TapePiece) (err error) {
	digest, text := piece.Epoch, v.texts[piece.Epoch]
	if v.files[digest] != nil || v.maps.byDigest[digest] != nil || piece.Number*pieceBytes != uint64(len(text)) {
		return nil
	}
	v.texts[digest] = append(text, piece.Data...)
	if piece.More {
		return nil
	}
	text = v.texts[digest]
	delete(v.texts, digest)
	if xxhash.Sum64(text) != digest {
		return nil
	}
	if piece.OfMap {
		return v.maps.add(digest, text)
	}
	v.files[digest], err = worldfile.Parse("the recorded world file", text)
	return err
}

// setting is never equal to an earlier one, just as the one that was recorded.
func (v *Verifier) setting(name string, files *pb.TapeSetting) (area.Setting, error) {
	s := area.Setting{SceneFile: v.files[files.GetSceneFile()], RulesFile: v.files[files.GetRulesFile()]}
	if s.SceneFile == nil || s.RulesFile == nil {
		return s, errNoFile
	}
	s.Scene = area.SceneOf(s.SceneFile, name)
	if s.Scene == nil {
		return s, fmt.Errorf("the recorded world file has no scene %q", name)
	}
	if v.rules[files.RulesFile] == nil {
		rules, err := content.Rules(v.game, s.RulesFile)
		if err != nil {
			return s, fmt.Errorf("the recorded world file does not fit this game: %w", err)
		}
		v.rules[files.RulesFile] = rules
	}
	s.Rules = v.rules[files.RulesFile]
	if err := v.levels.Add(s.Scene, v.LevelFiles); err != nil {
		return s, fmt.Errorf("the recording does not hold its level whole: %w", err)
	}
	s.Geometry = v.levels.Geometry(s.Scene)
	return s, nil
}
